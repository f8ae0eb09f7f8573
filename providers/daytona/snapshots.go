package daytona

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

// maxUnseen is how many looks at an idle sandbox may pass without its snapshot appearing.
const maxUnseen = 15

type snapshot struct {
	ID          string `json:"id"`
	State       string `json:"state"`
	ErrorReason string `json:"errorReason"`
}

func (a *adapter) snapshot(ctx context.Context, name string) (snapshot, error) {
	found, err := wire.Fetch[snapshot](ctx, a.api, wire.Request{Path: "/snapshots/" + url.PathEscape(name)})
	if err == nil && found.ID == "" {
		err = wire.Malformed("the snapshot's id")
	}
	return found, err
}

// SaveSnapshot returns the name as the id, as Gitterm does.
func (a *adapter) SaveSnapshot(ctx context.Context, id, name string) (string, error) {
	if _, err := a.running(ctx, id); err != nil {
		return "", err
	}
	if _, err := wire.Send[wire.None](ctx, a.api, at(http.MethodPost, id, "/snapshot"), struct {
		Name string `json:"name"`
	}{name}); err != nil {
		return "", err
	}
	return name, a.awaitSnapshot(ctx, id, name)
}

// awaitSnapshot waits out faults, since returning one would abandon a billed snapshot.
func (a *adapter) awaitSnapshot(ctx context.Context, id, name string) error {
	for wait, unseen := 50*time.Millisecond, 0; ; wait = min(2*wait, 2*time.Second) {
		info, err := a.Get(ctx, id)
		var saved snapshot
		if err == nil && (info.State != model.Pending || info.Broken) {
			saved, err = a.snapshot(ctx, name)
		}
		switch {
		case saved.State == "active":
			return nil
		case saved.State == "error" || saved.State == "build_failed" || info.Broken:
			return providers.Errorf(providers.ErrRefused, "the snapshot failed: %s", a.api.Scrub(cmp.Or(saved.ErrorReason, info.Detail)))
		case errors.Is(err, errNoSnapshot) && unseen < maxUnseen:
			unseen++
		case err != nil && !errors.Is(err, providers.ErrUnavailable) && !errors.Is(err, providers.ErrRateLimited):
			return err
		}
		if err := providers.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func (a *adapter) DeleteSnapshot(ctx context.Context, name string) error {
	found, err := a.snapshot(ctx, name)
	if err == nil && found.State != "removing" {
		_, err = wire.Fetch[wire.None](ctx, a.api, wire.Request{Method: http.MethodDelete, Path: "/snapshots/" + url.PathEscape(found.ID)})
	}
	if errors.Is(err, errNoSnapshot) {
		return nil
	}
	return err
}
