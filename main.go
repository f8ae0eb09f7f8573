// Command sandbar is a terminal dashboard, command line and MCP server for
// development sandboxes.
package main

import (
	"os"

	"sandbar/providers/all"
	"sandbar/ui/cli"
)

// version is set by release builds.
var version = "devel"

func main() {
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
