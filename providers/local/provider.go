package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

// Provider is one account's local sandboxes.
type Provider struct {
	options Options
}

var (
	_ providers.Provider       = (*Provider)(nil)
	_ providers.TerminalOpener = (*Provider)(nil)
	_ providers.Pauser         = (*Provider)(nil)
	_ providers.Extender       = (*Provider)(nil)
	_ providers.Snapshotter    = (*Provider)(nil)
	_ providers.Proxier        = (*Provider)(nil)
	_ providers.Meter          = (*Provider)(nil)
)

// New does no I/O.
func New(options Options) *Provider {
	options.Home = cmp.Or(options.Home, defaultHome)
	options.Network = cmp.Or(options.Network, NetworkPublic)
	options.HostPorts = slices.Compact(slices.Sorted(slices.Values(options.HostPorts)))
	if options.Host.Getenv == nil {
		options.Host.Getenv = func(string) string { return "" }
	}
	return &Provider{options: options}
}

func (p *Provider) sandboxesDir() string { return filepath.Join(p.options.Dir, "sandboxes") }

// plainName reports whether an id is safe as one element of a path.
func plainName(id string) bool {
	return id != "" && len(id) < 128 && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// find returns a sandbox of the account.
func (p *Provider) find(id string) (folder, description, error) {
	if !plainName(id) {
		return "", description{}, providers.ErrNotFound
	}
	f := folder(filepath.Join(p.sandboxesDir(), id))
	d, err := f.read()
	switch {
	case missing(err):
		return f, d, providers.ErrNotFound
	case err == nil && d.Account != p.options.Account:
		return f, d, providers.ErrForeign
	}
	return f, d, err
}

// Create implements providers.Provider. The sandbox is running when it returns.
func (p *Provider) Create(ctx context.Context, spec providers.Spec) (providers.Info, error) {
	options := p.options
	options.Network = cmp.Or(spec.Network, options.Network)
	if err := errors.Join(ctx.Err(), options.validate()); err != nil {
		return providers.Info{}, err
	}
	var snapshot *os.File
	if spec.Snapshot != "" {
		var err error
		if snapshot, err = p.openSnapshot(spec.Snapshot); err != nil {
			return providers.Info{}, err
		}
		defer snapshot.Close()
	}
	id := model.RandomHex(12)
	f := folder(filepath.Join(p.sandboxesDir(), id))
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return providers.Info{}, err
	}
	// Held until the sandbox is ready, so that others can tell when its creator has died.
	unlock, err := f.lock(ctx)
	if err != nil {
		return providers.Info{}, errors.Join(err, f.remove())
	}
	defer unlock()
	d := description{
		Version: descriptionVersion, Account: p.options.Account,
		Token: spec.Token, Labels: spec.Labels, CreatedAt: time.Now(),
		Checkout: spec.Checkout, Network: options.Network, HostPorts: options.HostPorts,
		Mounts: spec.Mounts, Egress: spec.Egress,
	}
	if spec.Lifetime > 0 {
		d.Deadline = d.CreatedAt.Add(spec.Lifetime)
	}
	err = launch(ctx, f, &d, p.plan(id, d))
	if err == nil && snapshot != nil {
		err = p.restore(ctx, id, snapshot)
	}
	if err == nil {
		d.Ready = true
		err = f.write(d)
	}
	if err != nil {
		if undo := end(context.WithoutCancel(ctx), f); undo != nil {
			return providers.Info{ID: id}, errors.Join(err, undo)
		}
		return providers.Info{}, err
	}
	return describe(id, d, true), nil
}

// describe takes attended to mean that it has a supervisor, and a creator until it is ready.
func describe(id string, d description, attended bool) providers.Info {
	info := providers.Info{
		ID: id, Token: d.Token, Labels: d.Labels, State: model.Running, Detail: d.Limitation,
		CreatedAt: d.CreatedAt, ExpiresAt: d.Deadline,
	}
	switch {
	case !attended && !d.Ready:
		info.State, info.Broken, info.Detail = model.Pending, true, "its creation was cut short"
	case !attended || d.Paused:
		// A restart of the machine pauses a sandbox too.
		info.State = model.Paused
	case d.expired():
		info.State = model.Deleting
	case !d.Ready:
		info.State = model.Pending
	}
	return info
}

// Get implements providers.Provider.
func (p *Provider) Get(_ context.Context, id string) (providers.Info, error) {
	f, d, err := p.find(id)
	if errors.Is(err, providers.ErrNotFound) || errors.Is(err, providers.ErrForeign) {
		return providers.Info{}, err
	}
	if err != nil {
		return providers.Info{ID: id, State: model.Pending, Broken: true, Detail: err.Error()}, nil
	}
	supervised := f.supervised()
	if !supervised {
		// Either the supervisor has just removed it, or was not there to do so.
		if latest, err := f.read(); missing(err) || latest.expired() && f.remove() == nil {
			return providers.Info{}, providers.ErrNotFound
		}
	}
	if !d.Ready && !f.locked() {
		// Its creator has died, unless it has just finished.
		if d, err = f.read(); err != nil {
			return providers.Info{}, providers.ErrNotFound
		}
		supervised = supervised && d.Ready
	}
	return describe(id, d, supervised), nil
}

// List implements providers.Provider.
func (p *Provider) List(ctx context.Context) ([]providers.Info, error) {
	entries, err := os.ReadDir(p.sandboxesDir())
	if err != nil && !missing(err) {
		return nil, err
	}
	var listed []providers.Info
	for _, entry := range entries {
		if info, err := p.Get(ctx, entry.Name()); err == nil {
			listed = append(listed, info)
		}
	}
	return listed, nil
}

// Destroy implements providers.Provider. It returns once every process and file is gone.
func (p *Provider) Destroy(ctx context.Context, id string) error {
	f, _, err := p.find(id)
	if errors.Is(err, providers.ErrNotFound) || errors.Is(err, providers.ErrForeign) {
		return err
	}
	unlock, err := f.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return end(ctx, f)
}

func end(ctx context.Context, f folder) error {
	f.ring(ringStop)
	if err := f.awaitSupervisorExit(ctx); err != nil {
		return err
	}
	if err := f.remove(); err != nil {
		return fmt.Errorf("remove the sandbox's files: %w", err)
	}
	return nil
}
