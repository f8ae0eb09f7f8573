package opencomputer

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

type checkpoint struct {
	ID     string `json:"id"`
	Status string `json:"status"`
}

// splitSnapshotID reads an id that names the sandbox too, since deleting a
// checkpoint goes through the sandbox that it was saved from.
func splitSnapshotID(snapshotID string) (sandboxID, checkpointID string) {
	if sandboxID, checkpointID, ok := strings.Cut(snapshotID, ":"); ok {
		return sandboxID, checkpointID
	}
	return "", snapshotID
}

// SaveSnapshot saves the disk alone, so that no server or job starts with a copy.
func (a *adapter) SaveSnapshot(ctx context.Context, id, name string) (string, error) {
	if err := a.checkRunning(ctx, id); err != nil {
		return "", err
	}
	saved, err := wire.Send[checkpoint](ctx, a.api, at(http.MethodPost, id, "/checkpoints"), struct {
		Name string `json:"name"`
		Kind string `json:"kind"`
	}{name + "-" + model.RandomHex(6), "disk_only"})
	if err != nil {
		return "", a.explain(ctx, id, err)
	}
	if saved.ID == "" {
		return "", wire.Malformed("the checkpoint")
	}
	snapshotID := id + ":" + saved.ID
	if err := a.awaitCheckpoint(ctx, id, saved); err != nil {
		// Nobody will learn its id, so it would be stored unseen.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tagLimit)
		defer cancel()
		return "", errors.Join(err, a.DeleteSnapshot(ctx, snapshotID))
	}
	return snapshotID, nil
}

func (a *adapter) awaitCheckpoint(ctx context.Context, id string, saved checkpoint) error {
	for wait := 100 * time.Millisecond; saved.Status != "ready"; wait = min(2*wait, 2*time.Second) {
		if saved.Status == "failed" {
			return providers.Errorf(providers.ErrRefused, "OpenComputer could not save the checkpoint")
		}
		if err := providers.Sleep(ctx, wait); err != nil {
			return err
		}
		all, err := wire.Fetch[[]checkpoint](ctx, a.api, at(http.MethodGet, id, "/checkpoints"))
		if err != nil && !errors.Is(err, providers.ErrUnavailable) && !errors.Is(err, providers.ErrRateLimited) {
			return err
		}
		if i := slices.IndexFunc(all, func(c checkpoint) bool { return c.ID == saved.ID }); i >= 0 {
			saved = all[i]
		}
	}
	return nil
}

func (a *adapter) DeleteSnapshot(ctx context.Context, snapshotID string) error {
	sandboxID, checkpointID := splitSnapshotID(snapshotID)
	if sandboxID == "" {
		return providers.Errorf(providers.ErrRefused, "%q is not a snapshot that sandbar saved", snapshotID)
	}
	_, err := wire.Fetch[wire.None](ctx, a.api, at(http.MethodDelete, sandboxID, "/checkpoints/"+url.PathEscape(checkpointID)))
	if errors.Is(err, errMissing) {
		return nil
	}
	return err
}
