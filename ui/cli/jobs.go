package cli

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
)

func (a *app) jobVerbs() []*cobra.Command {
	return []*cobra.Command{a.runCommand(), a.execCommand(), a.jobCommand(), a.cancelCommand(), a.shellCommand(), a.previewCommand()}
}

// findJob resolves the arguments [ID] [JOB]. Alone, a job's id is told by its prefix.
func findJob(eng *engine.Engine, args []string) (row model.Row, jobQuery string, err error) {
	if len(args) == 1 && strings.HasPrefix(args[0], "job_") {
		args = []string{"", args[0]}
	}
	args = append(args, "", "")
	row, err = eng.Find(args[0])
	return row, args[1], err
}

func (a *app) jobCommand() *cobra.Command {
	var options engine.ReadOptions
	var follow, list bool
	var offset int64
	cmd := &cobra.Command{
		Use:   "job [ID] [JOB]",
		Short: "Show how a job stands, and its log",
		Long: "Show how a job stands and the end of its log, or follow the whole log. JOB defaults to the latest.\n" +
			"For a job that has ended, the exit code is that of `sandbar exec`.",
		Args:              takes(0, 2),
		ValidArgsFunction: a.completeJobs,
	}
	cmd.RunE = a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
		row, query, err := findJob(eng, args)
		if err != nil {
			return err
		}
		if cmd.Flags().Changed("offset") {
			options.Offset = &offset
		}
		switch {
		case offset < 0:
			return usageError(cmd, errors.New("--offset cannot be negative"))
		case list:
			return a.listJobs(ctx, eng, row)
		case follow:
			return a.followJob(ctx, eng, row, query, offset)
		}
		view, err := eng.ReadJob(ctx, row.Ref, query, options)
		if err == nil {
			err = a.showJob(view)
		}
		if err != nil {
			return err
		}
		return jobExit(view, 1)
	})
	flags := cmd.Flags()
	flags.BoolVarP(&follow, "follow", "f", false, "print the whole log, as it is written, until the job ends")
	flags.BoolVar(&list, "list", false, "list the sandbox's jobs")
	flags.Int64Var(&offset, "offset", 0, "begin at the byte `N` of the log")
	flags.IntVar(&options.Limit, "limit", 0, "print at most `N` bytes (default 8192)")
	flags.Var((*seconds)(&options.Wait), "wait", "first wait up to `SEC` seconds for the job to end")
	cmd.MarkFlagsMutuallyExclusive("follow", "limit", "list")
	cmd.MarkFlagsMutuallyExclusive("follow", "wait", "list")
	return cmd
}

func (a *app) followJob(ctx context.Context, eng *engine.Engine, row model.Row, query string, offset int64) error {
	output := a.jobOutput()
	view, err := eng.FollowJob(ctx, row.Ref, query, offset, output.writer())
	if output.finish(); err != nil {
		return err
	}
	if err := a.endOfJob(view, view); err != nil {
		return err
	}
	return jobExit(view, 1)
}

// showJob prints a view's part of the log, and then how the job stands.
func (a *app) showJob(view model.JobView) error {
	if a.json {
		return emit(a, view)
	}
	output := a.jobOutput()
	_, err := output.Write(view.Log.Raw)
	output.finish()
	if log := view.Log; log.Truncated {
		a.notice("bytes %d to %d of %d; --follow prints them all", log.Offset, log.NextOffset, log.TotalBytes)
	}
	a.notice("%s: %s", view.Job.ID, view.State.Outcome())
	a.explain(view)
	return err
}

func (a *app) listJobs(ctx context.Context, eng *engine.Engine, row model.Row) error {
	if _, err := eng.ReconcileJobs(ctx, row.Ref, true); err != nil {
		a.notice("running jobs may have ended: %v", err)
	}
	row, err := eng.Row(row.Ref)
	if err != nil {
		return err
	}
	cells := [][]string{{"JOB", "STATUS", "STARTED", "COMMAND"}}
	for _, job := range row.Jobs {
		started := "-"
		if !job.StartedAt.IsZero() {
			started = model.ShortDuration(time.Since(job.StartedAt.Time)) + " ago"
		}
		cells = append(cells, []string{job.ID, job.State().Outcome(), started, job.Command})
	}
	return emit(a, []model.Job(row.Jobs), table(cells...)...)
}

func (a *app) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "cancel [ID] [JOB]",
		Short:             "End a job and all of its processes",
		Long:              "End a job and all of its processes. JOB defaults to the latest.",
		Args:              takes(0, 2),
		ValidArgsFunction: a.completeJobs,
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			row, query, err := findJob(eng, args)
			if err != nil {
				return err
			}
			view, err := eng.CancelJob(ctx, row.Ref, query)
			if err != nil {
				return err
			}
			if view.State.Status != model.JobCancelled {
				if row, err := eng.Row(row.Ref); err == nil && query == "" && row.RunningJobs() > 0 {
					a.notice("an earlier job may still be running; `sandbar job %s --list` has its id", row.ID)
				}
				return emit(a, view, view.Job.ID+" had already ended: "+view.State.Outcome())
			}
			return emit(a, view, "cancelled "+view.Job.ID)
		}),
	}
}
