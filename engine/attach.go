package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sandbar/engine/config"
	"sandbar/engine/remote"
	"sandbar/model"
	"sandbar/providers"
)

var (
	// ErrGone means that a sandbox has been destroyed, or has expired.
	ErrGone = errors.New("the sandbox is gone")
	// ErrPaused means that a sandbox is paused, and was left so.
	ErrPaused = errors.New("the sandbox is paused")
	// ErrFilesLost means that a sandbox was resumed without its files.
	ErrFilesLost = errors.New("the sandbox's files were discarded when it paused; sync again")
)

// pendingLimit bounds the wait for a sandbox that is starting or resuming.
const pendingLimit = 2 * time.Minute

// attached is a recorded sandbox with everything needed to act on it.
type attached struct {
	model.Row
	owner owner
	// cfg is this checkout's configuration.
	cfg *config.Config
	box remote.Box
	// staged means that only its changes, as copied to this machine, are within reach.
	staged bool
}

// purpose says what a caller may do to a sandbox in order to reach it.
type purpose int

const (
	// looking never resumes a sandbox, and needs no trust.
	looking purpose = iota
	// acting resumes a paused sandbox, and needs the project's files trusted. It
	// fails with ErrFilesLost after a resume that lost them; attaching again works.
	acting
)

// attach makes no request when the record says that the sandbox is running. If
// that turns out stale, the box finds out and corrects the record.
func (e *Engine) attach(ctx context.Context, ref model.Ref, why purpose) (*attached, error) {
	row, err := e.Row(ref)
	if err != nil {
		return nil, err
	}
	if row.State == model.Terminated || row.State == model.Deleting {
		return nil, goneError(row)
	}
	configs := &configCache{}
	cfg, err := e.configAt(e.checkout.Dir, configs)()
	if err == nil && why == acting {
		err = cmp.Or(cfg.Trusted(), e.checkNotRetiring(row))
	}
	if err != nil {
		return nil, err
	}
	own, err := e.ownerOf(ctx, row, configs)
	if err != nil {
		return nil, err
	}
	if row.State != model.Running || row.Gone(time.Now()) {
		if row, err = e.makeReady(ctx, own, ref, why); err != nil {
			return nil, err
		}
	}
	return &attached{Row: row, owner: own, cfg: cfg, box: remote.Box{
		Client:  own.client,
		ID:      ref.ID,
		Passive: why == looking,
		Recover: func(ctx context.Context, passive bool) error {
			why := why
			if passive {
				why = looking
			}
			_, err := e.makeReady(ctx, own, ref, why)
			return err
		},
	}}, nil
}

// makeReady asks how a sandbox stands, and gets it running if that is allowed.
func (e *Engine) makeReady(ctx context.Context, own owner, ref model.Ref, why purpose) (model.Row, error) {
	row, err := e.look(ctx, own, ref)
	if err == nil && row.State == model.Pending {
		row, err = e.awaitSettled(ctx, own, row, pendingLimit)
	}
	if err != nil {
		return row, err
	}
	if row.State != model.Paused || why == looking {
		return row, notRunningError(row)
	}
	e.notice("resuming %s", row.Name)
	resumed, err := e.resume(ctx, own, row)
	if err == nil && !resumed.FilesKept {
		err = ErrFilesLost
	}
	return resumed.Row, err
}

func (e *Engine) awaitSettled(ctx context.Context, own owner, row model.Row, limit time.Duration) (model.Row, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%s is still starting after %s", row.Name, model.ShortDuration(limit)))
	defer cancel()
	if row.State == model.Pending {
		e.step("waiting for %s to start", row.Name)
	}
	return e.await(ctx, own, row, func(row model.Row) bool { return row.State != model.Pending || row.Note.Observed.Broken })
}

func (e *Engine) awaitRunning(ctx context.Context, own owner, row model.Row, limit time.Duration) (model.Row, error) {
	row, err := e.awaitSettled(ctx, own, row, limit)
	if err != nil {
		return row, err
	}
	return row, notRunningError(row)
}

// notRunningError is nil for a running sandbox.
func notRunningError(row model.Row) error {
	switch {
	case row.Note.Observed.Unclaimed && row.State != model.Terminated:
		return fmt.Errorf("%w: %s may be left from an interrupted create, or be somebody else's. Check at the provider, "+
			"then run `sandbar destroy %s`, with --forget if it is not yours", providers.ErrForeign, row.Name, row.ID)
	case row.Note.Observed.Broken:
		return fmt.Errorf("%w: %s is broken (%s); destroy it", providers.ErrNotRunning, row.Name, row.Note.Observed.Detail)
	case row.State == model.Paused:
		return fmt.Errorf("%w: resume %s with `sandbar resume %s`", ErrPaused, row.Name, row.ID)
	case row.State != model.Running:
		return goneError(row)
	}
	return nil
}

func goneError(row model.Row) error {
	what := "was destroyed"
	switch deadline := row.Deadline(); {
	case row.Note.Final.Retired:
		return fmt.Errorf("%w: %s was preserved before its deadline; `sandbar create` offers to restore it", ErrGone, row.Name)
	case !deadline.IsZero() && !deadline.After(row.UpdatedAt.Add(time.Second)):
		what = "reached the end of its lifetime"
	case row.State == model.Deleting:
		what = "is being destroyed"
	}
	return fmt.Errorf("%w: %s %s; make another with `sandbar create`", ErrGone, row.Name, what)
}
