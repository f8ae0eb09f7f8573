package e2b

import (
	"cmp"
	"context"
	"fmt"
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
	pricePerCPU = 0.0504
	pricePerGiB = 0.0162
)

// handle is what create, connect and get all say of a sandbox.
type handle struct {
	ID           string       `json:"sandboxID"`
	Domain       string       `json:"domain"`
	EnvdVersion  string       `json:"envdVersion"`
	EnvdToken    model.Secret `json:"envdAccessToken"`
	TrafficToken model.Secret `json:"trafficAccessToken"`
}

type sandbox struct {
	handle
	State     string             `json:"state"`
	StartedAt time.Time          `json:"startedAt"`
	EndAt     time.Time          `json:"endAt"`
	CPUCount  float64            `json:"cpuCount"`
	MemoryMB  int                `json:"memoryMB"`
	Metadata  providers.LabelSet `json:"metadata"`
	Network   network            `json:"network"`
}

type network struct {
	AllowPublicTraffic bool `json:"allowPublicTraffic"`
}

type timeout struct {
	Seconds int `json:"timeout"`
}

func seconds(d time.Duration) int { return max(1, int(math.Ceil(d.Seconds()))) }

func post(path string) wire.Request { return wire.Request{Method: http.MethodPost, Path: path} }

func (a *adapter) describe(s sandbox) (info providers.Info, owned bool) {
	info = providers.Info{
		ID:        s.ID,
		CreatedAt: s.StartedAt,
		ExpiresAt: s.EndAt,
		Resources: providers.Resources{CPUCores: s.CPUCount, MemoryMiB: s.MemoryMB},
		HourlyUSD: s.CPUCount*pricePerCPU + float64(s.MemoryMB)/1024*pricePerGiB,
	}
	switch s.State {
	case "running":
		info.State = model.Running
	case "paused":
		// Here endAt is the time of the pause.
		info.State, info.ExpiresAt = model.Paused, time.Time{}
	default:
		info.State, info.Detail = model.Pending, a.control.Scrub(s.State)
	}
	owned = s.Metadata.Describe(a.account, &info)
	return info, owned
}

func (a *adapter) Create(ctx context.Context, spec providers.Spec) (providers.Info, error) {
	now := time.Now()
	labels := spec.LabelSet(a.account, 0)
	labels[providers.ExpiresAtLabel] = providers.ExpiryLabel(now.Add(spec.Lifetime))
	made, err := wire.Send[handle](ctx, a.control, post("/v2/sandboxes"), struct {
		Template  string             `json:"templateID"`
		Timeout   int                `json:"timeout"`
		AutoPause bool               `json:"autoPause"`
		Metadata  providers.LabelSet `json:"metadata"`
		Network   network            `json:"network"`
	}{cmp.Or(spec.Snapshot, a.template), seconds(spec.Lifetime), spec.PauseAtDeadline, labels, network{spec.PublicPreviews}})
	if err != nil {
		return providers.Info{}, err
	}
	if providers.CheckID(made.ID) != nil {
		return providers.Info{}, wire.Malformed("the sandbox's id")
	}
	info, _ := a.describe(sandbox{handle: made, State: "running", StartedAt: now, EndAt: now.Add(spec.Lifetime), Metadata: labels})
	a.known.Note(info, made)
	return info, nil
}

func (a *adapter) Get(ctx context.Context, id string) (providers.Info, error) {
	_, info, err := a.get(ctx, id)
	return info, err
}

func (a *adapter) get(ctx context.Context, id string) (sandbox, providers.Info, error) {
	if err := providers.CheckID(id); err != nil {
		return sandbox{}, providers.Info{}, err
	}
	found, err := wire.Fetch[sandbox](ctx, a.control, wire.Request{Path: "/sandboxes/" + id})
	info, owned := a.describe(found)
	switch {
	case err != nil:
		return sandbox{}, providers.Info{}, err
	case found.ID != id:
		return sandbox{}, providers.Info{}, wire.Malformed("the sandbox's id")
	case !owned:
		return sandbox{}, providers.Info{}, providers.ErrForeign
	}
	a.known.Note(info, found.handle)
	return found, info, nil
}

func (a *adapter) List(ctx context.Context) ([]providers.Info, error) {
	query := url.Values{
		"metadata": {url.Values{providers.AccountLabel: {a.account}}.Encode()},
		"state":    {"running,paused"},
		"limit":    {"100"},
	}
	return providers.ListPages(func(cursor string) (page []providers.Info, next string, err error) {
		if cursor != "" {
			query.Set("nextToken", cursor)
		}
		resp, err := a.control.Do(ctx, wire.Request{Path: "/v2/sandboxes", Query: query})
		if err != nil {
			return nil, "", err
		}
		defer resp.Body.Close()
		listed, err := wire.Decode[[]sandbox](resp.Body)
		for _, s := range listed {
			if info, owned := a.describe(s); owned {
				page = append(page, info)
			}
		}
		return page, resp.Header.Get("X-Next-Token"), err
	})
}

// own makes sure that a sandbox is the account's. Metadata never changes, so
// having seen it once is enough.
func (a *adapter) own(ctx context.Context, id string) error {
	if _, known := a.known.Get(id); known {
		return nil
	}
	_, err := a.Get(ctx, id)
	return err
}

func (a *adapter) Destroy(ctx context.Context, id string) error {
	if err := a.own(ctx, id); err != nil {
		return err
	}
	a.known.Forget(id)
	_, err := wire.Fetch[wire.None](ctx, a.control, wire.Request{Method: http.MethodDelete, Path: "/sandboxes/" + id})
	return err
}

func (a *adapter) Pause(ctx context.Context, id string) error {
	info, err := a.Get(ctx, id)
	if err != nil || info.State == model.Paused {
		return err
	}
	a.known.Forget(id)
	_, err = wire.Send[wire.None](ctx, a.control, post("/sandboxes/"+id+"/pause"), struct{}{})
	return err
}

func (a *adapter) Resume(ctx context.Context, id string, lifetime time.Duration) error {
	info, err := a.Get(ctx, id)
	if err != nil || info.State == model.Running {
		return err
	}
	_, _, err = a.connect(ctx, id, seconds(lifetime))
	return err
}

// connect resumes a paused sandbox, and lengthens a running one's life to at least that many seconds.
func (a *adapter) connect(ctx context.Context, id string, seconds int) (connected handle, resumed bool, err error) {
	req := post("/v2/sandboxes/" + id + "/connect")
	req.Body, req.ContentType = fmt.Appendf(nil, `{"timeout":%d}`, seconds), "application/json"
	resp, err := a.control.Do(ctx, req)
	if err != nil {
		return connected, false, err
	}
	defer resp.Body.Close()
	if connected, err = wire.Decode[handle](resp.Body); err == nil && connected.ID != id {
		err = wire.Malformed("the sandbox's id")
	}
	return connected, resp.StatusCode == http.StatusCreated, err
}

func (a *adapter) Extend(ctx context.Context, id string, until time.Time) error {
	// E2B says "not found" of a paused sandbox here, which Use corrects.
	return a.known.Use(ctx, a, id, func(handle) error {
		_, err := wire.Send[wire.None](ctx, a.control, post("/sandboxes/"+id+"/timeout"), timeout{seconds(time.Until(until))})
		return err
	})
}

func (a *adapter) Usage(ctx context.Context, id string) (usage providers.Usage, err error) {
	err = a.known.Use(ctx, a, id, func(handle) error {
		since := strconv.FormatInt(time.Now().Add(-time.Minute).Unix(), 10)
		samples, err := wire.Fetch[[]wire.Metrics](ctx, a.control, wire.Request{Path: "/sandboxes/" + id + "/metrics", Query: url.Values{"start": {since}}})
		if len(samples) > 0 {
			usage = samples[len(samples)-1].Usage()
		}
		return err
	})
	return usage, err
}
