package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

// current finds a sandbox's account and asks how the sandbox stands.
func (e *Engine) current(ctx context.Context, ref model.Ref) (owner, model.Row, error) {
	row, err := e.Row(ref)
	if err != nil {
		return owner{}, row, err
	}
	own, err := e.ownerOf(ctx, row, &configCache{})
	if err == nil {
		row, err = e.look(ctx, own, ref)
	}
	if err == nil && (row.State == model.Terminated || row.State == model.Deleting) {
		err = goneError(row)
	}
	own.sure = true
	return own, row, err
}

// Pause stops a sandbox's billing for time. A direct sandbox is paused only where
// its files survive; a managed one also where Gitterm would discard them.
func (e *Engine) Pause(ctx context.Context, ref model.Ref) (model.Row, error) {
	own, row, err := e.current(ctx, ref)
	switch {
	case err != nil || row.State == model.Paused:
		return row, err
	case own.caps.Pause == providers.PauseLosesFiles && own.Mode == model.Direct:
		return row, fmt.Errorf("pausing is %w: %s would discard the sandbox's files. Destroy it instead", providers.ErrUnsupported, own.Definition.Title)
	}
	e.step("pausing %s", row.Name)
	if err := own.client.Pause(ctx, ref.ID); err != nil {
		return row, fmt.Errorf("pause %s: %w", row.Name, err)
	}
	e.stops.signal(ref)
	if !own.caps.Pause.KeepsFiles() {
		e.notice("%s discards a paused sandbox's files; sync again after resuming", row.Provider)
	}
	return e.awaitState(ctx, own, row, model.Paused)
}

// Resumed is a sandbox that is running again.
type Resumed struct {
	model.Row
	FilesKept bool
}

// Resume starts a paused sandbox, and so its billing.
func (e *Engine) Resume(ctx context.Context, ref model.Ref) (Resumed, error) {
	own, row, err := e.current(ctx, ref)
	if err == nil && row.State == model.Pending {
		row, err = e.awaitSettled(ctx, own, row, pendingLimit)
	}
	if err != nil {
		return Resumed{}, err
	}
	if row.State != model.Paused {
		return Resumed{Row: row, FilesKept: true}, notRunningError(row)
	}
	return e.resume(ctx, own, row)
}

func (e *Engine) resume(ctx context.Context, own owner, row model.Row) (Resumed, error) {
	// The sandbox gets the time that it had left, or a fresh lifetime if that is little.
	lifetime, buffer := time.Until(row.Deadline()).Round(time.Second), row.FinalBuffer()
	if fresh := model.Minutes(own.limits.DefaultLifetimeMinutes); lifetime-buffer < min(fresh, 5*time.Minute) {
		lifetime = max(fresh, min(2*buffer, own.longestLifetime()))
	}
	e.step("resuming %s", row.Name)
	if err := e.agentResumed(row); err != nil {
		return Resumed{}, err
	}
	if err := own.client.Resume(ctx, row.ID, lifetime); err != nil {
		return Resumed{}, fmt.Errorf("resume %s: %w", row.Name, err)
	}
	if !row.Deadline().IsZero() {
		if err := e.setDeadline(row.Ref, time.Now().Add(lifetime)); err != nil {
			return Resumed{}, err
		}
	}
	filesKept := own.caps.Pause.KeepsFiles()
	_, err := e.update(row.Ref, func(record *model.Sandbox) error {
		if own.caps.Pause != providers.PauseKeepsAll {
			record.LoseRunningJobs()
		}
		if !filesKept {
			record.Snapshot = nil
		}
		return nil
	})
	if err == nil && !filesKept {
		err = e.setupRun(row.Ref).Remove()
	}
	if err == nil {
		row, err = e.awaitState(ctx, own, row, model.Running)
	}
	if err == nil {
		e.reviveServices(ctx, own, row)
	}
	return Resumed{Row: row, FilesKept: filesKept}, err
}

func (e *Engine) awaitState(ctx context.Context, own owner, row model.Row, want model.State) (model.Row, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, 3*pendingLimit, fmt.Errorf("%s is still not %s after %s", row.Name, want, 3*pendingLimit))
	defer cancel()
	row, err := e.await(ctx, own, row, func(row model.Row) bool {
		return row.State == want || row.State == model.Terminated || row.State == model.Deleting || row.Note.Observed.Broken
	})
	if err == nil && row.State != want {
		err = notRunningError(row)
	}
	return row, err
}

// Extend adds to the time that a sandbox has left, which may not come to more
// than the longest lifetime. Zero adds the default lifetime, or what fits.
func (e *Engine) Extend(ctx context.Context, ref model.Ref, more time.Duration) (model.Row, error) {
	own, row, err := e.current(ctx, ref)
	if err != nil {
		return row, err
	}
	switch {
	case more < 0:
		return row, fmt.Errorf("cannot extend by %s: the time must be positive", more)
	case row.Deadline().IsZero():
		return row, fmt.Errorf("%s has no lifetime to extend: it runs until it is destroyed", row.Name)
	case row.State != model.Running:
		return row, notRunningError(row)
	}
	left := max(0, time.Until(row.Deadline()))
	if more == 0 {
		longest := model.Minutes(own.limits.MaxLifetimeMinutes)
		more = min(model.Minutes(own.limits.DefaultLifetimeMinutes), min(longest, cmp.Or(own.caps.MaxLifetime, longest))-left)
		if more < time.Minute {
			return row, fmt.Errorf("%s already has the longest lifetime that limits.maxLifetimeMinutes and its provider allow", row.Name)
		}
	}
	if err := own.checkLifetime(left + more); err != nil {
		return row, fmt.Errorf("%s has %s, and %w", row.Name, row.TimeLeft(time.Now()), err)
	}
	until := time.Now().Add(left + more)
	if own.caps.Expiry.Bounded() {
		if err := own.client.Extend(ctx, ref.ID, until); err != nil {
			return row, fmt.Errorf("extend %s: %w", row.Name, err)
		}
	}
	if err := e.setDeadline(ref, until); err != nil {
		return row, err
	}
	if row, err = e.look(ctx, own, ref); err == nil && until.Sub(row.Deadline()) > time.Minute {
		e.notice("%s granted less than was asked: %s", own.Definition.Title, row.TimeLeft(time.Now()))
	}
	return row, err
}

func (e *Engine) setDeadline(ref model.Ref, deadline time.Time) error {
	return e.changeNote(ref, func(note *model.Note) { note.Deadline, note.Final.Paused = model.At(deadline), false })
}

// Usage asks the provider what a sandbox is consuming, without waking it.
func (e *Engine) Usage(ctx context.Context, ref model.Ref) (providers.Usage, error) {
	row, err := e.Row(ref)
	if err == nil {
		err = notRunningError(row)
	}
	if err != nil {
		return providers.Usage{}, err
	}
	own, err := e.ownerOf(ctx, row, &configCache{})
	if err != nil {
		return providers.Usage{}, err
	}
	return own.client.Usage(ctx, ref.ID)
}
