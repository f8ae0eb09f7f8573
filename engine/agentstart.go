package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"sandbar/engine/agents"
	"sandbar/engine/agents/setup"
	"sandbar/engine/approval"
	"sandbar/model"
	"sandbar/providers"
)

// AgentOptions describes a start of an agent. Every field may be left out.
type AgentOptions struct {
	// Agent is "" for the configured one.
	Agent string
	Mode  agents.Mode
	// Args are added to the agent's command, or run in place of the shell.
	Args []string
	// Root makes the shell root's.
	Root bool
	// Worktree is NAME[:BASE].
	Worktree string
	// Rebuild installs Version, or else the newest, even if the agent is installed.
	Rebuild bool
	Version string
	// Environment and Lifetime apply when a sandbox is created.
	Environment string
	Lifetime    time.Duration
	// SetupOutput receives the log of the project's setup command. It may be nil.
	SetupOutput io.Writer
}

// agentStart is a start that has been checked, and has not begun.
type agentStart struct {
	*Engine
	options  AgentOptions
	setup    *setup.Setup
	plan     *createPlan
	worktree agents.Worktree
	place    agentPlace
}

// CheckAgent reports what would stop StartAgent before it calls a provider.
func (e *Engine) CheckAgent(ctx context.Context, options AgentOptions) (*setup.Setup, error) {
	start, err := e.planAgent(ctx, options)
	if err != nil {
		return nil, err
	}
	return start.setup, nil
}

func (e *Engine) planAgent(ctx context.Context, options AgentOptions) (s *agentStart, err error) {
	s = &agentStart{Engine: e, options: options}
	if s.setup, err = e.AgentSetup(options.Agent); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.checkOptions(), e.requireCheckout()); err != nil {
		return nil, err
	}
	if s.setup.Quiet {
		caller := e.caller
		caller.Report = func(notice Notice) {
			if !notice.Step {
				e.report(notice)
			}
		}
		s.Engine = e.As(caller)
	}
	name := s.setup.Profile.Name
	if s.plan, err = s.planCreate(ctx, CreateOptions{
		Name: filepath.Base(e.checkout.Root) + "-" + name, Purpose: "agent " + name,
		Lifetime: options.Lifetime, Environment: options.Environment, Snapshot: model.NoSnapshot,
	}); err != nil {
		return nil, err
	}
	if err := s.checkProvider(); err != nil {
		return nil, err
	}
	s.place = e.agentPlace(e.checkout.Root, name, s.plan.acct.Name)
	s.shapeSandbox()
	for _, warning := range s.setup.Warnings {
		e.notice("%s", warning)
	}
	return s, nil
}

func (s *agentStart) checkOptions() (err error) {
	profile, options := s.setup.Profile, s.options
	switch {
	case profile.Daemon == nil && options.Mode == agents.ServeOnly:
		return fmt.Errorf("--serve-only needs an agent with a server, opencode or opencode2; %s runs only on a terminal", profile.Name)
	case profile.Daemon == nil && options.Worktree != "":
		return fmt.Errorf("--worktree needs an agent with a server, opencode or opencode2; %s runs only on a terminal", profile.Name)
	case options.Mode == agents.ServeOnly && len(options.Args) > 0:
		return errors.New("--serve-only starts no client to give arguments to")
	case options.Version != "" && !agents.IsVersion(options.Version):
		return fmt.Errorf("%q is not a version or a tag, such as 1.2.3 or %s", options.Version, agents.Newest)
	case options.Worktree != "":
		s.worktree, err = agents.ParseWorktree(options.Worktree)
	}
	return err
}

func (s *agentStart) checkProvider() error {
	caps, title := s.plan.acct.caps, s.plan.acct.Definition.Title
	switch {
	case !caps.Terminal:
		return fmt.Errorf("an agent needs a terminal, which is %w (%s); choose another --account", providers.ErrUnsupported, title)
	case len(s.setup.Secrets) > 0 && caps.Secrets != providers.SecretsInEnv:
		return fmt.Errorf("env.secret is %w: on %s, %s would pass through a file or a command line", providers.ErrUnsupported, title, s.setup.Secrets[0].Name)
	case caps.OnThisMachine && s.options.Lifetime > 0:
		return errors.New("an agent's sandbox on this machine has no lifetime, which would end its work unseen; leave --lifetime out")
	}
	for _, variable := range s.setup.Env {
		if s.setup.Profile.Owns(variable.Name) {
			s.notice("env: %s is refused, since sandbar sets it for %s", variable.Name, s.setup.Profile.Name)
		}
	}
	return cmp.Or(s.setup.Check(title, caps), s.setup.FitMounts(caps.Home))
}

// shapeSandbox turns the plan into one for the agent's sandbox.
func (s *agentStart) shapeSandbox() {
	acct, spec, launcher := s.plan.acct, &s.plan.spec, s.setup.Launcher
	spec.Workload, spec.PauseAtDeadline, spec.Dockerfile = providers.WorkloadAgent, acct.caps.PausesAtDeadline, launcher.Dockerfile
	if acct.caps.OnThisMachine {
		spec.Lifetime = 0
	}
	if slices.Contains(acct.caps.Networks, launcher.Network) {
		spec.Network = launcher.Network
	}
	if acct.caps.Proxy {
		spec.Egress = &launcher.Egress
	}
	spec.Resources.CPUCores = cmp.Or(launcher.Resources.CPUCores, spec.Resources.CPUCores)
	spec.Resources.MemoryMiB = cmp.Or(launcher.Resources.MemoryMiB, spec.Resources.MemoryMiB)
	for _, mount := range launcher.Mounts {
		if !path.IsAbs(mount.Target) {
			mount.Target = path.Join(acct.caps.Home, mount.Target)
		}
		spec.Mounts = append(spec.Mounts, mount)
	}
	// The layered settings are no part of the shape: a sandbox keeps those that it was made with.
	shape := fmt.Sprintf("%q %q %v %v", spec.Network, launcher.Egress, spec.Mounts, launcher.Resources)
	if acct.caps.OnThisMachine {
		shape += fmt.Sprintf("%s %q", acct.Options, s.dockerfile())
	}
	if acct.caps.Mounts {
		spec.Mounts = append(spec.Mounts, providers.Mount{Source: s.builds().versions(), Target: installsMount, ReadOnly: true})
	}
	s.plan.origin = model.FromAgent
	s.plan.agent = &model.Agent{Name: s.setup.Profile.Name, LimitUSD: s.plan.settings.MaxSessionCostUSD, Shape: model.HashText(shape)[:16]}
}

// StartAgent gets an agent's sandbox ready: built, running, synced and provisioned.
// The session is to be closed.
func (e *Engine) StartAgent(ctx context.Context, options AgentOptions) (*AgentSession, error) {
	s, err := e.planAgent(ctx, options)
	if err != nil {
		return nil, err
	}
	unlock, err := s.lockAgent(ctx, s.place)
	if err != nil {
		return nil, err
	}
	defer unlock()
	row, err := s.existingSandbox(ctx)
	if err != nil {
		return nil, err
	}
	var scan *Scan
	var scanning errgroup.Group
	scanning.Go(func() (err error) {
		scan, err = s.ScanCheckout(ctx)
		return err
	})
	supply, err := s.scanSupply(ctx, row)
	if err = cmp.Or(scanning.Wait(), err); err == nil {
		err = s.approveSupply(ctx, supply)
	}
	if err == nil && s.plan.acct.caps.Mounts {
		err = s.buildHere(ctx)
	}
	if err != nil {
		return nil, err
	}
	wasRunning := row.Sandbox != nil && row.State == model.Running
	row, fresh, err := s.ensureSandbox(ctx, row)
	if err != nil {
		return nil, err
	}
	session, err := s.furnish(ctx, row, scan, supply)
	switch {
	case err == nil || row.OnThisMachine:
		return session, err
	case fresh:
		// It holds no work yet, and would bill.
		return nil, errors.Join(err, s.undoCreate(ctx, s.plan.acct, row.Ref))
	case !wasRunning:
		// Nobody would expect it to bill, or to take the home with it at its deadline.
		stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), preserveLimit)
		defer cancel()
		stopErr := s.stopAgent(stopping, row.Ref, true)
		if stopErr == nil {
			return nil, err
		}
		err = errors.Join(err, stopErr)
	}
	s.mentionBill(row)
	return nil, err
}

func (e *Engine) lockAgent(ctx context.Context, place agentPlace) (unlock func(), err error) {
	return e.takeTurn(ctx, place.path("lock"), "another start or stop of this agent")
}

// existingSandbox returns the agent's sandbox as it stands, or a row without a record.
func (s *agentStart) existingSandbox(ctx context.Context) (model.Row, error) {
	rows, err := s.agentRows(s.setup.Profile.Name, s.plan.acct.Name)
	for _, row := range rows {
		if _, row, err := s.current(ctx, row.Ref); !errors.Is(err, ErrGone) {
			return row, err
		}
	}
	return model.Row{}, err
}

// ensureSandbox creates a sandbox unless the row's has the shape that is asked for.
func (s *agentStart) ensureSandbox(ctx context.Context, row model.Row) (_ model.Row, fresh bool, err error) {
	if row.Sandbox != nil {
		if row, err = s.finishMove(ctx, s.place, row); err != nil || row.Note.Agent.Shape == s.plan.agent.Shape {
			return row, false, err
		}
	}
	if row.Sandbox != nil {
		if s.otherClients(row.Ref, "") > 0 {
			return row, false, fmt.Errorf("the network, mounts, size or image of %s have changed, which needs a new sandbox: leave its other sessions, or run `sandbar agent stop`", row.Name)
		}
		s.notice("the setup of %s has changed, so its home moves to a new sandbox", row.Name)
		if err := s.park(ctx, row.Ref, false); err != nil {
			return row, false, err
		}
	}
	parked, isParked, err := s.place.parked().Read()
	if err != nil {
		return row, false, err
	}
	if s.plan.continues = isParked; isParked {
		s.plan.agent.CostUSD, s.plan.agent.LimitUSD = parked.Agent.CostUSD, parked.Agent.LimitUSD
	} else {
		s.mentionStaged(s.setup.Profile.Name)
	}
	if row, err = s.create(ctx, s.plan); err != nil || !isParked {
		// One that was restored holds work.
		return row, err == nil && row.Snapshot == nil, err
	}
	restored, err := s.unpark(ctx, s.place, parked, row.Ref)
	if err != nil {
		return row, false, errors.Join(err, s.undoCreate(ctx, s.plan.acct, row.Ref))
	}
	return restored, false, nil
}

// furnish brings a sandbox up to date with the checkout and the setup.
func (s *agentStart) furnish(ctx context.Context, row model.Row, scan *Scan, supply *agentSupply) (*AgentSession, error) {
	at, err := s.attach(ctx, row.Ref, acting)
	if err != nil {
		return nil, err
	}
	box, err := agentBox(at)
	if err != nil {
		return nil, err
	}
	launch := agents.Launch{Mode: s.options.Mode, Dir: s.subfolder(), Worktree: s.worktree, Hooks: s.setup.Hooks, Args: s.options.Args, Root: s.options.Root, Setup: supply.tree.Digest}
	if launch.Installed, err = s.install(ctx, at, box); err != nil {
		return nil, err
	}
	if err := s.syncAgent(ctx, at.Row, scan); err != nil {
		return nil, err
	}
	if launch.Password, err = s.provision(ctx, at.Ref, box, supply); err != nil {
		return nil, err
	}
	if launch.Variables, err = s.variables(ctx, at); err != nil {
		return nil, err
	}
	meter, err := box.ReadMeter(ctx, &at.Note.Agent.LimitUSD)
	if err != nil {
		return nil, err
	}
	agent, err := s.updateAgent(at.Ref, func(agent *model.Agent) {
		agent.Version, agent.CostUSD, agent.Unpulled, agent.SideWork = path.Base(launch.Installed), meter.Cost(), nil, nil
	})
	if err != nil {
		return nil, err
	}
	s.warnOfLimit(agent)
	return s.openSession(at.Ref, box, launch)
}

// syncAgent never undoes the agent's changes, and so never asks to: the agent goes on
// with the files that it has.
func (s *agentStart) syncAgent(ctx context.Context, row model.Row, scan *Scan) error {
	if row.Snapshot != nil && row.Snapshot.Digest == scan.tree.Digest {
		return nil
	}
	s.step("syncing %s", row.Name)
	caller := s.caller
	unpulled := fmt.Errorf("that would undo its changes, so it keeps the files that it has. Run `sandbar pull %s` first", row.Name)
	caller.Ask = func(ctx context.Context, request approval.Request) (approval.Decision, error) {
		switch {
		case request.Action == approval.Discard:
			return approval.Deny, unpulled
		case s.caller.Ask == nil:
			return approval.Deny, approval.Unanswered(request, "Nobody can be asked here.")
		}
		return s.caller.Ask(ctx, request)
	}
	_, err := s.As(caller).Sync(ctx, row.Ref, SyncOptions{Scan: scan})
	if errors.Is(err, unpulled) || row.Snapshot != nil && errors.Is(err, approval.ErrDenied) {
		s.notice("did not %v", err)
		return nil
	}
	if err == nil && row.Snapshot == nil {
		if err = s.EnsureSetup(ctx, row.Ref, s.options.SetupOutput); errors.Is(err, ErrSetupFailed) {
			s.notice("%v", err)
			return nil
		}
	}
	return err
}

// variables are the user's, with placeholders for the secrets where a proxy keeps them.
func (s *agentStart) variables(ctx context.Context, at *attached) ([]model.Variable, error) {
	variables := slices.Clone(s.setup.Env)
	if at.owner.caps.Proxy {
		guarded, err := at.owner.client.GuardSecrets(ctx, at.ID, s.setup.Secrets)
		return append(slices.DeleteFunc(variables, func(own model.Variable) bool {
			return slices.ContainsFunc(guarded, func(v model.Variable) bool { return v.Name == own.Name })
		}), guarded...), err
	}
	for _, secret := range s.setup.Secrets {
		variables = append(variables, secret.Variable)
	}
	return variables, nil
}
