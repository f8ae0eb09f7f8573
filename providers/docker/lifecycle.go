package docker

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"sandbar/model"
	"sandbar/providers"
)

const idLength = 12

// classify gives the engine's failure a kind. The engine is on this machine, so
// its errors are definite, and repeating a call would not cure them.
func (p *provider) classify(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case client.IsErrConnectionFailed(err):
		o := p.at.obstacle()
		return providers.Errorf(providers.ErrUnavailable, "%s. To fix it: %s", o.Problem, o.Fix)
	}
	return providers.Errorf(providers.ErrRefused, "%s", model.Printable(strings.TrimPrefix(err.Error(), "Error response from daemon: ")))
}

// Create implements providers.Provider.
func (p *provider) Create(ctx context.Context, spec providers.Spec) (providers.Info, error) {
	network, err := p.networkFor(spec)
	if err != nil {
		return providers.Info{}, err
	}
	image, err := p.imageFor(ctx, spec)
	if err != nil {
		return providers.Info{}, err
	}
	labels := spec.LabelSet(p.account, 0)
	for _, key := range []string{providers.NameLabel, providers.PurposeLabel, providers.SessionLabel} {
		// An absent label would be inherited from the sandbox behind a snapshot.
		labels[key] = cmp.Or(labels[key], "")
	}
	var deadline time.Time
	if spec.Lifetime > 0 {
		deadline = time.Now().Add(spec.Lifetime)
	}
	memory := int64(spec.Resources.MemoryMiB) << 20
	created, err := p.engine.ContainerCreate(ctx, client.ContainerCreateOptions{
		Name: containerName(spec.Token, deadline),
		Config: &container.Config{
			Image: image, Labels: labels, User: "0:0", WorkingDir: "/", Env: []string{"HOME=" + home},
			Entrypoint: []string{"sh", "-c", keeper}, Cmd: keeperArguments(spec.Lifetime),
			Healthcheck: &container.HealthConfig{Test: []string{"NONE"}}, StopSignal: "SIGKILL",
		},
		HostConfig: &container.HostConfig{
			// One without a deadline holds work, and must outlast a restart of the engine.
			AutoRemove: spec.Lifetime > 0, NetworkMode: container.NetworkMode(network),
			CapDrop: []string{"NET_RAW", "MKNOD"}, SecurityOpt: []string{"no-new-privileges"},
			Mounts: mounts(spec),
			// Browsers crash in the default 64 MiB.
			ShmSize:  1 << 30,
			NanoCPUs: int64(spec.Resources.CPUCores * 1e9), Memory: memory, MemorySwap: memory,
		},
	})
	if err != nil {
		return providers.Info{}, p.classify(ctx, err)
	}
	made := providers.Info{ID: shortID(created.ID)}
	if _, err := p.engine.ContainerStart(ctx, made.ID, client.ContainerStartOptions{}); err != nil {
		return made, p.classify(ctx, err)
	}
	info, err := p.Get(ctx, made.ID)
	if err != nil {
		return made, err
	}
	return info, nil
}

func (p *provider) networkFor(spec providers.Spec) (string, error) {
	switch {
	case spec.Network == networkNone:
		return networkNone, nil
	case spec.Network == "private" && p.Network == networkNone:
		return "", nil
	case spec.Network == "private" || spec.Network == "":
		return p.Network, nil
	}
	return "", providers.Errorf(providers.ErrUnsupported, "a container's network is private or none, not %q", spec.Network)
}

func validID(id string) bool {
	return len(id) == idLength && strings.Trim(id, "0123456789abcdef") == ""
}

func mounts(spec providers.Spec) (binds []mount.Mount) {
	for _, m := range spec.Mounts {
		binds = append(binds, mount.Mount{Type: mount.TypeBind, Source: m.Source, Target: m.Target, ReadOnly: m.ReadOnly})
	}
	return binds
}

func shortID(id string) string { return id[:min(len(id), idLength)] }

func seconds(d time.Duration) string { return strconv.FormatInt(int64(math.Ceil(d.Seconds())), 10) }

// describe reports whether the container is one of the account's sandboxes. Its
// name counts too, since a container made by hand from a snapshot has the labels.
func (p *provider) describe(id, name string, labels providers.LabelSet, state container.ContainerState) (providers.Info, bool) {
	info := providers.Info{ID: shortID(id), State: model.Pending}
	owned := labels.Describe(p.account, &info)
	deadline, named := parseName(name, info.Token)
	if !owned || !named {
		return providers.Info{}, false
	}
	p.owned.Put(info.ID, struct{}{})
	info.ExpiresAt = deadline
	switch state {
	case container.StateRunning:
		info.State = model.Running
	case container.StatePaused:
		info.State = model.Paused
	case container.StateRemoving:
		info.State = model.Deleting
	case container.StateExited, container.StateDead, container.StateCreated, "stopped":
		if deadline.IsZero() && state != container.StateDead {
			info.State = model.Paused
		} else if state != container.StateCreated {
			info.Broken, info.Detail = true, "its container has stopped"
		}
	default:
		info.Detail = model.Printable(string(state))
	}
	return info, true
}

// Get implements providers.Provider.
func (p *provider) Get(ctx context.Context, id string) (providers.Info, error) {
	if !validID(id) {
		return providers.Info{}, providers.ErrNotFound
	}
	found, err := p.engine.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	if gone(err) {
		p.owned.Forget(id)
		return providers.Info{}, providers.ErrNotFound
	} else if err != nil {
		return providers.Info{}, p.classify(ctx, err)
	}
	c := found.Container
	if c.Config == nil || c.State == nil || c.HostConfig == nil {
		return providers.Info{}, providers.Errorf(providers.ErrUnavailable, "the reply is malformed")
	}
	info, owned := p.describe(c.ID, c.Name, c.Config.Labels, c.State.Status)
	if !owned {
		return providers.Info{}, providers.ErrForeign
	}
	info.CreatedAt = model.ParseTime(c.Created).Time
	info.Resources = providers.Resources{CPUCores: float64(c.HostConfig.NanoCPUs) / 1e9, MemoryMiB: int(c.HostConfig.Memory >> 20)}
	return info, nil
}

// gone wants the engine's own words, since any wrong address gives a 404. Podman
// uses another status for a container that vanishes during the call.
func gone(err error) bool {
	return err != nil && strings.Contains(strings.ToLower(err.Error()), "no such container")
}

// List implements providers.Provider.
func (p *provider) List(ctx context.Context) ([]providers.Info, error) {
	found, err := p.engine.ContainerList(ctx, client.ContainerListOptions{
		All: true, Filters: client.Filters{}.Add("label", providers.TokenLabel),
	})
	if gone(err) {
		return nil, providers.Errorf(providers.ErrBusy, "a container vanished during the listing")
	} else if err != nil {
		return nil, p.classify(ctx, err)
	}
	var listed []providers.Info
	for _, c := range found.Items {
		if info, owned := p.describe(c.ID, cmp.Or(c.Names...), c.Labels, c.State); owned {
			info.CreatedAt = time.Unix(c.Created, 0)
			listed = append(listed, info)
		}
	}
	return listed, nil
}

// own checks, once, that a container is the account's.
func (p *provider) own(ctx context.Context, id string) error {
	if _, known := p.owned.Get(id); known {
		return nil
	}
	_, err := p.Get(ctx, id)
	return err
}

// running is Get for a sandbox that must be running.
func (p *provider) running(ctx context.Context, id string) (providers.Info, error) {
	info, err := p.Get(ctx, id)
	if err == nil && info.State != model.Running {
		err = providers.ErrNotRunning
	}
	return info, err
}

// explain prefers the container's state to the engine's words, which differ by engine.
func (p *provider) explain(ctx context.Context, id string, err error) error {
	if err != nil && ctx.Err() == nil {
		if _, state := p.running(ctx, id); errors.Is(state, providers.ErrNotFound) || errors.Is(state, providers.ErrNotRunning) {
			return state
		}
	}
	return p.classify(ctx, err)
}

// Destroy implements providers.Provider.
func (p *provider) Destroy(ctx context.Context, id string) error {
	if err := p.own(ctx, id); err != nil {
		return err
	}
	_, err := p.engine.ContainerRemove(ctx, id, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	switch {
	case gone(err):
		return providers.ErrNotFound
	case errdefs.IsConflict(err):
		// The engine is removing it already.
		return nil
	}
	return p.classify(ctx, err)
}
