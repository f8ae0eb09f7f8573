package opencomputer

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// awakeFor is how long a sandbox is taken to be still running. It is under the
// shortest idle timeout that the adapter sets.
const awakeFor = 30 * time.Second

// sawAwake uses the wall clock, which goes on while this machine sleeps.
func (a *adapter) sawAwake(id string) { a.awake.Put(id, time.Now().Round(0)) }

// pausedFile tells this machine's other processes to look before they next use the
// sandbox. Without it, one that follows a job would undo a pause at once.
func (a *adapter) pausedFile(id string) string {
	return filepath.Join(a.pausedDir, model.HashText(id))
}

// checkAwake comes before every call that would wake a hibernated sandbox.
func (a *adapter) checkAwake(ctx context.Context, id string) error {
	if seen, ok := a.awake.Get(id); ok && time.Since(seen) < awakeFor {
		if _, err := os.Stat(a.pausedFile(id)); err != nil {
			return nil
		}
	}
	return a.checkRunning(ctx, id)
}

func (a *adapter) checkRunning(ctx context.Context, id string) error {
	info, err := a.Get(ctx, id)
	if err != nil {
		return err
	}
	return info.RequireRunning()
}

func (a *adapter) Pause(ctx context.Context, id string) error {
	if info, err := a.Get(ctx, id); err != nil || info.State == model.Paused {
		return err
	}
	if err := errors.Join(os.MkdirAll(a.pausedDir, 0o700), os.WriteFile(a.pausedFile(id), nil, 0o600)); err != nil {
		return err
	}
	_, err := wire.Fetch[wire.None](ctx, a.api, at(http.MethodPost, id, "/hibernate"))
	return err
}

func (a *adapter) Resume(ctx context.Context, id string, lifetime time.Duration) error {
	info, err := a.Get(ctx, id)
	if err == nil && info.State != model.Running {
		_, err = wire.Send[wire.None](ctx, a.api, at(http.MethodPost, id, "/wake"), idleFor(lifetime))
	}
	if err == nil {
		_ = os.Remove(a.pausedFile(id))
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
