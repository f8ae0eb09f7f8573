package boat

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"sandbar/providers"
	"sandbar/providers/wire"
)

type sandboxReply struct {
	Sandbox sandbox `json:"sandbox"`
}

// startRequest is the body of a create or a resume.
type startRequest struct {
	Name       string `json:"name,omitzero"`
	Type       string `json:"type,omitzero"`
	From       string `json:"from,omitzero"`
	TTLSeconds int    `json:"ttlSeconds,omitzero"`
	// NoEnv keeps the Boat account's own secrets and logins out of the sandbox.
	NoEnv bool `json:"noEnv"`
	// Monitoring, when false, stops Boat from keeping commands and their output.
	Monitoring *bool `json:"monitoring,omitzero"`
}

func seconds(d time.Duration) int { return int(math.Ceil(d.Seconds())) }

func pathOf(id string) string { return "/sandboxes/" + url.PathEscape(id) }

func (a *adapter) Create(ctx context.Context, spec providers.Spec) (info providers.Info, err error) {
	size, err := a.sizeFor(spec.Resources)
	if err != nil {
		return info, err
	}
	body := startRequest{
		Name: spec.OwnedName(a.account), Type: size, From: cmp.Or(spec.Snapshot, a.Snapshot),
		TTLSeconds: seconds(spec.Lifetime), NoEnv: true, Monitoring: new(false),
	}
	reply, err := wire.Send[sandboxReply](ctx, a.api, wire.Request{
		Method: http.MethodPost, Path: "/sandboxes", Header: http.Header{"Idempotency-Key": {"sandbar-" + spec.Token}},
	}, body)
	if err != nil {
		return info, missingAs(providers.ErrRefused, err)
	}
	if reply.Sandbox.ID == "" {
		return info, incomplete("sandbox")
	}
	info, owned := a.describe(reply.Sandbox)
	if !owned {
		// Remembered all the same, so that Destroy accepts it.
		info = providers.Info{ID: reply.Sandbox.ID}
		a.seen.Put(info.ID, info)
		return info, providers.Errorf(providers.ErrRefused, "Boat did not keep the name that marks the sandbox as this account's")
	}
	return info, nil
}

func (a *adapter) Get(ctx context.Context, id string) (providers.Info, error) {
	if !strings.HasPrefix(id, "bx_") {
		return providers.Info{}, providers.Errorf(providers.ErrNotFound, "%q is not the id of a Boat sandbox", id)
	}
	reply, err := wire.Fetch[sandboxReply](ctx, a.api, wire.Request{Path: pathOf(id)})
	switch {
	case err != nil:
		return providers.Info{}, err
	case reply.Sandbox.ID != id:
		return providers.Info{}, incomplete("sandbox")
	case reply.Sandbox.State == cancelled:
		return providers.Info{}, providers.Errorf(providers.ErrNotFound, "Boat cancelled it: %s", a.api.Scrub(reply.Sandbox.Error))
	}
	info, owned := a.describe(reply.Sandbox)
	if !owned {
		return info, providers.ErrForeign
	}
	return info, nil
}

func (a *adapter) List(ctx context.Context) ([]providers.Info, error) {
	type page struct {
		Sandboxes []sandbox `json:"sandboxes"`
		PageInfo  struct {
			NextCursor string `json:"nextCursor"`
		} `json:"pageInfo"`
	}
	query := url.Values{"limit": {"200"}}
	return providers.ListPages(func(cursor string) (listed []providers.Info, next string, err error) {
		if cursor != "" {
			query.Set("cursor", cursor)
		}
		reply, err := wire.Fetch[page](ctx, a.api, wire.Request{Path: "/sandboxes", Query: query})
		if err != nil {
			return nil, "", missingAs(providers.ErrRefused, err)
		}
		if reply.Sandboxes == nil {
			return nil, "", incomplete("list of sandboxes")
		}
		for _, s := range reply.Sandboxes {
			if info, owned := a.describe(s); owned && s.State != cancelled {
				listed = append(listed, info)
			}
		}
		return listed, reply.PageInfo.NextCursor, nil
	})
}

// owned checks, with a lookup only the first time, that a sandbox is the account's.
func (a *adapter) owned(ctx context.Context, id string) error {
	if _, ok := a.seen.Get(id); ok {
		return nil
	}
	_, err := a.Get(ctx, id)
	return err
}

// running is owned for calls that need the machine. It looks again when the
// sandbox may have stopped, so that such a call cannot be what wakes it.
func (a *adapter) running(ctx context.Context, id string) error {
	info, _ := a.seen.Get(id)
	if info.RequireRunning() == nil && (info.ExpiresAt.IsZero() || time.Now().Before(info.ExpiresAt)) {
		return nil
	}
	info, err := a.Get(ctx, id)
	return cmp.Or(err, info.RequireRunning())
}

// explain finds out whether a refusal means that the sandbox is gone or stopped.
func (a *adapter) explain(ctx context.Context, id string, err error) error {
	if errors.Is(err, providers.ErrRefused) || errors.Is(err, providers.ErrNotFound) {
		return providers.Explain(ctx, a, id, missingAs(providers.ErrRefused, err))
	}
	return err
}

// change makes a call after which the sandbox's state is no longer known.
func change[Body any](ctx context.Context, a *adapter, id string, req wire.Request, body Body) error {
	if err := a.owned(ctx, id); err != nil {
		return err
	}
	a.seen.Put(id, providers.Info{})
	_, err := wire.Send[wire.None](ctx, a.api, req, body)
	return err
}

func (a *adapter) Destroy(ctx context.Context, id string) error {
	if err := a.owned(ctx, id); err != nil {
		return err
	}
	a.seen.Put(id, providers.Info{})
	_, err := wire.Fetch[wire.None](ctx, a.api, wire.Request{
		Method: http.MethodDelete, Path: pathOf(id), Header: http.Header{"X-Ascii-Confirm-Delete": {id}},
	})
	return err
}

func (a *adapter) Pause(ctx context.Context, id string) error {
	return change(ctx, a, id, wire.Request{Method: http.MethodPost, Path: pathOf(id) + "/stop"}, struct{}{})
}

func (a *adapter) Resume(ctx context.Context, id string, lifetime time.Duration) error {
	return change(ctx, a, id, wire.Request{Method: http.MethodPost, Path: pathOf(id) + "/resume"},
		startRequest{TTLSeconds: seconds(lifetime), NoEnv: true})
}

func (a *adapter) Extend(ctx context.Context, id string, until time.Time) error {
	return change(ctx, a, id, wire.Request{Method: http.MethodPatch, Path: pathOf(id)}, struct {
		TTLSeconds int `json:"ttlSeconds"`
	}{max(1, seconds(time.Until(until)))})
}
