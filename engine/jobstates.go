package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"sandbar/engine/jobs"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

// launchGrace is how long a recorded job may be missing from its sandbox, when
// nothing says that its client has died: Gitterm leaves no launch mark.
const launchGrace = 2 * time.Minute

// recordStates stores what a sandbox said of its jobs, and returns the new row.
func (e *Engine) recordStates(ref model.Ref, states ...jobs.State) (model.Row, error) {
	return e.update(ref, func(record *model.Sandbox) error {
		outcome := records.ErrUnchanged
		for _, state := range states {
			if job := record.Jobs.Find(state.ID); job != nil && applyState(job, state, record.UpdatedAt) {
				outcome = nil
			}
		}
		return outcome
	})
}

func applyState(job *model.Job, state jobs.State, recordedBy model.Time) (changed bool) {
	if !job.StartedAt.IsZero() {
		recordedBy = job.StartedAt
	}
	switch {
	case job.ExitCode != nil:
		// A slower reader must not take an ending back.
		return false
	case state.Missing:
		if changed = job.Status == model.JobRunning && time.Since(recordedBy.Time) > launchGrace; changed {
			job.Status = model.JobLost
		}
		return changed
	case job.Status == state.Status && !job.StartedAt.IsZero():
		return false
	}
	job.Status, job.ExitCode, job.StartedAt, job.FinishedAt = state.Status, state.ExitCode, state.StartedAt, state.FinishedAt
	return true
}

// ReconcileJobs records the end of every job that the record still calls running,
// in one request, and returns those jobs. Unless a user asked, it leaves alone a
// sandbox that a request would keep awake.
func (e *Engine) ReconcileJobs(ctx context.Context, ref model.Ref, asked bool) ([]model.Job, error) {
	row, err := e.Row(ref)
	if err != nil || row.State != model.Running || !asked && e.Capabilities(ref).SleepsWhenIdle {
		return nil, err
	}
	var ids []string
	for _, job := range row.Jobs {
		if job.Status == model.JobRunning && jobs.ValidID(job.ID) {
			ids = append(ids, job.ID)
		}
	}
	if len(ids) == 0 {
		return nil, nil
	}
	var states []jobs.State
	at, err := e.attach(ctx, ref, looking)
	if err == nil {
		for _, id := range ids {
			e.buryAbandoned(ctx, ref, jobs.Folder{Box: at.box, ID: id})
		}
		states, err = jobs.States(ctx, at.box, ids)
	}
	if err != nil && !outOfReach(err) {
		return nil, err
	}
	if row, err = e.recordStates(ref, states...); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(row.Jobs), func(job model.Job) bool {
		return job.Status == model.JobRunning || !slices.Contains(ids, job.ID)
	}), nil
}

// ReconcileListed is ReconcileJobs for the sandboxes that a refresh has reached, all
// at once. One that does not answer keeps its jobs as they were last seen.
func (e *Engine) ReconcileListed(ctx context.Context, scope Scope, refreshed Refreshed, asked bool) {
	listing, _ := e.List(scope)
	var asking sync.WaitGroup
	for _, row := range listing.Rows {
		if row.RunningJobs() > 0 && refreshed.Reached(row) {
			asking.Go(func() { _, _ = e.ReconcileJobs(ctx, row.Ref, asked) })
		}
	}
	asking.Wait()
}

// Reached reports whether a sandbox's account answered.
func (r Refreshed) Reached(row model.Row) bool {
	return slices.ContainsFunc(r.Accounts, func(check AccountCheck) bool { return check.Account == row.Account && check.Err == nil })
}

// outOfReach reports a sandbox in which nothing can be read, and which the record
// already shows as such.
func outOfReach(err error) bool {
	return errors.Is(err, ErrGone) || errors.Is(err, ErrPaused) || errors.Is(err, providers.ErrNotRunning)
}
