package boat

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"sandbar/providers"
	"sandbar/providers/wire"
)

// Boat documents both paths, and not whether they share one store.
var snapshotStores = []string{"/saved-snapshots", "/named-snapshots"}

type snapshotReply struct {
	Snapshot struct {
		Status string `json:"status"`
		Error  string `json:"error"`
	} `json:"snapshot"`
}

func (a *adapter) SaveSnapshot(ctx context.Context, id, name string) (string, error) {
	err := a.owned(ctx, id)
	if err != nil {
		return "", err
	}
	for _, store := range snapshotStores {
		_, err = wire.Send[wire.None](ctx, a.api, wire.Request{Method: http.MethodPost, Path: store}, struct {
			SandboxID string `json:"sandboxId"`
			Name      string `json:"name"`
		}{id, name})
		if err == nil {
			return name, a.awaitSnapshot(ctx, store+"/"+url.PathEscape(name))
		}
		if !errors.Is(err, providers.ErrNotFound) {
			break
		}
	}
	return "", a.explain(ctx, id, err)
}

func (a *adapter) awaitSnapshot(ctx context.Context, path string) error {
	for wait := 100 * time.Millisecond; ; wait = min(2*wait, 2*time.Second) {
		if err := providers.Sleep(ctx, wait); err != nil {
			return err
		}
		reply, err := wire.Fetch[snapshotReply](ctx, a.api, wire.Request{Path: path})
		switch {
		case errors.Is(err, providers.ErrUnavailable), errors.Is(err, providers.ErrRateLimited), errors.Is(err, providers.ErrBusy):
			// The save goes on, whatever became of one poll.
		case err != nil:
			return missingAs(providers.ErrRefused, err)
		case reply.Snapshot.Status == "ready":
			return nil
		case reply.Snapshot.Status == "failed":
			return providers.Errorf(providers.ErrRefused, "Boat could not save the snapshot: %s", a.api.Scrub(reply.Snapshot.Error))
		}
	}
}

func (a *adapter) DeleteSnapshot(ctx context.Context, name string) error {
	for _, store := range snapshotStores {
		_, err := wire.Fetch[wire.None](ctx, a.api, wire.Request{Method: http.MethodDelete, Path: store + "/" + url.PathEscape(name)})
		if !errors.Is(err, providers.ErrNotFound) {
			return err
		}
	}
	return nil
}
