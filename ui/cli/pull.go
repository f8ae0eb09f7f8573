package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
)

func (a *app) pullCommand() *cobra.Command {
	var dryRun, diff bool
	cmd := &cobra.Command{
		Use:   "pull [ID] [PATH...]",
		Short: "Bring the changes made in a sandbox into the checkout",
		Long: "Bring the changes made in a sandbox into the checkout: all of them, or those at each PATH.\n" +
			"A file that has changed here too is kept, and the sandbox's is written beside it as NAME.sandbox.",
		ValidArgsFunction: a.completeSandboxes,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			row, paths, err := sandboxAndPaths(eng, args)
			switch {
			case err != nil:
				return err
			case diff:
				return a.showDiff(ctx, eng, row, paths)
			case dryRun:
				return a.showIncoming(ctx, eng, row, paths)
			}
			pulled, err := eng.Pull(ctx, row.Ref, engine.PullOptions{Paths: paths, Progress: a.transferProgress("pulling")})
			if err != nil && len(pulled) == 0 {
				return err
			}
			return errors.Join(emit(a, pulled, pulledLines(pulled)...), err)
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list the changes, and apply none")
	cmd.Flags().BoolVar(&diff, "diff", false, "show the changes as a diff, and apply none")
	return cmd
}

// sandboxAndPaths takes the first argument for a path when it names no sandbox.
func sandboxAndPaths(eng *engine.Engine, args []string) (model.Row, []string, error) {
	if len(args) == 0 {
		row, err := eng.Find("")
		return row, nil, err
	}
	row, err := eng.Find(args[0])
	if errors.Is(err, engine.ErrUnknownSandbox) {
		if only, onlyErr := eng.Find(""); onlyErr == nil {
			return only, args, nil
		}
	}
	return row, args[1:], err
}

func (a *app) showIncoming(ctx context.Context, eng *engine.Engine, row model.Row, paths []string) error {
	changes, err := eng.Incoming(ctx, row.Ref, paths...)
	if err != nil {
		return err
	}
	var lines []string
	for _, change := range changes {
		line := changeLine(model.Change{Kind: change.Kind, Path: change.Label()})
		if change.SetAside {
			line += "  (set aside)"
		}
		if change.Conflict {
			line += "  (changed here too)"
		}
		lines = append(lines, line)
	}
	if len(lines) == 0 {
		lines = []string{"nothing to pull"}
	}
	return emit(a, changes, lines...)
}

func (a *app) showDiff(ctx context.Context, eng *engine.Engine, row model.Row, paths []string) error {
	diff, err := eng.Diff(ctx, row.Ref, paths...)
	switch {
	case err != nil:
		return err
	case a.json:
		return emit(a, struct {
			Diff string `json:"diff"`
		}{diff})
	case isTerminal(a.Stdout):
		diff = model.PrintableLines(strings.ReplaceAll(diff, "\t", "    "))
	}
	a.progress.clear()
	_, err = a.Stdout.WriteString(diff)
	return err
}

func changeLine(change model.Change) string { return fmt.Sprintf("%-8s  %s", change.Kind, change.Path) }

func pulledLines(pulled []engine.Pulled) []string {
	if len(pulled) == 0 {
		return []string{"nothing to pull"}
	}
	lines := make([]string, len(pulled))
	for i, change := range pulled {
		switch {
		case change.SavedAs != "":
			lines[i] = "conflict  " + change.Path + ": yours is kept, and the sandbox's is " + change.SavedAs
		case change.Conflict:
			lines[i] = "conflict  " + change.Path + ": yours is kept, though the sandbox removed it"
		default:
			lines[i] = changeLine(model.Change{Kind: change.Kind, Path: change.Label()})
		}
	}
	return lines
}
