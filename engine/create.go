package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sandbar/engine/approval"
	"sandbar/engine/config"
	"sandbar/engine/remote"
	"sandbar/model"
	"sandbar/providers"
)

// CreateOptions describes a sandbox to create. Every field may be left out.
type CreateOptions struct {
	Name, Purpose string
	// Lifetime defaults to the session timeout setting, else to the account's.
	Lifetime time.Duration
	Public   bool
	// Snapshot is a setup snapshot's id, or "none"; "" takes the project's newest.
	Snapshot    string
	Environment string
	// WaitForSlot waits at the sandbox limit instead of failing.
	WaitForSlot bool
}

const (
	// startLimit allows for a provider that builds an image on first use.
	startLimit = 10 * time.Minute
	// shellLag is how long commands may fail after a sandbox reports running.
	shellLag = time.Minute
	slotPoll = time.Second
)

// Create makes a sandbox and returns once commands run in it. If anything fails
// after the provider has made it, it is destroyed.
func (e *Engine) Create(ctx context.Context, options CreateOptions) (model.Row, error) {
	plan, err := e.planCreate(ctx, options)
	if err != nil {
		return model.Row{}, err
	}
	return e.create(ctx, plan)
}

// createPlan is a create that has been checked, and has not begun.
type createPlan struct {
	cfg         *config.Config
	acct        *account
	spec        providers.Spec
	settings    model.Settings
	origin      model.Origin
	waitForSlot bool
	// replaces, when set, is destroyed if its slot is needed.
	replaces *model.Ref
	// remark is told once the sandbox is being made: a run plans one, and may reuse another.
	remark string
	// fresh is for a sandbox that only builds something: it has no services, tunnels
	// or final snapshot. restorable lets a final snapshot be offered to start from.
	fresh, restorable bool
	// agent is who the sandbox is for, and continues means that its home follows.
	agent     *model.Agent
	continues bool
}

func (e *Engine) planCreate(ctx context.Context, options CreateOptions) (*createPlan, error) {
	cfg, err := e.trustedConfig()
	if err != nil {
		return nil, err
	}
	acct, err := e.selectedAccount(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if err := acct.checkUnbounded(); err != nil {
		return nil, err
	}
	settings, err := cfg.Settings(options.Environment, acct.caps)
	if err != nil {
		return nil, err
	}
	lifetime := cmp.Or(options.Lifetime, time.Duration(settings.SandboxTimeoutMs)*time.Millisecond, model.Minutes(acct.limits.DefaultLifetimeMinutes))
	if err := cmp.Or(acct.checkLifetime(lifetime), checkResources(settings)); err != nil {
		return nil, err
	}
	for _, port := range settings.Ports() {
		if err := acct.checkPort(port); err != nil {
			return nil, fmt.Errorf("the sandbox settings ask for a port that cannot be used: %w", err)
		}
	}
	snapshot, remark, err := e.startingSnapshot(cfg, acct, options.Snapshot)
	if err != nil {
		return nil, err
	}
	public := options.Public || cfg.PublicPreviews
	if acct.caps.Previews == providers.PreviewsPrivate {
		if public = false; options.Public {
			e.notice("previews on %s are always private", acct.Definition.Title)
		}
	}
	return &createPlan{
		cfg: cfg, acct: acct, settings: settings, waitForSlot: options.WaitForSlot, restorable: options.Snapshot == "",
		origin: cmp.Or(e.caller.Origin, model.FromCreate), remark: remark,
		spec: providers.Spec{
			Token: model.RandomHex(12),
			Labels: providers.Labels{
				Workload: providers.WorkloadJobs,
				Name:     options.Name,
				Purpose:  options.Purpose,
				Session:  e.caller.Session,
			},
			Lifetime:       lifetime,
			PublicPreviews: public,
			Ports:          settings.Ports(),
			Snapshot:       snapshot,
			Checkout:       e.checkout.Root,
			Resources:      providers.Resources{CPUCores: settings.CPUCores, MemoryMiB: settings.MemoryMiB},
			Progress:       func(step string) { e.step("%s", step) },
		},
	}, nil
}

func (e *Engine) create(ctx context.Context, plan *createPlan) (model.Row, error) {
	if err := plan.fitSettings(); err != nil {
		return model.Row{}, err
	}
	planned := plan.spec.Snapshot
	if resumed, err := e.offerRestore(ctx, plan); resumed.Sandbox != nil || err != nil {
		return resumed, err
	}
	if plan.remark != "" && plan.spec.Snapshot == planned {
		e.notice("%s", plan.remark)
	}
	if plan.spec.Name == "" {
		name, letGo, err := e.claimName(plan.acct)
		if err != nil {
			return model.Row{}, err
		}
		defer letGo()
		plan.spec.Name = name
	}
	asking := e.askingOnlyWithRoom(plan)
	if err := asking.approveCreate(ctx, plan); err != nil {
		return model.Row{}, err
	}
	tunnels, err := asking.approveTunnels(ctx, plan)
	if err != nil {
		return model.Row{}, err
	}
	made, release, err := e.reserve(ctx, plan)
	if err != nil {
		return model.Row{}, err
	}
	e.step("creating %s on %s", plan.spec.Name, plan.acct.Name)
	info, err := plan.acct.client.Create(ctx, plan.spec)
	if info.ID == "" {
		release(providers.OutcomeUnknown(err))
		if errors.Is(err, providers.ErrUnavailable) {
			err = fmt.Errorf("%w. If the sandbox appears after all, `sandbar cleanup` will list it", err)
		}
		return model.Row{}, fmt.Errorf("create a sandbox on %s: %w", plan.acct.Name, namingResources(err, plan.spec.Resources))
	}

	ref := plan.acct.ref(info)
	row, recordErr := e.observe(plan.acct, ref, info, &made)
	release(recordErr != nil)
	if err = cmp.Or(err, recordErr); err == nil {
		row, err = e.prepare(ctx, plan, row)
	}
	if err == nil {
		row, err = e.adoptRestored(plan.acct, row)
	}
	if err != nil {
		return model.Row{}, errors.Join(fmt.Errorf("create a sandbox on %s: %w", plan.acct.Name, err), e.undoCreate(ctx, plan.acct, ref))
	}
	if info.Detail != "" {
		e.notice("%s", info.Detail)
	}
	e.reportShortfall(row, plan.spec.Resources)
	return e.openPorts(ctx, row, tunnels), nil
}

func (e *Engine) approveCreate(ctx context.Context, plan *createPlan) error {
	resource := []string{plan.acct.Name + ":" + cmp.Or(plan.acct.Provider, plan.acct.Definition.Name)}
	lifetime := model.ShortDuration(plan.spec.Lifetime)
	if !plan.acct.caps.Expiry.Bounded() {
		lifetime += ", but " + plan.acct.Definition.Title + " bills until the sandbox is destroyed"
	}
	err := e.approve(ctx, plan.cfg, plan.acct, approval.Request{
		Action:    approval.Provision,
		Resources: resource,
		Always:    resource,
		Question:  fmt.Sprintf("Create the sandbox %q on %s?", plan.spec.Name, plan.acct.Name),
		Details: []approval.Detail{
			{Label: "Charged to", Value: plan.acct.chargedTo()},
			{Label: "Lifetime", Value: lifetime},
			{Label: "Limit", Value: fmt.Sprintf("%d sandboxes at once", plan.acct.limits.MaxSandboxes)},
		},
	})
	if err == nil && plan.spec.PublicPreviews {
		err = e.approvePublic(ctx, plan.cfg, plan.acct)
	}
	return err
}

// prepare waits for a new sandbox to run, and makes its project folder.
func (e *Engine) prepare(ctx context.Context, plan *createPlan, row model.Row) (model.Row, error) {
	// A managed account learns its provider, and so its limits, only from the reply.
	acct, err := e.accountFor(ctx, plan.cfg, row.Ref)
	if err != nil {
		return row, err
	}
	own := owner{acct, true}
	if row, err = e.awaitRunning(ctx, own, row, startLimit); err != nil {
		return row, err
	}
	box := remote.Box{Client: acct.client, ID: row.ID}
	mkdir := remote.Script{Text: remote.Call(`mkdir -p "$1"`, box.Project()), Timeout: 20 * time.Second}
	for giveUp := time.Now().Add(shellLag); ; {
		err := box.Run(ctx, mkdir)
		lagging := errors.Is(err, providers.ErrUnavailable) || errors.Is(err, providers.ErrNotRunning)
		if !lagging || time.Now().After(giveUp) {
			return row, err
		}
		if err := providers.Sleep(ctx, time.Second); err != nil {
			return row, err
		}
	}
}

// undoCreate destroys the sandbox of a failed create, even a cancelled one. If
// that fails too, the sandbox stays listed as a leftover.
func (e *Engine) undoCreate(ctx context.Context, acct *account, ref model.Ref) error {
	e.step("destroying the unfinished sandbox")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), destroyLimit)
	defer cancel()
	row, err := e.Row(ref)
	if err != nil {
		// Even the record could not be written: the disk may be full.
		err = acct.client.Destroy(ctx, ref.ID)
	} else {
		_, err = e.destroy(ctx, owner{acct, true}, row)
	}
	if err != nil {
		return fmt.Errorf("the unfinished sandbox %s may still be billing; run `sandbar cleanup`: %w", ref.ID, err)
	}
	return e.erase(ref)
}
