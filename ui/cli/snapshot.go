package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
)

func (a *app) snapshotVerbs() []*cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Save a set-up sandbox, so that the next ones start from it",
		Args:  takes(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.snapshotSaveCommand(), a.snapshotBuildCommand(), a.snapshotListCommand(), a.snapshotDeleteCommand())
	return []*cobra.Command{cmd}
}

func (a *app) snapshotFlags(cmd *cobra.Command, options *engine.SnapshotOptions, label string) {
	flags := cmd.Flags()
	flags.StringVar(&options.Label, "label", label, "call the snapshot `LABEL`")
	flags.StringVar(&options.Note, "note", "", "say in `TEXT` what it holds")
	flags.BoolVar(&options.AnyProject, "any-project", false, "offer it to every project, by name only")
	flags.StringVar(&options.Replace, "replace", "", "delete `SNAPSHOT` once this one is saved")
	flags.BoolVar(&options.KeepSecrets, "keep-secrets", false, "save it even if it holds a secret of its jobs")
	_ = cmd.RegisterFlagCompletionFunc("replace", a.completeSnapshots)
}

func (a *app) snapshotSaveCommand() *cobra.Command {
	var options engine.SnapshotOptions
	cmd := &cobra.Command{
		Use:               "save [ID] --label LABEL",
		Short:             "Save a sandbox as it is now, and print the snapshot's id",
		Args:              takes(0, 1),
		ValidArgsFunction: a.completeSandboxes,
		RunE: a.withSandbox(func(ctx context.Context, eng *engine.Engine, row model.Row) error {
			saved, err := eng.SaveSnapshot(ctx, row.Ref, options)
			if err != nil {
				return err
			}
			if saved.SandboxStopped {
				a.notice("saving has stopped %s for good", row.Name)
			}
			return a.emitSaved(saved)
		}),
	}
	a.snapshotFlags(cmd, &options, "")
	_ = cmd.MarkFlagRequired("label")
	return cmd
}

func (a *app) snapshotBuildCommand() *cobra.Command {
	var options engine.BuildOptions
	cmd := &cobra.Command{
		Use:   "build",
		Short: "Run the project's setup command in a fresh sandbox, and save that",
		Long: "Run the project's setup command in a fresh sandbox, save the result and destroy the sandbox.\n" +
			"The new snapshot replaces the project's previous one of the same label.",
		Args: takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			output := a.outputTo(a.Stderr)
			options.Output = output
			saved, err := eng.BuildSnapshot(ctx, options)
			output.finish()
			if err != nil {
				return err
			}
			return a.emitSaved(saved)
		}),
	}
	a.snapshotFlags(cmd, &options.SnapshotOptions, "setup")
	cmd.Flags().StringVar(&options.Environment, "environment", "", "use the settings of the environment `NAME`")
	return cmd
}

func (a *app) emitSaved(saved engine.SavedSnapshot) error {
	switch {
	case a.json:
	case saved.Replaced != nil && saved.Leftover == "":
		a.notice("saved the snapshot %q in place of %s", saved.Record.Label, saved.Replaced.SnapshotID)
	default:
		a.notice("saved the snapshot %q", saved.Record.Label)
	}
	return emit(a, saved, saved.Record.SnapshotID)
}

func (a *app) snapshotListCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the snapshots that this checkout can start from",
		Args:  takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			if all {
				return a.listAllSnapshots(eng)
			}
			found, err := eng.Snapshots(ctx)
			if err != nil {
				return err
			}
			if !found.Enabled && !a.json {
				a.notice("setup snapshots are off: %s", found.Reason)
			}
			rows := [][]string{{"ID", "LABEL", "AGE", "STATE", "NOTE"}}
			for _, offer := range found.Offered {
				rows = append(rows, []string{offer.Record.SnapshotID, offer.Record.Label, offer.Record.Age(time.Now()), offer.Standing(), offer.Record.Note})
			}
			return emit(a, found, snapshotTable(rows)...)
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "list those of every project and account")
	return cmd
}

func (a *app) listAllSnapshots(eng *engine.Engine) error {
	snapshots, problems := eng.AllSnapshots()
	for _, problem := range problems {
		a.notice("%v", problem)
	}
	rows := [][]string{{"ID", "LABEL", "AGE", "ACCOUNT", "PROJECT"}}
	for _, s := range snapshots {
		rows = append(rows, []string{s.SnapshotID, s.Label, s.Age(time.Now()), s.Account, cmp.Or(string(s.Project), "any")})
	}
	return emit(a, snapshots, snapshotTable(rows)...)
}

func snapshotTable(rows [][]string) []string {
	if len(rows) == 1 {
		return []string{"no snapshots; make one with `sandbar snapshot build` or `sandbar snapshot save`"}
	}
	return table(rows...)
}

func (a *app) snapshotDeleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "delete SNAPSHOT",
		Short:             "Delete a snapshot, by its id or label",
		Args:              takes(1, 1),
		ValidArgsFunction: a.completeSnapshots,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			snapshot, err := eng.FindSnapshot(args[0])
			if err == nil {
				_, err = eng.DeleteSnapshot(ctx, snapshot.Ref())
			}
			if err != nil {
				return err
			}
			return emit(a, snapshot, "deleted "+snapshot.Label+" ("+snapshot.SnapshotID+")")
		}),
	}
}

func (a *app) completeSnapshots(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	eng, err := a.open()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer eng.Close()
	snapshots, _ := eng.AllSnapshots()
	var completions []cobra.Completion
	for _, s := range snapshots {
		completions = append(completions, cobra.CompletionWithDesc(model.Printable(s.SnapshotID), model.Printable(s.Label)))
	}
	return completions, cobra.ShellCompDirectiveNoFileComp
}
