package managed

import (
	"context"
	"errors"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const (
	// idleCut is just under the silence after which the server drops a connection
	// and carries on with the work.
	idleCut      = 4 * time.Minute
	snapshotPoll = 5 * time.Second
	clockSkew    = time.Minute
)

type snapshot struct {
	ID        string     `json:"id"`
	Label     string     `json:"label"`
	CreatedAt model.Time `json:"createdAt"`
}

func (a *adapter) SaveSnapshot(ctx context.Context, id, name string) (string, error) {
	started := time.Now()
	saved, err := mutate[snapshot](ctx, a.api, "sandbox.saveSnapshot", struct {
		sandboxRef
		Label string `json:"label"`
	}{sandboxRef{id}, name})
	if err == nil && saved.ID == "" {
		err = wire.Malformed("the snapshot")
	}
	if errors.Is(err, providers.ErrUnavailable) {
		if found := a.findSnapshot(ctx, name, started); found != "" {
			return found, nil
		}
	}
	return saved.ID, a.explain(ctx, id, err, err)
}

// findSnapshot looks for the result of a save whose reply was lost.
func (a *adapter) findSnapshot(ctx context.Context, label string, started time.Time) string {
	stillSaving := time.Since(started) > idleCut
	for {
		snapshots, err := call[[]snapshot](ctx, a.api, wire.Request{Path: "/sandbox.snapshots"})
		for _, s := range snapshots {
			if s.Label == label && s.CreatedAt.After(started.Add(-clockSkew)) {
				return s.ID
			}
		}
		if err != nil || !stillSaving || providers.Sleep(ctx, snapshotPoll) != nil {
			return ""
		}
	}
}

func (a *adapter) DeleteSnapshot(ctx context.Context, snapshotID string) error {
	_, err := mutate[done](ctx, a.api, "sandbox.deleteSnapshot", struct {
		SnapshotID string `json:"snapshotId"`
	}{snapshotID})
	if errors.Is(err, errMissing) {
		return nil
	}
	return err
}
