package main

import (
	"path/filepath"

	"sandbar/engine"
)

func init() { groups["local"] = measureLocal }

const (
	artifactBytes = 64 << 20
	makeArtifact  = "head -c 67108864 /dev/urandom >/tmp/artifact.bin"
	// peakLimitMB bounds any sync or download.
	peakLimitMB = 150
)

func measureLocal(l *lab) {
	u := l.user(l.standardTree())
	eng, ref := u.create()
	mirror := l.rsyncing(u.tree, l.folder())
	sync := u.doing("sync", ref.ID)
	compare("First sync", timed(sync), "`rsync -a`", timed(mirror), noTarget)

	times := race(2*l.runs, u.edit, sync, mirror, u.syncing(eng, ref), u.doing("run", "true"))
	oneFile, rsync := times[0], times[1]
	compare("One-file `sandbar sync`", oneFile, "`rsync -a --delete`", rsync, 0.7)
	compare("One-file sync, warm process", times[2], "rsync", rsync, noTarget)
	compare("Edit, then `sandbar run true`", times[3], "rsync", rsync, noTarget)

	changeInSandbox := func() {
		sync()
		must(eng.Exec(l.ctx, ref, engine.ExecOptions{Command: "date +//%N >>" + u.edited}))
	}
	compare("Pulling one changed file", race(l.runs, changeInSandbox, u.doing("pull", ref.ID, u.edited))[0], "one-file sync", oneFile, 2)

	job := must(eng.Exec(l.ctx, ref, engine.ExecOptions{Command: makeArtifact})).Job.ID
	fetch := []string{"artifact", ref.ID, job, "/tmp/artifact.bin"}
	scratch := l.folder()
	writeNoise(filepath.Join(scratch, "a"), artifactBytes)
	forget := func() { l.run(scratch, "rm", "-rf", "b", eng.Paths().Artifacts) }
	times = race(3, forget, u.doing(fetch...), func() { l.run(scratch, "sh", "-c", "cp a b && sha256sum b") })
	compare("A 64 MiB artifact", times[0], "`cp` and `sha256sum`", times[1], 3)
	forget()
	bound("Its peak memory", u.peakMB(fetch...), peakLimitMB, " MB")

	small := l.user(l.generatedTree(20))
	writeFile(filepath.Join(small.home, ".config/sandbar/config.jsonc"), []byte(`{"snapshots":true}`))
	var made string
	times = race(l.runs, nil,
		func() { made = small.sandbar("create", "--snapshot", "none") },
		func() { small.sandbar("exec", made, "true") },
		small.doing("list"),
		small.doing("settings", "get"),
		func() { small.sandbar("snapshot", "save", made, "--label", "bench", "--any-project") },
		func() { small.sandbar("destroy", made) },
		small.doing("run", "--rm", "true"))
	for i, work := range []string{"`create`", "`exec true`", "`list`", "`settings get`", "`snapshot save`", "`destroy`", "`run --rm true`, 20 files"} {
		bound(work, milliseconds(times[i]), noTarget, " ms")
	}
}
