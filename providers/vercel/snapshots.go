package vercel

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

type snapshotReply struct {
	Snapshot struct {
		ID        string `json:"id"`
		Status    string `json:"status"`
		SessionID string `json:"sourceSessionId"`
	} `json:"snapshot"`
}

// SaveSnapshot ends the sandbox. Vercel's snapshots have no names.
func (a *adapter) SaveSnapshot(ctx context.Context, id, _ string) (string, error) {
	found, err := a.running(ctx, id)
	if err != nil {
		return "", err
	}
	if found.Sandbox.Persistent {
		// Otherwise the snapshot would pass for a pause, and go with the sandbox.
		if _, err := a.update(ctx, id, update{Persistent: new(false)}); err != nil {
			return "", err
		}
	}
	return a.snapshot(ctx, found.Sandbox)
}

func (a *adapter) snapshot(ctx context.Context, s sandbox) (string, error) {
	a.sessions.Forget(s.Name)
	reply, err := wire.Send[snapshotReply](ctx, a.api, a.inSession(s.SessionID, "/snapshot"), struct {
		// Zero is never.
		Expiration int `json:"expiration"`
	}{})
	switch {
	case err != nil:
		return "", err
	case reply.Snapshot.ID == "":
		return "", wire.Malformed("the snapshot's id")
	case reply.Snapshot.Status == "failed":
		return "", providers.Errorf(providers.ErrRefused, "the snapshot failed")
	}
	return reply.Snapshot.ID, nil
}

func (a *adapter) aboutSnapshot(ctx context.Context, method, id string) (snapshotReply, error) {
	reply, err := wire.Fetch[snapshotReply](ctx, a.api, a.request(method, "/snapshots/"+url.PathEscape(id)))
	if errors.Is(err, errMissing) {
		return snapshotReply{}, nil
	}
	return reply, err
}

func (a *adapter) DeleteSnapshot(ctx context.Context, snapshotID string) error {
	found, err := a.aboutSnapshot(ctx, http.MethodGet, snapshotID)
	if err == nil && found.Snapshot.ID != "" && found.Snapshot.Status != "deleted" {
		_, err = a.aboutSnapshot(ctx, http.MethodDelete, snapshotID)
	}
	return err
}

// Pause takes a snapshot where a stop might do: a session that began without
// persistence may not save its files when it stops.
func (a *adapter) Pause(ctx context.Context, id string) error {
	found, info, err := a.get(ctx, id)
	if err != nil || info.State == model.Paused {
		return err
	}
	if err := info.Usable(); err != nil {
		return err
	}
	updated, err := a.update(ctx, id, update{Persistent: new(true)})
	if err != nil {
		return err
	}
	if !updated.Sandbox.Persistent {
		return providers.Errorf(providers.ErrRefused, "Vercel would not keep this sandbox once stopped")
	}
	snapshotID, err := a.snapshot(ctx, found.Sandbox)
	if errors.Is(err, providers.ErrRefused) || errors.Is(err, providers.ErrQuota) {
		// It runs on, and must still end at its deadline.
		_, _ = a.update(ctx, id, update{Persistent: new(found.Sandbox.Persistent)})
	}
	if found.Sandbox.SnapshotID = snapshotID; err == nil {
		_ = a.noteStored(found.Sandbox)
		_, err = a.update(ctx, id, update{SnapshotID: snapshotID})
	}
	return err
}

// Resume returns once the sandbox runs, because only then can its stored files go.
func (a *adapter) Resume(ctx context.Context, id string, lifetime time.Duration) error {
	paused, info, err := a.get(ctx, id)
	if err != nil || info.State != model.Paused {
		return cmp.Or(err, info.Usable())
	}
	if _, err := a.update(ctx, id, update{Timeout: lifetime.Milliseconds()}); err != nil {
		return err
	}
	req := a.byName(http.MethodGet, id)
	req.Query.Set("resume", "true")
	if _, err := wire.Fetch[wire.None](ctx, a.api, req); err != nil {
		return err
	}
	resumed, err := a.running(ctx, id)
	for errors.Is(err, providers.ErrBusy) || errors.Is(err, providers.ErrRateLimited) || errors.Is(err, providers.ErrUnavailable) {
		if err = providers.Sleep(ctx, time.Second); err == nil {
			resumed, err = a.running(ctx, id)
		}
	}
	if err != nil {
		return err
	}
	// A snapshot that cannot be deleted now stays noted, and goes with the sandbox.
	_ = a.deleteStored(ctx, paused.Sandbox, true)
	if _, err := a.update(ctx, id, update{Persistent: new(false)}); err != nil {
		// A repeat would find it running and say nothing, so this is no passing failure.
		return providers.Errorf(providers.ErrRefused, "it is running, but will pause at its deadline instead of ending: %s", model.Printable(err.Error()))
	}
	return a.showDeadline(ctx, resumed.Sandbox, resumed.deadline())
}
