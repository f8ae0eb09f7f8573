package opencomputer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// awakeFor is how long a sandbox is taken to be still running. It is under the
// shortest idle timeout that the adapter sets.
const awakeFor = 30 * time.Second

// sawAwake uses the wall clock, which goes on while this machine sleeps.
func (a *adapter) sawAwake(id string) { a.awake.Put(id, time.Now().Round(0)) }

// pausing is held while a sandbox is put to sleep. The service calls it running
// until that is done, and a command sent then would wake it straight after. The
// file stays until the resume, and has this machine's processes look before any use.
func (a *adapter) pausing(id string, options ...flock.Option) *flock.Flock {
	return flock.New(filepath.Join(a.pausingDir, model.HashText(id)), options...)
}

// No lock reaches another machine, and a look may be out of date by the time that its
// command arrives. So a pause also leaves its time in the sandbox, where a passive
// command finds it, does nothing, and has the sandbox put back to sleep.
const (
	pauseNote = "/tmp/sandbar-paused"
	// noteHolds covers a pause and a wake. The vendor's own tools wake a sandbox
	// without removing the note.
	noteHolds      = 2 * time.Minute
	pauseComplaint = "the sandbox is being paused"
	dropPauseNote  = "[ ! -e " + pauseNote + " ] || rm -f " + pauseNote + "; "
	noteLimit      = 10 * time.Second
)

func heedPauseNote() string {
	return fmt.Sprintf(`if read -r at 2>/dev/null <%s && [ "$at" -gt %d ]; then printf '%s' >&2; exit 1; fi; `,
		pauseNote, time.Now().Add(-noteHolds).Unix(), pauseComplaint)
}

// note runs a line about the pause note. A sandbox that cannot is still paused and resumed.
func (a *adapter) note(ctx context.Context, id, line string) {
	_, _ = a.execute(ctx, id, line, providers.Command{Stdout: io.Discard, Stderr: io.Discard, Timeout: noteLimit})
}

func (a *adapter) hibernate(ctx context.Context, id string) error {
	a.awake.Forget(id)
	_, err := wire.Fetch[wire.None](ctx, a.api, at(http.MethodPost, id, "/hibernate"))
	return err
}

// sleepAgain goes on when ctx ends, since nobody else knows that the sandbox woke.
// The service refuses if the first pause has yet to end.
func (a *adapter) sleepAgain(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if err := a.hibernate(ctx, id); err != nil && !errors.Is(err, providers.ErrRefused) {
		return err
	}
	return providers.Errorf(providers.ErrNotRunning, "it is paused")
}

// checkAwake comes before every call that would wake a hibernated sandbox.
func (a *adapter) checkAwake(ctx context.Context, id string) error {
	if seen, ok := a.awake.Get(id); ok && time.Since(seen) < awakeFor {
		if _, err := os.Stat(a.pausing(id).Path()); err != nil {
			return nil
		}
	}
	return a.checkRunning(ctx, id)
}

func (a *adapter) checkRunning(ctx context.Context, id string) error {
	lock := a.pausing(id, flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if _ = lock.Close(); err == nil && !free {
		return providers.Errorf(providers.ErrBusy, pauseComplaint)
	}
	info, err := a.own(ctx, id)
	if err != nil {
		return err
	}
	return info.RequireRunning()
}

func (a *adapter) Pause(ctx context.Context, id string) error {
	lock := a.pausing(id)
	if err := os.MkdirAll(a.pausingDir, 0o700); err != nil {
		return err
	}
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if info, err := a.own(ctx, id); err != nil || info.State == model.Paused {
		return err
	}
	a.note(ctx, id, fmt.Sprintf("echo %d >%s; ", time.Now().Unix(), pauseNote))
	err := a.hibernate(ctx, id)
	if errors.Is(err, providers.ErrRefused) {
		// A follower may have found the note, and paused the sandbox first.
		if info, lookupErr := a.own(ctx, id); lookupErr != nil || info.State == model.Paused {
			return lookupErr
		}
		a.note(ctx, id, dropPauseNote)
	}
	return err
}

func (a *adapter) Resume(ctx context.Context, id string, lifetime time.Duration) error {
	info, err := a.own(ctx, id)
	if err == nil && info.State != model.Running {
		_, err = wire.Send[wire.None](ctx, a.api, at(http.MethodPost, id, "/wake"), idleFor(lifetime))
	}
	if err == nil {
		a.note(ctx, id, dropPauseNote)
		_ = os.Remove(a.pausing(id).Path())
	}
	return err
}

// explain looks the sandbox up after a call into it failed, since the service
// reports one that has stopped as missing, as refusing or as a fault of its own.
func (a *adapter) explain(ctx context.Context, id string, err error) error {
	if errors.Is(err, providers.ErrRefused) || errors.Is(err, providers.ErrUnavailable) {
		return providers.Explain(ctx, a, id, err)
	}
	return err
}
