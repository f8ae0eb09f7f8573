package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"sandbar/engine/jobs"
	"sandbar/model"
)

// jobState is what jobs keep between calls in one process.
type jobState struct {
	mu sync.Mutex
	// secrets are those that this process has passed to jobs. Cleaning a log can
	// join the pieces of one that a colour code had split.
	secrets jobs.Environment
}

func (s *jobState) remember(env jobs.Environment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, variable := range env {
		if variable.Redact && !slices.Contains(s.secrets, variable) {
			s.secrets = append(s.secrets, variable)
		}
	}
}

func (s *jobState) redact(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.secrets.Redact(text)
}

// ErrUnknownJob means that a sandbox's record has no such job.
var ErrUnknownJob = errors.New("no such job")

// FindJob resolves a job's id, or a unique prefix of one. For "" it takes the latest.
func FindJob(row model.Row, query string) (model.Job, error) {
	var found []model.Job
	for _, job := range slices.Backward(row.Jobs) {
		if jobs.ValidID(job.ID) && (strings.HasPrefix(job.ID, query) || strings.HasPrefix(job.ID, "job_"+query)) {
			if found = append(found, job); query == "" {
				break
			}
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return model.Job{}, fmt.Errorf("%d jobs of %s begin with %q: give more of the id", len(found), row.Name, query)
	case query == "":
		return model.Job{}, fmt.Errorf("%w: nothing has run in %s; start something with `sandbar exec`", ErrUnknownJob, row.Name)
	}
	return model.Job{}, fmt.Errorf("%w: %s has no job %q; see `sandbar job %s --list`", ErrUnknownJob, row.Name, query, row.ID)
}

func (e *Engine) recordedJob(ref model.Ref, query string) (model.Row, model.Job, error) {
	row, err := e.Row(ref)
	if err != nil {
		return row, model.Job{}, err
	}
	job, err := FindJob(row, query)
	return row, job, err
}

// StartJob starts a job and returns at once.
func (e *Engine) StartJob(ctx context.Context, ref model.Ref, options JobOptions) (model.Job, error) {
	view, err := e.Exec(ctx, ref, ExecOptions{JobOptions: options, Background: true})
	return view.Job, err
}

// ExecOptions is a job, and how to follow it.
type ExecOptions struct {
	JobOptions
	// Output receives the log byte for byte. It may be nil.
	Output io.Writer
	// Background returns as soon as the job has started.
	Background bool
	// Wait, when positive, ends the following after that long; the job carries on.
	Wait time.Duration
	// Started, when set, is told of the job once it is recorded.
	Started func(model.Job)
	// Interrupt cancels the job when it is closed. The end of the context does not.
	Interrupt <-chan struct{}
}

// Exec starts a job and follows it to its end.
func (e *Engine) Exec(ctx context.Context, ref model.Ref, options ExecOptions) (model.JobView, error) {
	preparing, stop := untilClosed(ctx, options.Interrupt)
	defer stop()
	at, err := e.attach(preparing, ref, acting)
	if err != nil {
		return model.JobView{}, err
	}
	plan, err := e.planJob(at.cfg, at.owner.account, options.JobOptions)
	if err == nil {
		err = e.approveJob(preparing, at, plan)
	}
	if err != nil {
		return model.JobView{}, err
	}
	return e.execPlanned(ctx, at, plan, options)
}

// execPlanned is Exec for a job that has been planned and approved.
func (e *Engine) execPlanned(ctx context.Context, at *attached, plan *jobPlan, options ExecOptions) (model.JobView, error) {
	if isClosed(options.Interrupt) {
		return model.JobView{}, errInterrupted
	}
	start, err := e.recordJob(ctx, at, plan)
	if err != nil {
		return model.JobView{}, err
	}
	return e.launch(ctx, start, options)
}

// jobStart is a recorded job that may not have reached its sandbox yet.
type jobStart struct {
	at   *attached
	job  model.Job
	spec jobs.Spec
	lock launchLock
}

// recordJob comes before the launch, so that no job runs unrecorded.
func (e *Engine) recordJob(ctx context.Context, at *attached, plan *jobPlan) (*jobStart, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	nobody := ""
	job := model.Job{
		ID: model.NewJobID(), Command: plan.Command, Cwd: at.box.Resolve(plan.Cwd),
		Status: model.JobRunning, StartedAt: model.At(time.Now()), TimeoutMs: plan.Timeout.Round(time.Millisecond).Milliseconds(),
		SecretNames: plan.env.SecretNames(), SessionID: &nobody,
	}
	if plan.Timeout == 0 && !at.Deadline().IsZero() {
		job.TimeoutMs = max(0, time.Until(at.Deadline()).Milliseconds())
	}
	lock, err := e.lockLaunch(at.Ref, job.ID)
	if err != nil {
		return nil, err
	}
	_, err = e.store.Update(at.Ref, func(record *model.Sandbox) error {
		if synced := record.Snapshot; synced != nil {
			job.SnapshotID, job.SnapshotDigest = model.NullString(synced.ID), model.NullString(synced.Digest)
			job.SnapshotRoot = model.NullString(synced.Root)
		}
		record.Jobs.Put(job)
		return nil
	})
	if err != nil {
		lock.release(true)
		return nil, err
	}
	start := e.startOf(ctx, at, job, plan)
	start.lock = lock
	return start, nil
}

func (e *Engine) startOf(ctx context.Context, at *attached, job model.Job, plan *jobPlan) *jobStart {
	e.jobs.remember(plan.env)
	return &jobStart{at: at, job: job, spec: jobs.Spec{
		Command: job.Command, Cwd: job.Cwd, Timeout: plan.Timeout,
		Env: append(e.revisionVariables(ctx, at.Ref), plan.env...),
	}}
}

// launch starts a recorded job, unless it has been started, and follows it.
func (e *Engine) launch(ctx context.Context, start *jobStart, options ExecOptions) (model.JobView, error) {
	defer start.lock.release(false)
	if options.Started != nil {
		options.Started(start.job)
	}
	return e.follow(ctx, &follower{
		ref: start.at.Ref, job: start.job, start: start,
		output: options.Output, background: options.Background, wait: options.Wait, interrupt: options.Interrupt,
	})
}

// forgetJob takes back the record of a job that surely never started.
func (e *Engine) forgetJob(start *jobStart) {
	_, err := e.store.Update(start.at.Ref, func(record *model.Sandbox) error {
		record.Jobs = slices.DeleteFunc(record.Jobs, func(job model.Job) bool { return job.ID == start.job.ID })
		return nil
	})
	// A job that stays recorded is buried by its next reader.
	start.lock.release(err == nil)
}

var errInterrupted = fmt.Errorf("interrupted%.0w", context.Canceled)

// untilClosed returns a context that also ends when interrupt is closed.
func untilClosed(ctx context.Context, interrupt <-chan struct{}) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if interrupt != nil {
		go func() {
			select {
			case <-interrupt:
				cancel()
			case <-ctx.Done():
			}
		}()
	}
	return ctx, cancel
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
