package main

import (
	"time"

	"golang.org/x/sync/errgroup"

	"sandbar/engine"
	"sandbar/engine/approval"
)

func init() { groups["leftovers"] = measureLeftovers }

func measureLeftovers(l *lab) {
	fewFound, fewCleared := l.timeCleanup(20)
	found, cleared := l.timeCleanup(200)
	compare("Finding 200 leftovers in five accounts, shaped link", found, "20", fewFound, tenfoldLimit)
	compare("Destroying them", cleared, "20", fewCleared, tenfoldLimit)
}

func (l *lab) timeCleanup(count int) (found, cleared time.Duration) {
	u, wire := l.user(l.generatedTree(20)), &link{lab: l}
	vendors := []string{"e2b", "daytona", "vercel", "boat", "exedev"}
	for _, vendor := range vendors {
		u.addVendor(vendor, wire)
	}
	eng := u.engine()
	var creating errgroup.Group
	creating.SetLimit(20)
	for n := range count {
		creating.Go(func() error {
			_, err := eng.As(engine.Caller{Account: vendors[n%len(vendors)], Ask: approval.Yes}).Create(l.ctx, engine.CreateOptions{})
			return err
		})
	}
	check(creating.Wait())
	return race(3, nil, u.doing("cleanup", "--dry-run"))[0], timed(u.doing("cleanup", "--all"))
}
