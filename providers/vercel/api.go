package vercel

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// List prices in dollars an hour. Vercel bills a CPU only while it is busy, so
// the estimate is an upper bound.
const (
	pricePerCPU = 0.128
	pricePerGB  = 0.0212
)

// errMissing is a session, file or snapshot that is not there.
var errMissing = fmt.Errorf("%w: not found", providers.ErrRefused)

func classify(resp *http.Response, body []byte, failure *providers.Error) {
	var reply struct {
		Error struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	if json.Unmarshal(body, &reply) != nil || reply.Error.Code == "" {
		return
	}
	failure.Message = cmp.Or(reply.Error.Message, reply.Error.Code)
	says := func(word string) bool { return strings.Contains(strings.ToLower(failure.Message), word) }
	_, route, _ := strings.Cut(resp.Request.URL.Path, "/v2/sandboxes/")
	switch code := reply.Error.Code; {
	case code == "sandbox_stopped" || code == "sandbox_stopping" || code == "sandbox_snapshotting":
		// Nothing was done. A lookup tells whether there is a newer session.
		failure.Kind = providers.ErrBusy
	case code != "not_found" || route == "":
	case !says("sandbox") && (says("endpoint") || says("project") || says("team")) && !strings.HasSuffix(route, "/fs/read"):
		// A wrong address or account gives the same code as a missing sandbox.
	case strings.Contains(route, "/"):
		failure.Kind = errMissing
	default:
		failure.Kind = providers.ErrNotFound
	}
}

func (a *adapter) request(method, route string) wire.Request {
	return wire.Request{Method: method, Path: "/v2/sandboxes" + route, Query: url.Values{"teamId": {a.TeamID}}}
}

func (a *adapter) byName(method, name string) wire.Request {
	req := a.request(method, "/"+name)
	req.Query.Set("projectId", a.ProjectID)
	return req
}

func (a *adapter) inSession(session, route string) wire.Request {
	return a.request(http.MethodPost, "/sessions/"+url.PathEscape(session)+route)
}

// millis is a time or a duration in milliseconds.
type millis float64

func (m millis) time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m))
}

type sandbox struct {
	Name       string             `json:"name"`
	Status     string             `json:"status"`
	Persistent bool               `json:"persistent"`
	SessionID  string             `json:"currentSessionId"`
	SnapshotID string             `json:"currentSnapshotId"`
	Tags       providers.LabelSet `json:"tags"`
	VCPUs      float64            `json:"vcpus"`
	Memory     float64            `json:"memory"`
	CreatedAt  millis             `json:"createdAt"`
	Timeout    millis             `json:"timeout"`
	ExpiresAt  millis             `json:"expiresAt"`
}

// details is the reply about one sandbox.
type details struct {
	Sandbox sandbox `json:"sandbox"`
	Session struct {
		StartedAt millis `json:"startedAt"`
		Timeout   millis `json:"timeout"`
	} `json:"session"`
	Routes []struct {
		URL  string `json:"url"`
		Port int    `json:"port"`
	} `json:"routes"`
}

func (d details) deadline() time.Time {
	switch {
	case d.Session.StartedAt != 0:
		return (d.Session.StartedAt + d.Session.Timeout).time()
	case d.Sandbox.ExpiresAt == 0 && d.Sandbox.Timeout != 0:
		return (d.Sandbox.CreatedAt + d.Sandbox.Timeout).time()
	}
	return d.Sandbox.ExpiresAt.time()
}

// describe also remembers the session or the snapshot of a sandbox that is the account's.
func (a *adapter) describe(d details) (info providers.Info, owned bool) {
	s := d.Sandbox
	info = providers.Info{
		ID:        s.Name,
		State:     model.Pending,
		CreatedAt: s.CreatedAt.time(),
		ExpiresAt: d.deadline(),
		Resources: providers.Resources{CPUCores: s.VCPUs, MemoryMiB: int(s.Memory)},
		HourlyUSD: s.VCPUs*pricePerCPU + s.Memory/1024*pricePerGB,
	}
	switch s.Status {
	case "running":
		info.State = model.Running
	case "stopping", "stopped", "failed", "aborted":
		// Only a persistent sandbox has files left, which are billed as storage.
		if info.State = model.Terminated; s.Persistent {
			info.State, info.ExpiresAt = model.Paused, time.Time{}
		}
	default:
		info.Detail = a.api.Scrub(s.Status)
	}
	if owned = s.Tags.Describe(a.account, &info); owned {
		a.sessions.Note(info, s.SessionID)
		if info.State == model.Paused {
			_ = a.noteStored(s)
		}
	}
	return info, owned
}

// update is a change to a sandbox's settings.
type update struct {
	Persistent *bool  `json:"persistent,omitzero"`
	Timeout    int64  `json:"timeout,omitzero"`
	Ports      []int  `json:"ports,omitzero"`
	SnapshotID string `json:"currentSnapshotId,omitzero"`
}

func (a *adapter) update(ctx context.Context, name string, change update) (details, error) {
	updated, err := wire.Send[details](ctx, a.api, a.byName(http.MethodPatch, name), change)
	if err == nil && updated.Sandbox.Name != name {
		err = wire.Malformed("the sandbox's name")
	}
	return updated, err
}
