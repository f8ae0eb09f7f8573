// Package mirror makes a folder in a sandbox equal a scanned tree, and reads back
// what the sandbox has changed. The scripts only observe and apply; every
// decision is made here, and nothing that they report is trusted as a local path.
package mirror

import (
	_ "embed"
	"path"
	"strings"

	"sandbar/engine/remote"
	"sandbar/model"
)

var (
	//go:embed common.sh
	commonScript string
	//go:embed publish.sh
	publishScript string
	//go:embed baseline.sh
	baselineScript string
)

// Target is a folder in a sandbox that a tree is published to.
type Target struct {
	box remote.Box
	dir string
	// state holds the ledger and what was set aside, and shared Gitterm's files.
	state, shared string
	// overlay means that nothing is removed, and that a file is written only
	// when the tree's own version has changed.
	overlay bool
}

// Project is the project folder, whose state Gitterm shares.
func Project(box remote.Box) Target {
	return Target{box: box, dir: box.Project(), state: path.Join(box.Home(), ".sandbar", "sync"), shared: path.Join(box.Home(), ".gitterm", "source")}
}

// Folder is any other folder, mirrored as exactly as the project.
func Folder(box remote.Box, dir string) Target {
	state := path.Join(box.Home(), ".sandbar", "sync-"+model.HashText(dir)[:16])
	return Target{box: box, dir: dir, state: state, shared: state}
}

// Overlay is a folder that files are laid over. Nothing is removed from it, and
// what the sandbox changes stays until the tree's own version changes too.
func Overlay(box remote.Box, dir string) Target {
	target := Folder(box, dir)
	target.overlay = true
	return target
}

// script leaves out comments and indentation, since it is sent with every request.
func (t Target) script(body string, args ...string) string {
	var text strings.Builder
	for line := range strings.Lines(commonScript + body) {
		if line = strings.TrimLeft(line, "\t"); line[0] != '#' && line[0] != '\n' {
			text.WriteString(line)
		}
	}
	return remote.Call(text.String(), append([]string{t.dir, t.state, t.shared}, args...)...)
}
