package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"sandbar/engine/approval"
	"sandbar/model"
)

// ErrNotRemoved means that a run failed to destroy its sandbox, which stays listed.
var ErrNotRemoved = errors.New("the run's sandbox may still be billing")

// RunOptions describes one `sandbar run`.
type RunOptions struct {
	// ExecOptions.Cwd defaults to the sandbox's twin of the current folder.
	ExecOptions
	Create CreateOptions
	// Sandbox is an id, prefix or name; "" reuses or makes one.
	Sandbox string
	// New makes a fresh sandbox. Remove does too, and destroys it afterwards.
	New, Remove bool
	// Watch syncs and runs again after every change, until it is interrupted.
	Watch bool
	// Pull brings home what the job changed, and Artifacts are globs to download,
	// relative to the job's folder.
	Pull      bool
	Artifacts []string
	// Unanswerable means that nobody will be there to approve the pull.
	Unanswerable bool

	// SetupOutput receives the log of the setup job. It may be nil.
	SetupOutput io.Writer
	Progress    func(model.Progress)
	// Synced, when set, is told of each sync.
	Synced func(model.Row, SyncResult)
	// Finished, when set, is told of each run of a watch, and of each failure that
	// the watch survives.
	Finished func(RunResult, error)
}

// RunResult is the job that Run ran, where, and what it brought back.
type RunResult struct {
	Sandbox   model.Row
	View      model.JobView
	Pulled    []Pulled
	Artifacts []model.Artifact
}

func (o RunOptions) check() error {
	switch {
	case o.Sandbox != "" && (o.New || o.Remove || o.Create != CreateOptions{}):
		return errors.New("--id names a sandbox that exists, so it cannot go with --new, --rm or the flags of create")
	case (o.Background || o.Wait > 0) && (o.Remove || o.Watch || o.Pull || len(o.Artifacts) > 0):
		return errors.New("--background and --wait may return before the job ends, so they cannot go with --rm, --watch, --pull or --artifact")
	}
	return nil
}

// run is one Run under way.
type run struct {
	*Engine
	RunOptions
	scan *Scan
	// create is nil when the sandbox was named.
	create *createPlan
	row    model.Row
}

// Run finds or makes a sandbox, syncs it, and runs a command there to its end.
// Whatever can be found wrong on this machine is, before anything is created.
func (e *Engine) Run(ctx context.Context, options RunOptions) (result RunResult, err error) {
	r := &run{Engine: e, RunOptions: options}
	preparing, stop := untilClosed(ctx, options.Interrupt)
	defer stop()
	if err := r.plan(preparing); err != nil {
		return result, err
	}
	if options.Remove {
		defer func() { err = errors.Join(err, r.remove(ctx)) }()
	}
	if err := r.syncSomewhere(preparing); err != nil {
		return RunResult{Sandbox: r.row}, err
	}
	if options.Watch {
		return RunResult{Sandbox: r.row}, r.watch(ctx, preparing)
	}
	if err := r.setUp(ctx); err != nil {
		return RunResult{Sandbox: r.row}, err
	}
	return r.execute(ctx, r.ExecOptions)
}

func (r *run) plan(ctx context.Context) (err error) {
	if err := cmp.Or(r.check(), r.requireCheckout()); err != nil {
		return err
	}
	r.Cwd = cmp.Or(r.Cwd, r.subfolder())
	cfg, err := r.trustedConfig()
	if err != nil {
		return err
	}
	if r.RunOptions.Pull && r.Unanswerable && (r.Remove || !approval.MayAllow(cfg.Permissions, approval.Apply)) {
		// A rule may cover only some files, and --rm would destroy the others.
		return approval.Unanswered(approval.Request{Question: "Pull the job's changes into the checkout?"}, "Pass --yes, or run it in a terminal.")
	}
	var acct *account
	name := "this checkout's"
	if r.Sandbox == "" {
		if r.create, err = r.planCreate(ctx, r.RunOptions.Create); err != nil {
			return err
		}
		acct = r.create.acct
	} else {
		if r.row, err = r.Find(r.Sandbox); err != nil {
			return err
		}
		own, err := r.ownerOf(ctx, r.row, &configCache{})
		if err != nil {
			return err
		}
		acct, name = own.account, r.row.Name
	}
	job, err := r.planJob(cfg, acct, r.JobOptions)
	if err != nil {
		return err
	}
	if r.scan, err = r.ScanCheckout(ctx); err != nil {
		return err
	}
	return r.approveSecrets(ctx, cfg, acct, name, job)
}

func (r *run) sync(ctx context.Context) error {
	result, err := r.Sync(ctx, r.row.Ref, SyncOptions{Scan: r.scan, Progress: r.Progress})
	if err == nil {
		r.tellOf(result)
	}
	return err
}

func (r *run) setUp(ctx context.Context) error {
	return r.ensureSetup(ctx, r.row.Ref, ExecOptions{Output: r.SetupOutput, Interrupt: r.Interrupt})
}

// execute runs the command once, and brings back what was asked for.
func (r *run) execute(ctx context.Context, options ExecOptions) (RunResult, error) {
	result := RunResult{Sandbox: r.row}
	attended, stop := untilClosed(ctx, options.Interrupt)
	defer stop()
	at, err := r.attach(attended, r.row.Ref, acting)
	if err != nil {
		return result, err
	}
	// Planned afresh, so that each run of a watch sees the env files as they are.
	plan, err := r.planJob(at.cfg, at.owner.account, options.JobOptions)
	if err == nil {
		err = r.approveExec(attended, at, plan)
	}
	if err == nil {
		result.View, err = r.execPlanned(ctx, at, plan, options)
	}
	if status := result.View.State.Status; err != nil || status == model.JobCancelled || status == model.JobRunning {
		return result, err
	}
	return result, r.collect(attended, &result)
}

// collect also follows a job that failed, since that is when reports are wanted.
func (r *run) collect(ctx context.Context, result *RunResult) error {
	var failures []error
	for _, glob := range r.Artifacts {
		fetched, err := r.FetchArtifacts(ctx, r.row.Ref, ArtifactOptions{JobID: result.View.Job.ID, Path: glob, Cwd: r.Cwd, Progress: r.Progress})
		result.Artifacts, failures = append(result.Artifacts, fetched...), append(failures, err)
	}
	if r.RunOptions.Pull {
		pulled, err := r.Engine.Pull(ctx, r.row.Ref, PullOptions{Progress: r.Progress})
		result.Pulled, failures = pulled, append(failures, err)
	}
	return errors.Join(failures...)
}

func escapeGlob(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace(name)
}

// remove destroys the run's own sandbox, however the run ended.
func (r *run) remove(ctx context.Context) error {
	if r.row.Sandbox == nil {
		return nil
	}
	if _, err := r.Destroy(context.WithoutCancel(ctx), r.row.Ref); err != nil {
		return fmt.Errorf("%w; run `sandbar destroy %s`: %w", ErrNotRemoved, r.row.ID, err)
	}
	return nil
}
