package managed

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const (
	// maxListed is the length at which the server cuts a list. It has no paging.
	maxListed = 200
	// publicLabel remembers that public previews were approved, since the server
	// must be told so again each time that a port is opened.
	publicLabel = "sandbar_public_previews"
)

type sandboxRef struct {
	SandboxID string `json:"sandboxId"`
}

type sandbox struct {
	ID       string `json:"id"`
	Provider string `json:"provider"`
	Name     string `json:"name"`
	Status   string `json:"status"`
	// Deleted is nil on older servers, where terminated means gone.
	Deleted   *bool              `json:"deleted"`
	Metadata  providers.LabelSet `json:"metadata"`
	CreatedAt model.Time         `json:"createdAt"`
	ExpiresAt model.Time         `json:"expiresAt"`
}

func (s sandbox) state() model.State {
	switch state := model.State(s.Status); {
	case state == model.Terminated && s.Deleted != nil && !*s.Deleted:
		return model.Deleting
	case state == model.Running || state == model.Paused || state == model.Terminated:
		return state
	}
	return model.Pending
}

func (a *adapter) describe(s sandbox) providers.Info {
	info := providers.Info{
		ID: s.ID, Provider: cmp.Or(s.Provider, a.provider, "e2b"), State: s.state(),
		CreatedAt: s.CreatedAt.Time, ExpiresAt: s.ExpiresAt.Time,
	}
	// The token's user owns every sandbox that the server shows, labelled or not.
	s.Metadata.Describe("", &info)
	info.Name, info.Workload = s.Name, cmp.Or(info.Workload, providers.WorkloadJobs)
	switch {
	case info.State == model.Deleting:
		// What a failed create left behind must not pass for its result.
		info.Token = ""
	case info.State == model.Pending && s.Status != string(model.Pending):
		info.Detail = model.Printable(s.Status)
	}
	return info
}

type createInput struct {
	LifetimeMinutes int                `json:"lifetimeMinutes"`
	Provider        string             `json:"provider,omitzero"`
	Name            string             `json:"name,omitzero"`
	Machine         string             `json:"machine,omitzero"`
	PublicPreviews  bool               `json:"publicPreviews"`
	Metadata        providers.LabelSet `json:"metadata"`
	IdempotencyKey  string             `json:"idempotencyKey"`
	SnapshotID      string             `json:"snapshotId,omitzero"`
}

func (a *adapter) Create(ctx context.Context, spec providers.Spec) (providers.Info, error) {
	input := createInput{
		LifetimeMinutes: int(math.Ceil(spec.Lifetime.Minutes())),
		Provider:        a.provider,
		Name:            providers.CutLabel(spec.Name),
		PublicPreviews:  spec.PublicPreviews,
		Metadata:        spec.LabelSet("", 0),
		// A key that was used before would bring back that attempt's row, even a failed one.
		IdempotencyKey: "sandbar-" + spec.Token + "-" + model.RandomHex(8),
		SnapshotID:     spec.Snapshot,
	}
	if spec.Snapshot == "" {
		input.Machine = a.size
	}
	if spec.PublicPreviews {
		input.Metadata[publicLabel] = "true"
	}
	created, err := mutate[sandbox](ctx, a.api, "sandbox.create", input)
	if err != nil {
		return providers.Info{}, err
	}
	if created.ID == "" {
		return providers.Info{}, wire.Malformed("the sandbox")
	}
	return a.describe(created), nil
}

// Get reports as Terminated a sandbox that the server remembers deleting. Unlike
// ErrNotFound, that is proof under any token, and each login brings a new one.
func (a *adapter) Get(ctx context.Context, id string) (providers.Info, error) {
	found, err := a.lookUp(ctx, id)
	if err != nil && (found.ID == "" || !errors.Is(err, providers.ErrNotFound)) {
		return providers.Info{}, err
	}
	return a.describe(found), nil
}

func (a *adapter) lookUp(ctx context.Context, id string) (sandbox, error) {
	found, err := query[sandbox](ctx, a.api, "sandbox.get", sandboxRef{id})
	switch {
	case errors.Is(err, errMissing) || err == nil && found.state() == model.Terminated:
		return found, providers.ErrNotFound
	case err == nil && found.ID == "":
		return found, wire.Malformed("the sandbox")
	}
	return found, err
}

func (a *adapter) running(ctx context.Context, id string) (sandbox, error) {
	found, err := a.lookUp(ctx, id)
	if err != nil {
		return found, err
	}
	return found, a.describe(found).RequireRunning()
}

func (a *adapter) List(ctx context.Context) ([]providers.Info, error) {
	list := func(includeTerminated bool) ([]sandbox, error) {
		return query[[]sandbox](ctx, a.api, "sandbox.list", struct {
			IncludeTerminated bool `json:"includeTerminated"`
		}{includeTerminated})
	}
	// Sandboxes that are being deleted come only with those that are gone, and
	// those may crowd out an older one that still runs.
	rows, err := list(true)
	if err == nil && len(rows) >= maxListed {
		var live []sandbox
		live, err = list(false)
		rows = slices.Concat(live, rows)
	}
	if err != nil {
		return nil, err
	}
	var listed []providers.Info
	seen := map[string]bool{}
	for _, row := range rows {
		info := a.describe(row)
		if !seen[info.ID] && info.State != model.Terminated && (a.provider == "" || info.Provider == a.provider) {
			listed = append(listed, info)
		}
		seen[info.ID] = true
	}
	return listed, nil
}

func (a *adapter) Destroy(ctx context.Context, id string) error {
	_, err := mutate[done](ctx, a.api, "sandbox.terminate", sandboxRef{id})
	if !errors.Is(err, errMissing) && !errors.Is(err, providers.ErrNotRunning) {
		return err
	}
	found, lookErr := a.lookUp(ctx, id)
	if lookErr != nil || found.state() == model.Deleting {
		return lookErr
	}
	return providers.Errorf(providers.ErrBusy, "Gitterm cannot delete the sandbox while it is %s", found.state())
}

func (a *adapter) Pause(ctx context.Context, id string) error {
	return a.change(ctx, id, "workspace.pauseWorkspace", model.Paused)
}

// Resume leaves the deadline where it was: nothing extends it.
func (a *adapter) Resume(ctx context.Context, id string, _ time.Duration) error {
	return a.change(ctx, id, "workspace.restartWorkspace", model.Running, model.Pending)
}

// change counts a refusal as success when the sandbox is in a wanted state anyway.
func (a *adapter) change(ctx context.Context, id, procedure string, wanted ...model.State) error {
	_, err := mutate[done](ctx, a.api, procedure, struct {
		WorkspaceID string `json:"workspaceId"`
	}{id})
	if !errors.Is(err, providers.ErrRefused) && !errors.Is(err, providers.ErrNotRunning) {
		return err
	}
	if found, lookErr := a.lookUp(ctx, id); lookErr != nil || slices.Contains(wanted, found.state()) {
		return lookErr
	}
	return err
}
