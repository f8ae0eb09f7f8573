package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbar/engine"
	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/providers/emulate"
)

func init() {
	for _, vendor := range enginetest.Vendors() {
		groups["link-"+vendor] = func(l *lab) { measureVendor(l, vendor) }
	}
}

// remote is a sandbox at the far end of the shaped link.
type remote struct {
	*user
	server *emulate.Server
	eng    *engine.Engine
	ref    model.Ref
}

func (l *lab) remote(in tree, vendor string, through *link) remote {
	r := remote{user: l.user(in)}
	r.server = r.addVendor(vendor, through)
	r.eng, r.ref = r.create()
	return r
}

func (r remote) requests(work func()) float64 {
	before := r.server.Count()
	work()
	return float64(r.server.Count() - before)
}

func (r remote) exec(command string, output emulate.WriterFunc) model.JobView {
	options := engine.ExecOptions{Command: command}
	if output != nil {
		options.Output = output
	}
	return must(r.eng.Exec(r.lab.ctx, r.ref, options))
}

func measureVendor(l *lab, vendor string) {
	// The targets against rsync are set for E2B; the others are reported beside it.
	target := func(ratio float64) float64 {
		if vendor != "e2b" {
			return noTarget
		}
		return ratio
	}
	wire := &link{lab: l}
	r := l.remote(l.standardTree(), vendor, wire)
	url, _ := l.rsyncDaemon(wire)
	mirror := l.rsyncing(r.tree, url+"tree", "-z")
	sync, warm := r.doing("sync", r.ref.ID), r.syncing(r.eng, r.ref)

	full := timed(sync)
	compare("First sync, verified", full, "`rsync -az`", timed(mirror), target(1.15))
	times := race(l.runs, r.edit, warm, mirror, sync, r.doing("run", "true"))
	rsync := times[1]
	compare("One-file sync, warm process", times[0], "`rsync -az`", rsync, target(0.25))
	compare("The same", times[0], "its full upload", full, 0.1)
	warm()
	r.edit()
	bound("Its requests", r.requests(warm), 3, "")
	compare("One-file `sandbar sync`, new process", times[2], "rsync", rsync, target(0.5))
	compare("Edit, then `sandbar run true`", times[3], "rsync's sync alone", rsync, target(0.75))

	job := func() { r.exec("true", nil) }
	compare("Starting a job and following it, warm", race(l.runs, nil, job)[0], "one round trip", roundTrip, noTarget)
	bound("Its requests", r.requests(job), 2, "")
	compare("A printed line reaching the client", r.lineDelay(), "one round trip", roundTrip, target(1))

	if vendor == "e2b" {
		compare("Watch: save to published", r.watchDelay(), "rsync", rsync, 0.3)
	}
	if slices.Contains([]string{"e2b", "daytona", "vercel"}, vendor) {
		fetch := r.doing("artifact", r.ref.ID, r.exec(makeArtifact, nil).Job.ID, "/tmp/artifact.bin")
		compare("A 64 MiB artifact", timed(fetch), "the wire alone", wireTime(artifactBytes), 1/0.8)
	}
}

// lineDelay has a job print the time, which is this machine's too.
func (r remote) lineDelay() time.Duration {
	var delays []time.Duration
	r.exec("for i in 1 2 3 4 5 6 7 8 9; do sleep 0.37; date +%s%N; done", func(p []byte) (int, error) {
		for line := range strings.FieldsSeq(string(p)) {
			if printed, err := strconv.ParseInt(line, 10, 64); err == nil {
				delays = append(delays, time.Since(time.Unix(0, printed)))
			}
		}
		return len(p), nil
	})
	if len(delays) == 0 {
		check(fmt.Errorf("the job on %s printed nothing", r.ref.Provider))
	}
	return percentile(delays, 50)
}

func (r remote) watchDelay() time.Duration {
	ctx, stop := context.WithCancel(r.lab.ctx)
	synced := make(chan error, 64)
	go func() {
		defer close(synced)
		synced <- r.eng.WatchSync(ctx, r.ref, engine.WatchOptions{Synced: func(_ engine.SyncResult, err error) { synced <- err }})
	}()
	defer func() {
		stop()
		for open := true; open; {
			_, open = <-synced
		}
	}()
	check(<-synced)
	pause := func() {
		time.Sleep(400 * time.Millisecond)
		for len(synced) > 0 {
			check(<-synced)
		}
	}
	return race(r.lab.runs, pause, func() {
		r.edit()
		check(<-synced)
	})[0]
}
