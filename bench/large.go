package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

func init() {
	groups["large-file"] = measureLargeFile
	groups["large-trees"] = measureLargeTrees
}

// tenfoldLimit is what ten times the input may cost.
const tenfoldLimit = 12

func measureLargeFile(l *lab) {
	const size = 300 << 20
	in := l.freshTree(20)
	path := filepath.Join(in.dir, "model.bin")
	writeNoise(path, size)
	change := func() {
		file := must(os.OpenFile(path, os.O_WRONLY, 0))
		must(file.WriteAt(fmt.Append(nil, rand.Int()), rand.Int64N(size-100)))
		check(file.Close())
		// rsync goes by whole seconds.
		time.Sleep(time.Second)
	}

	wire := &link{lab: l}
	r := l.remote(in, "e2b", wire)
	bound("First sync of a 300 MiB file: peak memory", r.peakMB("sync", r.ref.ID), peakLimitMB, " MB")
	url, folder := l.rsyncDaemon(wire)
	l.rsyncing(in, filepath.Join(folder, "tree"))()
	times := race(5, change, r.doing("sync", r.ref.ID), l.rsyncing(in, url+"tree", "-z"))
	compare("A few bytes changed in it, shaped link", times[0], "`rsync -az`", times[1], 1)
	change()
	bound("Its peak memory", r.peakMB("sync", r.ref.ID), peakLimitMB, " MB")
}

// syncTimes is how one tree fares on local.
type syncTimes struct {
	first, oneFile, firstRsync, rsync time.Duration
	user                              *user
	mirror                            func()
}

func (l *lab) timeSyncs(in tree) syncTimes {
	u := l.user(in)
	u.create()
	sync, mirror := u.doing("sync"), l.rsyncing(in, l.folder())
	t := syncTimes{first: timed(sync), firstRsync: timed(mirror), user: u, mirror: mirror}
	times := race(l.runs, in.edit, sync, mirror)
	t.oneFile, t.rsync = times[0], times[1]
	return t
}

func measureLargeTrees(l *lab) {
	tiny := l.timeSyncs(l.generatedTree(20))
	compare("One-file sync, 20 files", tiny.oneFile, "rsync", tiny.rsync, noTarget)

	in := l.freshTree(7000)
	some, many := l.timeSyncs(in), l.timeSyncs(l.generatedTree(70000))
	compare("One-file sync, 70,000 files", many.oneFile, "rsync", many.rsync, noTarget)
	compare("The same", many.oneFile, "7,000 files", some.oneFile, tenfoldLimit)
	compare("First sync, 70,000 files", many.first, "rsync", many.firstRsync, noTarget)
	compare("The same", many.first, "7,000 files", some.first, tenfoldLimit)
	bound("Its peak memory", many.user.peakMB("sync", many.user.sandbar("create")), peakLimitMB, " MB")

	l.run(in.dir, "git", "checkout", "-qb", "other")
	writeGenerated(in.dir, 500, "other")
	l.commit(in.dir)
	switchBranch := func() { l.run(in.dir, "git", "checkout", "-q", "-") }
	var ours, theirs []time.Duration
	for range 6 {
		switchBranch()
		ours, theirs = append(ours, timed(some.user.doing("sync"))), append(theirs, timed(some.mirror))
	}
	compare("A 500-file branch switch", percentile(ours, 50), "rsync", percentile(theirs, 50), noTarget)

	writeFile(filepath.Join(in.dir, ".gitignore"), []byte("node_modules/\n"))
	for i := range 200_000 {
		writeFile(filepath.Join(in.dir, "node_modules", generatedName(i)), nil)
	}
	l.run("", "sync")
	compare("One-file sync beside 200,000 ignored files", race(l.runs, in.edit, some.user.doing("sync"))[0], "without them", some.oneFile, noTarget)
}
