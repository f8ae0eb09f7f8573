package daytona

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// List prices in dollars an hour.
const (
	pricePerCPU     = 0.0504
	pricePerGiB     = 0.0162
	pricePerDiskGiB = 0.000108
)

// tidyLimit bounds a clean-up that outlasts its caller's context.
const tidyLimit = 3 * time.Second

type sandbox struct {
	ID              string             `json:"id"`
	State           string             `json:"state"`
	ErrorReason     string             `json:"errorReason"`
	Labels          providers.LabelSet `json:"labels"`
	Public          bool               `json:"public"`
	CPU             float64            `json:"cpu"`
	Memory          float64            `json:"memory"`
	Disk            float64            `json:"disk"`
	CreatedAt       time.Time          `json:"createdAt"`
	AutoDestroyAt   time.Time          `json:"autoDestroyAt"`
	ToolboxProxyURL string             `json:"toolboxProxyUrl"`
}

// describe also remembers a sandbox that is the account's.
func (a *adapter) describe(s sandbox) (info providers.Info, owned bool) {
	info = providers.Info{
		ID:        s.ID,
		State:     model.Pending,
		CreatedAt: s.CreatedAt,
		ExpiresAt: s.AutoDestroyAt,
		Resources: providers.Resources{CPUCores: s.CPU, MemoryMiB: int(s.Memory * 1024)},
		HourlyUSD: s.CPU*pricePerCPU + s.Memory*pricePerGiB + s.Disk*pricePerDiskGiB,
	}
	switch s.State {
	case "started":
		info.State = model.Running
	case "stopping", "stopped", "pausing", "paused", "archiving", "archived":
		info.State = model.Paused
	case "destroying":
		info.State = model.Deleting
	case "destroyed":
		info.State = model.Terminated
	case "error", "build_failed":
		info.Broken, info.Detail = true, a.api.Scrub(cmp.Or(s.ErrorReason, s.State))
	default:
		info.Detail = a.api.Scrub(s.State)
	}
	if owned = s.Labels.Describe(a.account, &info); owned {
		a.toolboxes.Note(info, s.ToolboxProxyURL)
	}
	return info, owned
}

func minutes(d time.Duration) int { return max(1, int(math.Ceil(d.Minutes()))) }

type createRequest struct {
	Name       string             `json:"name"`
	Labels     providers.LabelSet `json:"labels"`
	Public     bool               `json:"public"`
	Target     string             `json:"target,omitzero"`
	TTLMinutes int                `json:"ttlMinutes"`
	// Daytona's default would stop a sandbox whose job is quiet for 15 minutes.
	AutoStopInterval int `json:"autoStopInterval"`
	// Zero deletes it once it stops, which backs up the deadline.
	AutoDeleteInterval int    `json:"autoDeleteInterval"`
	Snapshot           string `json:"snapshot,omitzero"`
	BuildInfo          struct {
		Dockerfile string `json:"dockerfileContent"`
	} `json:"buildInfo,omitzero"`
	size
}

func (a *adapter) Create(ctx context.Context, spec providers.Spec) (providers.Info, error) {
	request := createRequest{
		Name:             spec.Workload.NamePrefix() + spec.Token,
		Labels:           spec.LabelSet(a.account, 0),
		Public:           spec.PublicPreviews,
		Target:           a.Target,
		TTLMinutes:       minutes(spec.Lifetime),
		AutoStopInterval: minutes(spec.Lifetime),
		Snapshot:         cmp.Or(spec.Snapshot, a.Snapshot),
	}
	request.Labels[providers.ExpiresAtLabel] = providers.ExpiryLabel(time.Now().Add(spec.Lifetime))
	if request.Snapshot == "" {
		request.BuildInfo.Dockerfile = "FROM " + cmp.Or(a.Image, defaultImage) + "\nENTRYPOINT [\"sleep\", \"infinity\"]\n"
		request.size = size{
			CPU:    cmp.Or(int(math.Ceil(spec.Resources.CPUCores)), a.Resources.CPU, 1),
			Memory: cmp.Or((spec.Resources.MemoryMiB+1023)/1024, a.Resources.Memory, 1),
			Disk:   cmp.Or(a.Resources.Disk, 3),
		}
	}
	made, err := wire.Send[sandbox](ctx, a.api, wire.Request{Method: http.MethodPost, Path: "/sandbox"}, request)
	if errors.Is(err, providers.ErrUnavailable) {
		// The list may lag behind a create, but a name can be looked up at once.
		if found, lookupErr := wire.Fetch[sandbox](ctx, a.api, at(http.MethodGet, request.Name, "")); lookupErr == nil {
			made, err = found, nil
		}
	}
	if err != nil {
		return providers.Info{}, err
	}
	if info, owned := a.describe(made); owned && providers.CheckID(made.ID) == nil {
		return info, nil
	}
	return providers.Info{}, wire.Malformed("the sandbox's id or labels")
}

func at(method, id, route string) wire.Request {
	return wire.Request{Method: method, Path: "/sandbox/" + id + route}
}

// tell makes a call that has no body and whose reply does not matter.
func (a *adapter) tell(ctx context.Context, id, route string) error {
	_, err := wire.Fetch[wire.None](ctx, a.api, at(http.MethodPost, id, route))
	return err
}

func (a *adapter) Get(ctx context.Context, id string) (providers.Info, error) {
	_, info, err := a.get(ctx, id)
	return info, err
}

func (a *adapter) get(ctx context.Context, id string) (sandbox, providers.Info, error) {
	if err := providers.CheckID(id); err != nil {
		return sandbox{}, providers.Info{}, err
	}
	found, err := wire.Fetch[sandbox](ctx, a.api, at(http.MethodGet, id, ""))
	if err == nil && found.ID != id {
		err = wire.Malformed("the sandbox's id")
	}
	if err != nil {
		return sandbox{}, providers.Info{}, err
	}
	info, owned := a.describe(found)
	switch {
	case !owned:
		return sandbox{}, providers.Info{}, providers.ErrForeign
	case info.State == model.Terminated:
		return sandbox{}, providers.Info{}, providers.ErrNotFound
	}
	return found, info, nil
}

func (a *adapter) running(ctx context.Context, id string) (sandbox, error) {
	found, info, err := a.get(ctx, id)
	if err != nil {
		return found, err
	}
	return found, info.Usable()
}

func (a *adapter) List(ctx context.Context) ([]providers.Info, error) {
	labels, err := json.Marshal(providers.LabelSet{providers.AccountLabel: a.account})
	if err != nil {
		return nil, err
	}
	query := url.Values{"labels": {string(labels)}, "limit": {"200"}}
	return providers.ListPages(func(cursor string) (page []providers.Info, next string, err error) {
		if cursor != "" {
			query.Set("cursor", cursor)
		}
		reply, err := wire.Fetch[struct {
			Items      []sandbox `json:"items"`
			NextCursor string    `json:"nextCursor"`
		}](ctx, a.api, wire.Request{Path: "/sandbox", Query: query})
		if err == nil && reply.Items == nil {
			err = wire.Malformed("the list")
		}
		for _, s := range reply.Items {
			if info, owned := a.describe(s); owned {
				page = append(page, info)
			}
		}
		return page, reply.NextCursor, err
	})
}

func (a *adapter) Destroy(ctx context.Context, id string) error {
	info, err := a.Get(ctx, id)
	if err != nil || info.State == model.Deleting {
		return err
	}
	a.toolboxes.Forget(id)
	_, err = wire.Fetch[wire.None](ctx, a.api, at(http.MethodDelete, id, ""))
	return err
}

// Pause stops the sandbox, once stopping no longer deletes it. It then lifts the
// deadline, which Daytona would apply to the stored files too.
func (a *adapter) Pause(ctx context.Context, id string) error {
	info, err := a.Get(ctx, id)
	if err != nil {
		return err
	}
	if info.State != model.Paused {
		if err := info.Usable(); err != nil {
			return err
		}
		if err := a.tell(ctx, id, "/autodelete/-1"); err != nil {
			return err
		}
		a.toolboxes.Forget(id)
		if err := a.tell(ctx, id, "/stop"); err != nil {
			return err
		}
	}
	// An organisation's longest lifetime cannot be lifted, and stays in ExpiresAt.
	if err := a.tell(ctx, id, "/ttl/0"); !errors.Is(err, providers.ErrRefused) {
		return err
	}
	return nil
}

// Resume leaves deletion on stop switched off: turned on before the start has
// taken effect, it would delete the sandbox.
func (a *adapter) Resume(ctx context.Context, id string, lifetime time.Duration) error {
	found, info, err := a.get(ctx, id)
	if err != nil || info.State != model.Paused {
		return cmp.Or(err, info.Usable())
	}
	// The deadline comes first, so that the sandbox never runs without one.
	if err = a.setDeadline(ctx, found, time.Now().Add(lifetime)); err == nil {
		if err = a.tell(ctx, id, "/start"); err == nil {
			return nil
		}
	}
	// On a sandbox that stays stopped, the deadline would only delete the files.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyLimit)
	defer cancel()
	if info, lookupErr := a.Get(ctx, id); lookupErr == nil && info.State == model.Paused {
		_ = a.tell(ctx, id, "/ttl/0")
	}
	return err
}

func (a *adapter) Extend(ctx context.Context, id string, until time.Time) error {
	found, err := a.running(ctx, id)
	if err != nil {
		return err
	}
	return a.setDeadline(ctx, found, until)
}

// setDeadline also rewrites the label from which Gitterm reads the deadline.
func (a *adapter) setDeadline(ctx context.Context, s sandbox, until time.Time) error {
	left := strconv.Itoa(minutes(time.Until(until)))
	if err := a.tell(ctx, s.ID, "/autostop/"+left); err != nil {
		return err
	}
	if err := a.tell(ctx, s.ID, "/ttl/"+left); err != nil {
		return err
	}
	s.Labels[providers.ExpiresAtLabel] = providers.ExpiryLabel(until)
	_, err := wire.Send[wire.None](ctx, a.api, at(http.MethodPut, s.ID, "/labels"), struct {
		Labels providers.LabelSet `json:"labels"`
	}{s.Labels})
	return err
}
