package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"sandbar/model"
)

func init() { groups["docker"] = measureDocker }

// measureDocker needs an engine, an image that has rsync, and the engine's own
// command, as .ci/setup.d/20-podman.sh provides them.
func measureDocker(l *lab) {
	host, image := os.Getenv("SANDBAR_TEST_DOCKER_HOST"), os.Getenv("SANDBAR_TEST_DOCKER_IMAGE")
	if host == "" || image == "" {
		printRow("Skipped: set SANDBAR_TEST_DOCKER_HOST and SANDBAR_TEST_DOCKER_IMAGE", "", "", "", "")
		return
	}
	u := l.user(l.standardTree())
	u.env["DOCKER_HOST"] = host
	u.addAccount("bench", fmt.Appendf(nil, `{"provider":"docker","image":%q,"network":"none"}`, image))
	eng, ref := u.create()
	l.later(func() { _, _ = eng.Destroy(context.Background(), ref) })

	// rsync starts its remote shell with the host's name, here the container's id.
	shell := filepath.Join(l.folder(), "exec")
	podman := cmp.Or(os.Getenv("SANDBAR_TEST_PODMAN"), "podman")
	check(os.WriteFile(shell, []byte("#!/bin/sh\nexec "+model.Quote(podman)+` exec -i "$@"`), 0o755))
	mirror := l.rsyncing(u.tree, ref.ID+":/mirror", "-e", shell)
	const peer = "rsync through `podman exec`"

	sync := u.doing("sync", ref.ID)
	compare("First sync", timed(sync), peer, timed(mirror), noTarget)
	times := race(l.runs, u.edit, sync, mirror, u.syncing(eng, ref), u.doing("run", "true"))
	compare("One-file `sandbar sync`", times[0], peer, times[1], 1)
	compare("One-file sync, warm process", times[2], peer, times[1], noTarget)
	compare("Edit, then `sandbar run true`", times[3], peer, times[1], noTarget)
}
