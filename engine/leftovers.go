package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"sandbar/model"
)

// Leftovers is whatever is still billing or storing, in any project.
type Leftovers struct {
	// Items has the most pressing first.
	Items []model.Leftover
	// Accounts are all that were to be asked. One with an error may hold more.
	Accounts []AccountCheck
	Problems []error
}

const destroysAtOnce = 16

// Leftovers asks every reachable account at once, and lists what they hold,
// sandboxes that had no record included.
func (e *Engine) Leftovers(ctx context.Context) (Leftovers, error) {
	everywhere := Scope{AllProjects: true}
	refreshed, err := e.Refresh(ctx, everywhere)
	if err != nil {
		return Leftovers{}, err
	}
	listing, err := e.List(everywhere)
	if err != nil {
		return Leftovers{}, err
	}
	found := Leftovers{Accounts: refreshed.Accounts, Problems: listing.Problems}
	now := time.Now()
	for _, row := range listing.Rows {
		if !e.ofOtherAccount(row.Sandbox) {
			found.Items = append(found.Items, row.Leftover(now))
		}
	}
	snapshots, problems := e.AllSnapshots()
	found.Problems = slices.Concat(found.Problems, problems)
	for _, snapshot := range snapshots {
		item := snapshot.Leftover()
		if e.Capabilities(item.Ref).OnThisMachine {
			item.EstimatedUSD = new(0.0)
		}
		found.Items = append(found.Items, item)
	}
	urgency := []model.Sweep{model.SweepDue, model.SweepUnknown, model.SweepHealthy, model.SweepNever}
	slices.SortStableFunc(found.Items, func(a, b model.Leftover) int {
		return cmp.Or(cmp.Compare(slices.Index(urgency, a.Sweep), slices.Index(urgency, b.Sweep)), a.CreatedAt.Compare(b.CreatedAt.Time))
	})
	return found, nil
}

// Swept returns what a bulk clean-up takes: what is due, and the other sweeps asked for.
func (l Leftovers) Swept(healthy, unknown bool) []model.Leftover {
	return slices.DeleteFunc(slices.Clone(l.Items), func(item model.Leftover) bool {
		taken := item.Sweep == model.SweepDue || healthy && item.Sweep == model.SweepHealthy || unknown && item.Sweep == model.SweepUnknown
		return !taken
	})
}

// Cleared is the outcome for one leftover; Err is nil once it is confirmed gone.
type Cleared struct {
	model.Leftover
	Err error
}

// ClearLeftovers destroys the chosen leftovers in parallel. It returns an outcome
// for each, in their order, and hands each to done, if set, as it comes.
func (e *Engine) ClearLeftovers(ctx context.Context, chosen []model.Leftover, done func(Cleared)) []Cleared {
	outcomes := make([]Cleared, len(chosen))
	var group errgroup.Group
	group.SetLimit(destroysAtOnce)
	for i, item := range chosen {
		group.Go(func() error {
			var err error
			if item.IsSnapshot {
				_, err = e.DeleteSnapshot(ctx, item.Ref)
			} else {
				_, err = e.Destroy(ctx, item.Ref)
			}
			if outcomes[i] = (Cleared{item, err}); done != nil {
				done(outcomes[i])
			}
			return nil
		})
	}
	_ = group.Wait()
	return outcomes
}
