package modal

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	sdk "github.com/modal-labs/modal-client/go"
	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"

	"sandbar/model"
	"sandbar/providers"
)

// A lookup by id gives only tags, so they hold what else it must report.
const (
	createdAtLabel = "sandbar_created_at"
	publicLabel    = "sandbar_public_previews"
)

// handle is a sandbox of the account. It keeps its connection for commands.
type handle struct {
	*sdk.Sandbox
	info   providers.Info
	public bool
}

// adopt remembers a sandbox if its tags make it the account's.
func (a *adapter) adopt(sandbox *sdk.Sandbox, tags providers.LabelSet, size providers.Resources) (handle, bool) {
	h := handle{Sandbox: sandbox, public: tags[publicLabel] == "true", info: providers.Info{
		ID: sandbox.SandboxID, State: model.Running, Resources: size,
		CreatedAt: model.ParseTime(tags[createdAtLabel]).Time,
		ExpiresAt: model.ParseTime(tags[providers.ExpiresAtLabel]).Time,
	}}
	if !tags.Describe(a.account, &h.info) {
		return handle{}, false
	}
	if known, ok := a.owned.Get(h.info.ID); ok {
		h.Sandbox = known.Sandbox
	}
	a.owned.Put(h.info.ID, h)
	return h, true
}

// find returns a sandbox of the account, without saying whether it still runs.
func (a *adapter) find(ctx context.Context, id string) (handle, error) {
	if h, ok := a.owned.Get(id); ok {
		return h, nil
	}
	sandbox, err := a.refer(ctx, id)
	if err != nil {
		return handle{}, err
	}
	tags, err := sandbox.GetTags(ctx, nil)
	if err != nil {
		return handle{}, a.aboutSandbox(ctx, err)
	}
	if h, ok := a.adopt(sandbox, tags, providers.Resources{}); ok {
		return h, nil
	}
	// One that has ended may have lost its tags.
	return handle{}, cmp.Or(a.checkAlive(ctx, sandbox), providers.ErrForeign)
}

// refer makes no request.
func (a *adapter) refer(ctx context.Context, id string) (*sdk.Sandbox, error) {
	client, err := a.client()
	if err != nil {
		return nil, err
	}
	return client.Sandboxes.FromID(ctx, id, nil)
}

// aboutSandbox classifies the failure of a call that names nothing but a sandbox.
func (a *adapter) aboutSandbox(ctx context.Context, err error) error {
	if err = a.classify(ctx, err); errors.Is(err, errMissing) {
		return providers.ErrNotFound
	}
	return err
}

func (a *adapter) checkAlive(ctx context.Context, sandbox *sdk.Sandbox) error {
	exitCode, err := sandbox.Poll(ctx, nil)
	if exitCode != nil {
		return providers.ErrNotFound
	}
	return a.aboutSandbox(ctx, err)
}

// explain classifies the failure of a call into a sandbox, which has many ways of
// saying that it has ended.
func (a *adapter) explain(ctx context.Context, h handle, err error, hidden ...model.Variable) error {
	if err != nil && errors.Is(a.checkAlive(ctx, h.Sandbox), providers.ErrNotFound) {
		return providers.ErrNotFound
	}
	return a.classify(ctx, err, hidden...)
}

func (a *adapter) app(ctx context.Context, create bool) (*sdk.Client, *sdk.App, error) {
	client, err := a.client()
	if app, ok := a.apps.Get(a.options.App); ok || err != nil {
		return client, app, err
	}
	app, err := client.Apps.FromName(ctx, a.options.App, &sdk.AppFromNameParams{CreateIfMissing: create})
	if err != nil {
		return nil, nil, a.classify(ctx, err)
	}
	a.apps.Put(a.options.App, app)
	return client, app, nil
}

func (a *adapter) Create(ctx context.Context, spec providers.Spec) (providers.Info, error) {
	client, app, err := a.app(ctx, true)
	if err != nil {
		return providers.Info{}, err
	}
	var image *sdk.Image
	if spec.Snapshot != "" {
		image, err = client.Images.FromID(ctx, spec.Snapshot, nil)
	} else {
		if spec.Progress != nil {
			spec.Progress("preparing the image " + a.options.Image)
		}
		image, err = client.Images.FromRegistry(a.options.Image, nil).Build(ctx, app, nil)
	}
	if err != nil {
		return providers.Info{}, a.classify(ctx, err)
	}
	params := a.createParams(spec)
	sandbox, err := client.Sandboxes.Create(ctx, app, image, params)
	if err != nil {
		return providers.Info{}, a.classify(ctx, err)
	}
	if sandbox.SandboxID == "" {
		return providers.Info{}, providers.Errorf(providers.ErrUnavailable, "the reply has no sandbox")
	}
	h, _ := a.adopt(sandbox, params.Tags, providers.Resources{CPUCores: params.CPU, MemoryMiB: params.MemoryMiB})
	return h.info, nil
}

func (a *adapter) createParams(spec providers.Spec) *sdk.SandboxCreateParams {
	now := time.Now()
	params := &sdk.SandboxCreateParams{
		CPU:       cmp.Or(spec.Resources.CPUCores, a.options.CPU),
		MemoryMiB: cmp.Or(spec.Resources.MemoryMiB, a.options.MemoryMiB),
		Timeout:   max(spec.Lifetime.Round(time.Second), time.Second),
		Command:   []string{"sleep", "infinity"},
		// Names are unique, so even a request that arrives twice makes no twin.
		Name: spec.OwnedName(a.account),
		Tags: spec.LabelSet(a.account, 0),
	}
	params.Tags[createdAtLabel] = model.At(now).String()
	params.Tags[providers.ExpiresAtLabel] = model.At(now.Add(params.Timeout)).String()
	if spec.PublicPreviews {
		params.Tags[publicLabel] = "true"
		params.EncryptedPorts = slices.Compact(slices.Sorted(slices.Values(slices.Concat(spec.Ports, a.options.PublicPorts))))
	}
	return params
}

func (a *adapter) Get(ctx context.Context, id string) (providers.Info, error) {
	h, err := a.find(ctx, id)
	if err == nil {
		err = a.checkAlive(ctx, h.Sandbox)
	}
	if err != nil {
		return providers.Info{}, err
	}
	return h.info, nil
}

func (a *adapter) List(ctx context.Context) ([]providers.Info, error) {
	client, app, err := a.app(ctx, false)
	if errors.Is(err, errMissing) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	rows := map[string]*pb.SandboxInfo{}
	ctx = context.WithValue(ctx, listedKey{}, func(page []*pb.SandboxInfo) {
		for _, row := range page {
			rows[row.GetId()] = row
		}
	})
	sandboxes, err := client.Sandboxes.List(ctx, &sdk.SandboxListParams{
		AppID: app.AppID, Tags: map[string]string{providers.AccountLabel: a.account},
	})
	if err != nil {
		return nil, a.classify(ctx, err)
	}
	var listed []providers.Info
	for sandbox, err := range sandboxes {
		if err != nil {
			// The app may have been stopped, and another made under its name.
			a.apps.Forget(a.options.App)
			return nil, a.classify(ctx, err)
		}
		row, tags := rows[sandbox.SandboxID], providers.LabelSet{}
		for _, tag := range row.GetTags() {
			tags[tag.GetTagName()] = tag.GetTagValue()
		}
		size := providers.Resources{
			CPUCores:  float64(row.GetResourceInfo().GetMilliCpu().GetValue()) / 1000,
			MemoryMiB: int(row.GetResourceInfo().GetMemoryMb().GetValue()),
		}
		if h, ok := a.adopt(sandbox, tags, size); ok {
			listed = append(listed, h.info)
		}
	}
	return listed, nil
}

func (a *adapter) Destroy(ctx context.Context, id string) error {
	h, err := a.find(ctx, id)
	if err != nil {
		return err
	}
	if _, err = h.Terminate(ctx, nil); err == nil {
		a.owned.Forget(id)
	}
	return a.aboutSandbox(ctx, err)
}

// SaveSnapshot ignores the name, which an image does not have.
func (a *adapter) SaveSnapshot(ctx context.Context, id, _ string) (string, error) {
	h, err := a.find(ctx, id)
	if err != nil {
		return "", err
	}
	image, err := h.SnapshotFilesystem(ctx, &sdk.SandboxSnapshotFilesystemParams{Timeout: 10 * time.Minute, TTL: sdk.NoExpiryTTL})
	if err != nil {
		return "", a.explain(ctx, h, err)
	}
	return image.ImageID, nil
}

func (a *adapter) DeleteSnapshot(ctx context.Context, snapshotID string) error {
	client, err := a.client()
	if err != nil {
		return err
	}
	if err = a.classify(ctx, client.Images.Delete(ctx, snapshotID, nil)); errors.Is(err, errMissing) {
		return nil
	}
	return err
}
