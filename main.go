// Command sandbar is a terminal dashboard, command line and MCP server for
// development sandboxes.
package main

import (
	"os"
	"runtime/debug"

	"sandbar/providers/all"
	"sandbar/ui/cli"
)

// version is set by release builds.
var version = "devel"

func main() {
	// Most runs are over before a collection would pay; the limit keeps large ones lean.
	debug.SetGCPercent(300)
	debug.SetMemoryLimit(100 << 20)
	os.Exit(cli.Main(cli.Program{
		Args:    os.Args[1:],
		Stdin:   os.Stdin,
		Stdout:  os.Stdout,
		Stderr:  os.Stderr,
		Getenv:  os.Getenv,
		Catalog: all.Definitions(),
		Version: version,
	}))
}
