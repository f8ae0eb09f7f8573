package cli

import (
	"context"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/engine/source"
	"sandbar/model"
)

func (a *app) syncVerbs() []*cobra.Command {
	return []*cobra.Command{a.syncCommand(), a.pullCommand(), a.artifactCommand(), a.applyCommand()}
}

func (a *app) syncCommand() *cobra.Command {
	var dryRun, watch bool
	cmd := &cobra.Command{
		Use:               "sync [ID]",
		Short:             "Make a sandbox's project folder equal the working tree",
		Args:              takes(0, 1),
		ValidArgsFunction: a.completeSandboxes,
		RunE: a.withSandbox(func(ctx context.Context, eng *engine.Engine, row model.Row) error {
			options := engine.SyncOptions{Progress: a.transferProgress("syncing")}
			switch {
			case dryRun:
				return a.showPlan(ctx, eng, row)
			case watch:
				return a.watch(ctx, eng, row, options)
			}
			result, err := eng.Sync(ctx, row.Ref, options)
			if err != nil {
				return err
			}
			return a.finishSync(ctx, eng, row, result)
		}),
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "list what would be sent, removed and left out")
	cmd.Flags().BoolVar(&watch, "watch", false, "sync again after every change, until interrupted")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "watch")
	return cmd
}

func (a *app) showPlan(ctx context.Context, eng *engine.Engine, row model.Row) error {
	plan, err := eng.PlanSync(ctx, row.Ref)
	if err != nil {
		return err
	}
	var lines []string
	for _, change := range plan.Changes {
		lines = append(lines, changeLine(change))
	}
	for _, exclusion := range plan.Excluded {
		lines = append(lines, "left out  "+exclusion.String())
	}
	a.warnOf(plan)
	return emit(a, plan, append(lines, "would sync "+row.Name+": "+plan.Summary())...)
}

func (a *app) watch(ctx context.Context, eng *engine.Engine, row model.Row, options engine.SyncOptions) error {
	return eng.WatchSync(ctx, row.Ref, engine.WatchOptions{SyncOptions: options, Synced: func(result engine.SyncResult, err error) {
		if err == nil {
			err = a.finishSync(ctx, eng, row, result)
		}
		if err != nil && ctx.Err() == nil {
			a.printError(err)
		}
		a.step("watching for changes")
	}})
}

// finishSync prints a result, and then runs the project's setup if that is due.
func (a *app) finishSync(ctx context.Context, eng *engine.Engine, row model.Row, result engine.SyncResult) error {
	a.explainSync(row, result)
	err := emit(a, struct {
		Snapshot *model.Manifest   `json:"snapshot"`
		Verified bool              `json:"verified"`
		Changes  []model.Change    `json:"changes"`
		SetAside []string          `json:"setAside"`
		HeldBack []model.Exclusion `json:"heldBack"`
		Warnings []string          `json:"warnings"`
	}{result.Manifest, true, result.Changes, result.SetAside, result.HeldBack, result.Warnings}, "synced "+row.Name+": "+result.Summary())
	if err != nil {
		return err
	}
	log := a.outputTo(a.Stderr)
	defer log.finish()
	return eng.EnsureSetup(ctx, row.Ref, log)
}

// explainSync tells of whatever makes the sandbox differ from what the user may expect.
func (a *app) explainSync(row model.Row, result engine.SyncResult) {
	if result.News {
		a.warnOf(result.Plan)
	}
	if len(result.SetAside) > 0 {
		a.notice("replaced what the sandbox had changed (%s); `sandbar pull %s` brings its versions home", source.Sample(result.SetAside), row.ID)
	}
}

func (a *app) warnOf(plan model.Plan) {
	var paths []string
	for _, held := range plan.HeldBack {
		paths = append(paths, held.Path)
	}
	if len(paths) > 0 {
		a.notice("held back %s that may hold secrets (%s); to send one, name it in the include setting", model.Count(len(paths), "tracked file"), source.Sample(paths))
	}
	for _, warning := range plan.Warnings {
		a.notice("%s", strings.TrimSuffix(warning, "."))
	}
}

// transferProgress shows a transfer once it has lasted long enough to wonder about.
func (a *app) transferProgress(doing string) func(model.Progress) {
	const every = 100 * time.Millisecond
	var due time.Time
	return func(progress model.Progress) {
		switch now := time.Now(); {
		case progress.Files == progress.TotalFiles:
			if !due.IsZero() {
				a.step("verifying")
			}
			due = time.Time{}
		case due.IsZero():
			due = now.Add(every)
		case now.After(due):
			due = now.Add(every)
			a.step("%s: %s of %s, %d of %s", doing, humanize.IBytes(uint64(progress.Bytes)), humanize.IBytes(uint64(progress.TotalBytes)),
				progress.Files, model.Count(progress.TotalFiles, "file"))
		}
	}
}
