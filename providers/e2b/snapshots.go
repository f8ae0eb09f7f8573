package e2b

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"sandbar/providers/wire"
)

func (a *adapter) SaveSnapshot(ctx context.Context, id, name string) (snapshotID string, err error) {
	type saved struct {
		ID string `json:"snapshotID"`
	}
	err = a.known.Use(ctx, a, id, func(handle) error {
		reply, err := wire.Send[saved](ctx, a.control, post("/sandboxes/"+id+"/snapshots"), struct {
			Name string `json:"name"`
		}{name})
		if snapshotID = reply.ID; err == nil && snapshotID == "" {
			return wire.Malformed("the snapshot's id")
		}
		return err
	})
	return snapshotID, err
}

func (a *adapter) DeleteSnapshot(ctx context.Context, snapshotID string) error {
	_, err := wire.Fetch[wire.None](ctx, a.control, wire.Request{Method: http.MethodDelete, Path: "/templates/" + url.PathEscape(snapshotID)})
	if errors.Is(err, errNoTemplate) {
		return nil
	}
	return err
}
