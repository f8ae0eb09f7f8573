package vercel

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const memoryPerCPU = 2048

type createRequest struct {
	ProjectID string `json:"projectId"`
	Name      string `json:"name"`
	Timeout   int64  `json:"timeout"`
	// Left out, it is true, and every stop stores a billed snapshot.
	Persistent bool               `json:"persistent"`
	Tags       providers.LabelSet `json:"tags"`
	// Ports stays empty, since a port is public from the moment it is listed.
	Ports     []int `json:"ports"`
	Resources struct {
		VCPUs int `json:"vcpus"`
	} `json:"resources"`
	Runtime string `json:"runtime,omitzero"`
	Source  struct {
		Type       string `json:"type"`
		SnapshotID string `json:"snapshotId"`
	} `json:"source,omitzero"`
}

func (a *adapter) Create(ctx context.Context, spec providers.Spec) (providers.Info, error) {
	request := createRequest{
		ProjectID: a.ProjectID,
		Name:      spec.Workload.NamePrefix() + spec.Token,
		Timeout:   spec.Lifetime.Milliseconds(),
		Tags:      spec.LabelSet(a.account, maxTags),
	}
	wanted := max(spec.Resources.CPUCores, float64(spec.Resources.MemoryMiB)/memoryPerCPU)
	request.Resources.VCPUs = cmp.Or(int(math.Ceil(wanted)), a.VCPUs)
	if request.Source.SnapshotID = cmp.Or(spec.Snapshot, a.Snapshot); request.Source.SnapshotID != "" {
		request.Source.Type = "snapshot"
	} else {
		request.Runtime = a.Runtime
	}
	made, err := wire.Send[details](ctx, a.api, a.request(http.MethodPost, ""), request)
	if err == nil && made.Sandbox.Name != request.Name {
		err = wire.Malformed("the sandbox's name")
	}
	if errors.Is(err, providers.ErrUnavailable) {
		// The list may lag behind a create, but a name can be looked up at once.
		if info, lookupErr := a.Get(ctx, request.Name); lookupErr == nil {
			return info, nil
		}
	}
	if err != nil {
		return providers.Info{}, err
	}
	made.Sandbox.Tags = request.Tags
	info, _ := a.describe(made)
	return info, nil
}

func (a *adapter) Get(ctx context.Context, id string) (providers.Info, error) {
	_, info, err := a.get(ctx, id)
	if info.State == model.Terminated || errors.Is(err, providers.ErrNotFound) {
		ended := info
		ended.ID = id
		if remains, found, err := a.remains(ctx, ended); found || err != nil {
			return remains, err
		}
	}
	return info, err
}

func (a *adapter) get(ctx context.Context, id string) (details, providers.Info, error) {
	if err := providers.CheckID(id); err != nil {
		return details{}, providers.Info{}, err
	}
	req := a.byName(http.MethodGet, id)
	req.Query.Set("resume", "false")
	found, err := wire.Fetch[details](ctx, a.api, req)
	if err == nil && found.Sandbox.Name != id {
		err = wire.Malformed("the sandbox's name")
	}
	if err != nil {
		return details{}, providers.Info{}, err
	}
	info, owned := a.describe(found)
	if !owned {
		return details{}, providers.Info{}, providers.ErrForeign
	}
	return found, info, nil
}

func (a *adapter) running(ctx context.Context, id string) (details, error) {
	found, info, err := a.get(ctx, id)
	return found, cmp.Or(err, info.Usable())
}

func (a *adapter) List(ctx context.Context) ([]providers.Info, error) {
	req := a.request(http.MethodGet, "")
	req.Query.Set("project", a.ProjectID)
	req.Query.Set("tags", providers.AccountLabel+":"+a.account)
	req.Query.Set("limit", "50")
	listed, err := providers.ListPages(func(cursor string) (page []providers.Info, next string, err error) {
		if cursor != "" {
			req.Query.Set("cursor", cursor)
		}
		reply, err := wire.Fetch[struct {
			Sandboxes  []sandbox `json:"sandboxes"`
			Pagination struct {
				Next string `json:"next"`
			} `json:"pagination"`
		}](ctx, a.api, req)
		if err == nil && reply.Sandboxes == nil {
			err = wire.Malformed("the list")
		}
		for _, s := range reply.Sandboxes {
			if info, owned := a.describe(details{Sandbox: s}); owned {
				page = append(page, info)
			}
		}
		return page, reply.Pagination.Next, err
	})
	if err != nil {
		return nil, err
	}
	return a.withRemains(ctx, listed)
}

func (a *adapter) Destroy(ctx context.Context, id string) error {
	found, info, err := a.get(ctx, id)
	if err != nil && !errors.Is(err, providers.ErrNotFound) {
		return err
	}
	// The files go first: once the sandbox is gone, only this machine would know of them.
	found.Sandbox.Name = id
	if err := cmp.Or(a.deleteStored(ctx, found.Sandbox, info.State == model.Paused), err); err != nil {
		return err
	}
	a.sessions.Forget(id)
	_, err = wire.Fetch[wire.None](ctx, a.api, a.byName(http.MethodDelete, id))
	return err
}

// Extend asks only for what is missing, since each request adds to the timeout.
func (a *adapter) Extend(ctx context.Context, id string, until time.Time) error {
	found, err := a.running(ctx, id)
	if err != nil {
		return err
	}
	if missing := until.Sub(found.deadline()); missing >= time.Second {
		if _, err := wire.Send[wire.None](ctx, a.api, a.inSession(found.Sandbox.SessionID, "/extend-timeout"), struct {
			Duration int64 `json:"duration"`
		}{missing.Milliseconds()}); err != nil {
			return err
		}
	}
	return a.showDeadline(ctx, found.Sandbox, until)
}

// showDeadline tells Gitterm, for which the deadline is creation plus timeout. A
// total above the plan's limit is refused, which does not affect the session.
func (a *adapter) showDeadline(ctx context.Context, s sandbox, until time.Time) error {
	_, err := a.update(ctx, s.Name, update{Timeout: until.Sub(s.CreatedAt.time()).Milliseconds()})
	if errors.Is(err, providers.ErrRefused) {
		return nil
	}
	return err
}

// Port makes the port public.
func (a *adapter) Port(ctx context.Context, id string, port int, wanted providers.Visibility) (providers.Endpoint, error) {
	a.exposing.Lock()
	defer a.exposing.Unlock()
	found, err := a.running(ctx, id)
	if err == nil && found.address(port) == "" {
		if wanted != providers.Public {
			return providers.Endpoint{}, providers.Errorf(providers.ErrRefused, "Vercel has no private previews")
		}
		ports := []int{port}
		for _, route := range found.Routes {
			ports = append(ports, route.Port)
		}
		found, err = a.update(ctx, id, update{Ports: ports})
	}
	if err != nil {
		return providers.Endpoint{}, err
	}
	if found.address(port) == "" {
		// An update may leave its routes out; the next lookup has them.
		return providers.Endpoint{}, wire.Malformed("the port's address")
	}
	origin, err := wire.ParseOrigin(found.address(port))
	if err != nil {
		return providers.Endpoint{}, err
	}
	return providers.Endpoint{URL: origin, BrowserURL: origin.String(), Public: true}, nil
}

func (d details) address(port int) string {
	for _, route := range d.Routes {
		if route.Port == port {
			return route.URL
		}
	}
	return ""
}
