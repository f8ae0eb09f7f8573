package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"sandbar/model"
)

// BuildOptions describes a setup snapshot to build.
type BuildOptions struct {
	// SnapshotOptions.Label defaults to "setup", and Replace to the project's newest
	// snapshot of that label.
	SnapshotOptions
	Environment string
	// Output receives the log of the setup job. It may be nil.
	Output io.Writer
}

// BuildSnapshot runs the project's setup command in a fresh sandbox and saves the
// result, within the build timeout. The sandbox is destroyed whatever happens.
func (e *Engine) BuildSnapshot(ctx context.Context, options BuildOptions) (saved SavedSnapshot, err error) {
	options.Label = cmp.Or(options.Label, "setup")
	plan, err := e.planCreate(ctx, CreateOptions{Purpose: "build a setup snapshot", Snapshot: model.NoSnapshot, Environment: options.Environment})
	if err != nil {
		return saved, err
	}
	if plan.cfg.Setup == "" {
		return saved, errors.New(`there is nothing to build: set "setup" in .sandbar/config.jsonc to a command such as "npm ci"`)
	}
	for _, offer := range e.offeredSnapshots(plan.acct) {
		if options.Replace == "" && offer.Record.Label == options.Label && (offer.Record.Project == "") == options.AnyProject {
			options.Replace = offer.Record.SnapshotID
		}
	}
	scan, err := e.ScanCheckout(ctx)
	if err != nil {
		return saved, err
	}
	replaced, err := e.approveSaving(ctx, plan.cfg, plan.acct, options.SnapshotOptions)
	if err != nil {
		return saved, err
	}
	limit := time.Duration(plan.settings.BuildTimeoutSeconds) * time.Second
	const savingTime = 10 * time.Minute
	if lifetime := limit + savingTime; plan.acct.checkLifetime(lifetime) == nil {
		plan.spec.Lifetime = lifetime
	}
	plan.fresh = true
	row, err := e.create(ctx, plan)
	if err != nil {
		return saved, err
	}
	defer func() {
		if _, undo := e.Destroy(context.WithoutCancel(ctx), row.Ref); undo != nil {
			e.notice("%v; `sandbar cleanup` lists it", undo)
		}
	}()
	if err := e.setUpWithin(ctx, limit, row.Ref, scan, options.Output); err != nil {
		return saved, err
	}
	at, err := e.attach(ctx, row.Ref, acting)
	if err != nil {
		return saved, err
	}
	return e.saveSnapshot(ctx, at, options.SnapshotOptions, replaced)
}

func (e *Engine) setUpWithin(ctx context.Context, limit time.Duration, ref model.Ref, scan *Scan, output io.Writer) error {
	late := fmt.Errorf("the build took more than %s, and nothing was saved; raise the buildTimeoutSeconds setting", model.ShortDuration(limit))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	_, err := e.Sync(ctx, ref, SyncOptions{Scan: scan})
	if err == nil {
		err = e.EnsureSetup(ctx, ref, output)
	}
	if err != nil && errors.Is(context.Cause(ctx), late) {
		return late
	}
	return err
}
