// Command noadapters is sandbar with no adapter linked in.
package main

import (
	"os"

	"sandbar/ui/cli"
)

func main() {
	os.Exit(cli.Main(cli.Program{Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, Version: "baseline"}))
}
