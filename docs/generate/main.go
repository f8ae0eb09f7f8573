// Command generate writes what is derived from the command line's own help: the
// verb reference in docs/commands.md, or with -package the man pages and shell
// completions of a release.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"sandbar/ui/cli"
)

const (
	commandsPage = "docs/commands.md"
	marker       = "<!-- The rest of this page is written by `go run ./docs/generate`. -->\n"
)

func main() {
	folder := flag.String("package", "", "write man pages and completions into this `folder`")
	flag.Parse()
	write := writeReference
	if *folder != "" {
		write = func() error { return writePackage(*folder) }
	}
	if err := write(); err != nil {
		log.Fatal(err)
	}
}

func writePackage(folder string) error {
	man, completions := filepath.Join(folder, "man"), filepath.Join(folder, "completions")
	root := cli.Commands()
	root.DisableAutoGenTag = true
	return errors.Join(
		os.RemoveAll(folder), os.MkdirAll(man, 0o755), os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "sandbar", Manual: "sandbar manual"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "sandbar.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_sandbar")),
		root.GenFishCompletionFile(filepath.Join(completions, "sandbar.fish"), true),
	)
}

func writeReference() error {
	page, err := os.ReadFile(commandsPage)
	if err != nil {
		return err
	}
	return os.WriteFile(commandsPage, []byte(withReference(string(page))), 0o644)
}

// withReference replaces what follows the marker.
func withReference(page string) string {
	introduction, _, _ := strings.Cut(page, marker)
	var reference strings.Builder
	describe(&reference, cli.Commands())
	return introduction + marker + reference.String()
}

func describe(page *strings.Builder, cmd *cobra.Command) {
	if cmd.Runnable() {
		about := cmd.Short + "."
		if cmd.Long != "" {
			about = cmd.Long
		}
		fmt.Fprintf(page, "\n### `%s`\n\n%s\n", strings.TrimSuffix(cmd.UseLine(), " [flags]"), about)
		cli.PlainSwitches(cmd)
		if flags := cmd.LocalFlags().FlagUsages(); flags != "" {
			fmt.Fprintf(page, "\n```\n%s```\n", flags)
		}
	}
	for _, verb := range cmd.Commands() {
		if verb.IsAvailableCommand() {
			describe(page, verb)
		}
	}
}
