package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"sandbar/model"
	"sandbar/records"
)

// ErrSetupFailed means that the project's setup command did not succeed.
var ErrSetupFailed = errors.New("the setup command did not succeed")

// setupRun is the latest run of the project's setup command in one sandbox.
type setupRun struct {
	JobID string `json:"jobId"`
}

func (e *Engine) setupRun(ref model.Ref) records.Document[setupRun] {
	return records.Document[setupRun](filepath.Join(e.paths.SandboxState(ref), "setup.json"))
}

// EnsureSetup runs the project's setup command as a job, unless it has succeeded
// in this sandbox already. It is for after a sync. output may be nil.
func (e *Engine) EnsureSetup(ctx context.Context, ref model.Ref, output io.Writer) error {
	return e.ensureSetup(ctx, ref, ExecOptions{Output: output})
}

func (e *Engine) ensureSetup(ctx context.Context, ref model.Ref, options ExecOptions) error {
	preparing, stop := untilClosed(ctx, options.Interrupt)
	defer stop()
	start, err := e.claimSetup(preparing, ref)
	if start == nil {
		return err
	}
	e.notice("setting up: %s", start.job.Command)
	view, err := e.launch(ctx, start, options)
	switch {
	case err != nil:
		return fmt.Errorf("set up: %w", err)
	case view.State.Status == model.JobSucceeded:
		return nil
	case isClosed(options.Interrupt):
		return errInterrupted
	}
	return fmt.Errorf("%w (%s); the next sync or run tries it again. Its log: `sandbar job %s %s`%s", ErrSetupFailed,
		view.State.Outcome(), ref.ID, view.Job.ID, strings.Join(append([]string{""}, view.Hints...), "\n"))
}

// claimSetup returns the setup job to follow, or nil when none is due. Processes
// that come at once get the same job, which only one of them starts.
func (e *Engine) claimSetup(ctx context.Context, ref model.Ref) (*jobStart, error) {
	cfg, err := e.trustedConfig()
	if err != nil || cfg.Setup == "" {
		return nil, err
	}
	row, latest, err := e.latestSetup(ref, cfg.Setup)
	if err == nil && latest != nil && latest.Status == model.JobRunning {
		// It may have failed long ago, with nobody looking.
		if _, err = e.ReconcileJobs(ctx, ref, true); err == nil {
			row, latest, err = e.latestSetup(ref, cfg.Setup)
		}
	}
	if err != nil || !e.needsSetup(row, cfg.Setup, latest) {
		return nil, err
	}
	at, err := e.attach(ctx, ref, acting)
	if err != nil {
		return nil, err
	}
	plan, err := e.planJob(cfg, at.owner.account, JobOptions{Command: cfg.Setup, Timeout: model.Minutes(at.owner.limits.MaxJobMinutes)})
	if err == nil {
		err = e.approveExec(ctx, at, plan)
	}
	if err != nil {
		return nil, err
	}
	var start *jobStart
	_, err = e.setupRun(ref).Update(func(run *setupRun) error {
		_, now, err := e.latestSetup(ref, cfg.Setup)
		if err != nil {
			return err
		}
		if now != nil && (now.Status == model.JobRunning || latest == nil || now.ID != latest.ID || now.Status != latest.Status) {
			start = e.startOf(ctx, at, *now, plan)
			return records.ErrUnchanged
		}
		if start, err = e.recordJob(ctx, at, plan); err == nil {
			run.JobID = start.job.ID
		}
		return err
	})
	if err == nil {
		return start, nil
	} else if start != nil {
		e.forgetJob(start)
	}
	return nil, err
}

// latestSetup returns the last job that ran this setup command, or nil.
func (e *Engine) latestSetup(ref model.Ref, command string) (model.Row, *model.Job, error) {
	run, _, err := e.setupRun(ref).Read()
	if err != nil {
		return model.Row{}, nil, err
	}
	row, err := e.Row(ref)
	if err != nil {
		return row, nil, err
	}
	if job, err := FindJob(row, run.JobID); err == nil && job.ID == run.JobID && job.Command == command {
		return row, &job, nil
	}
	return row, nil, nil
}

func (e *Engine) needsSetup(row model.Row, command string, latest *model.Job) bool {
	if latest != nil {
		return latest.Status != model.JobSucceeded
	}
	// Whoever made a sandbox elsewhere has set it up in their own way.
	return row.Note.Origin != model.FromElsewhere && row.Snapshot != nil && !e.setUpBySnapshot(row, command)
}
