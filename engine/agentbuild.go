package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/mod/semver"

	"sandbar/engine/agents"
	"sandbar/model"
	"sandbar/records"
)

const (
	// installsMount is where a sandbox sees the agent's versions that are kept on this machine.
	installsMount   = "/opt/sandbar-agent"
	upgradeCheck    = 24 * time.Hour
	unusedBuildKept = 30 * 24 * time.Hour
)

// agentBuilds is the folder for one agent on one provider and image, shared by every project.
type agentBuilds string

// agentBuild is the version that sandboxes get.
type agentBuild struct {
	Version string `json:"version"`
	// CheckedAt is when a newer one was last looked for, and Newer one that was found
	// and has not been mentioned yet.
	CheckedAt model.Time `json:"checkedAt"`
	Newer     string     `json:"newer,omitzero"`
}

func (b agentBuilds) versions() string { return filepath.Join(string(b), "versions") }

func (b agentBuilds) current() records.Document[agentBuild] {
	return records.Document[agentBuild](filepath.Join(string(b), "build.json"))
}

func (s *agentStart) builds() agentBuilds {
	acct, name := s.plan.acct, s.setup.Profile.Name
	if image := acct.caps.Image + s.dockerfile(); image != "" {
		name += "@" + model.HashText(image)[:16]
	}
	return agentBuilds(filepath.Join(s.paths.State, "agents", "builds", acct.Definition.Name, name))
}

// dockerfile is the text of the setup's, if it has one. Building reports an unreadable one.
func (s *agentStart) dockerfile() string {
	text, _ := os.ReadFile(filepath.Join(cmp.Or(s.setup.Dockerfile, os.DevNull), "Dockerfile"))
	return string(text)
}

// npmVariables lead a sandbox's npm to the registry that the user's environment names. A
// login in its address is only for a sandbox on this machine that no agent works in.
func (e *Engine) npmVariables(withLogin bool) []model.Variable {
	registry := cmp.Or(e.getenv("npm_config_registry"), e.getenv("NPM_CONFIG_REGISTRY"))
	address, err := url.Parse(registry)
	if registry == "" || err != nil && !withLogin {
		return nil
	}
	if !withLogin && address.User != nil {
		e.notice("the login in npm_config_registry stays on this machine, so %s is asked without it", address.Host)
		address.User = nil
		registry = address.String()
	}
	return []model.Variable{{Name: "npm_config_registry", Value: model.Secret(registry)}}
}

// wantedVersion is the version or tag that the options ask for, given the current one.
func (s *agentStart) wantedVersion(current string) string {
	if s.options.Rebuild {
		current = ""
	}
	return cmp.Or(s.options.Version, current, agents.Newest)
}

// BuildAgent installs an agent, at its newest version unless the options name one,
// and returns the version. Where this machine cannot lend it to a sandbox, it is
// installed in the agent's own, which is left stopped unless it was running.
func (e *Engine) BuildAgent(ctx context.Context, options AgentOptions) (model.Agent, error) {
	options.Rebuild = true
	s, err := e.planAgent(ctx, options)
	if err != nil {
		return model.Agent{}, err
	}
	if s.plan.acct.caps.Mounts {
		err := s.buildHere(ctx)
		build, _, _ := s.builds().current().Read()
		return model.Agent{Name: s.setup.Profile.Name, Version: build.Version}, err
	}
	unlock, err := s.lockAgent(ctx, s.place)
	if err != nil {
		return model.Agent{}, err
	}
	defer unlock()
	return s.buildThere(ctx)
}

func (s *agentStart) buildThere(ctx context.Context) (agent model.Agent, err error) {
	before, err := s.existingSandbox(ctx)
	if err != nil {
		return agent, err
	}
	row, fresh, err := s.ensureSandbox(ctx, before)
	if err != nil {
		return agent, err
	}
	defer func() {
		if err != nil && fresh {
			err = errors.Join(err, s.undoCreate(ctx, s.plan.acct, row.Ref))
		} else if before.Sandbox == nil || before.State != model.Running {
			err = errors.Join(err, s.stopAgent(context.WithoutCancel(ctx), row.Ref, false))
		}
	}()
	at, err := s.attach(ctx, row.Ref, acting)
	if err != nil {
		return agent, err
	}
	installed, err := s.install(ctx, at, agents.Sandbox{Box: at.box, Profile: s.setup.Profile})
	if err != nil {
		return agent, err
	}
	return s.updateAgent(row.Ref, func(agent *model.Agent) { agent.Version = path.Base(installed) })
}

// install returns the folder in which a sandbox has the agent, installing it there if
// this machine does not lend it.
func (s *agentStart) install(ctx context.Context, at *attached, box agents.Sandbox) (string, error) {
	build, _, err := s.builds().current().Read()
	if err != nil || at.owner.caps.Mounts {
		return path.Join(installsMount, build.Version), err
	}
	version := s.wantedVersion(build.Version)
	if has, err := box.HasInstalled(ctx, version); err != nil || has && !s.options.Rebuild {
		return box.InstallDir(version), err
	}
	err = s.withinBuildTimeout(ctx, func(ctx context.Context) (err error) {
		version, err = box.Install(ctx, version, s.npmVariables(false))
		return err
	})
	if err == nil && version != build.Version {
		err = s.builds().current().Write(agentBuild{Version: version, CheckedAt: model.At(time.Now())})
	}
	return box.InstallDir(version), err
}

func (s *agentStart) withinBuildTimeout(ctx context.Context, build func(context.Context) error) error {
	name, limit := s.setup.Profile.Name, time.Duration(s.plan.settings.BuildTimeoutSeconds)*time.Second
	late := fmt.Errorf("it took more than %s; raise the buildTimeoutSeconds setting", model.ShortDuration(limit))
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	s.step("installing %s", name)
	err := build(ctx)
	if err == nil {
		return nil
	} else if errors.Is(context.Cause(ctx), late) {
		err = late
	}
	return fmt.Errorf("install %s on %s: %w", name, s.plan.acct.Name, err)
}

// buildHere installs the agent in a sandbox that holds nothing of the user's and has
// the account's own network, and keeps the result on this machine.
func (s *agentStart) buildHere(ctx context.Context) error {
	builds := s.builds()
	built := func() bool {
		build, _, _ := builds.current().Read()
		_, err := os.Stat(filepath.Join(builds.versions(), build.Version))
		return err == nil && !s.options.Rebuild && s.wantedVersion(build.Version) == build.Version
	}
	if built() {
		return nil
	}
	unlock, err := records.Lock(ctx, filepath.Join(string(builds), "lock"))
	if err != nil {
		return err
	}
	defer unlock()
	if built() {
		return nil
	}
	before, _, _ := builds.current().Read() // A damaged one is replaced.
	draft := filepath.Join(string(builds), "draft")
	defer os.RemoveAll(draft)
	version, err := s.buildDraft(ctx, s.wantedVersion(before.Version), draft)
	if err != nil {
		return err
	}
	builds.clearUnusedOthers()
	return builds.adopt(draft, version, before.Version)
}

func (s *agentStart) buildDraft(ctx context.Context, version, draft string) (_ string, err error) {
	plan, err := s.planCreate(ctx, CreateOptions{Name: "build-" + s.setup.Profile.Name, Purpose: "install an agent", Snapshot: model.NoSnapshot})
	if err != nil {
		return "", err
	}
	plan.spec.Lifetime = time.Duration(s.plan.settings.BuildTimeoutSeconds)*time.Second + time.Minute
	plan.fresh, plan.spec.Dockerfile = true, s.plan.spec.Dockerfile
	err = s.withinBuildTimeout(ctx, func(ctx context.Context) (err error) {
		row, err := s.create(ctx, plan)
		if err != nil {
			return err
		}
		defer func() {
			// The sandbox ends by itself at its deadline, and the build is sound without that.
			if err := s.As(Caller{}).undoCreate(ctx, plan.acct, row.Ref); err != nil {
				s.notice("%v", err)
			}
		}()
		s.step("installing %s", s.setup.Profile.Name)
		box := agents.Sandbox{Client: plan.acct.client, ID: row.ID, Profile: s.setup.Profile}
		if version, err = box.Install(ctx, version, s.npmVariables(true)); err != nil {
			return err
		}
		if err := cmp.Or(os.RemoveAll(draft), os.Mkdir(draft, 0o755), os.Chmod(draft, 0o755)); err != nil {
			return err
		}
		return box.FetchInstalled(ctx, version, draft)
	})
	return version, err
}

// adopt makes a draft the current version. The previous one stays, since it may be running.
func (b agentBuilds) adopt(draft, version, previous string) error {
	target := filepath.Join(b.versions(), version)
	if err := cmp.Or(os.MkdirAll(b.versions(), 0o755), os.Chmod(b.versions(), 0o755), os.RemoveAll(target), os.Rename(draft, target)); err != nil {
		return err
	}
	if version != previous {
		b.keepOnly(version, previous)
	}
	return b.current().Write(agentBuild{Version: version, CheckedAt: model.At(time.Now())})
}

// clearUnusedOthers empties the provider's builds that no start has used for long, such
// as those for an earlier image. Their folders stay, since a stopped sandbox may mount one.
func (b agentBuilds) clearUnusedOthers() {
	others, _ := os.ReadDir(filepath.Dir(string(b)))
	for _, entry := range others {
		other := agentBuilds(filepath.Join(filepath.Dir(string(b)), entry.Name()))
		if build, found, _ := other.current().Read(); found && other != b && time.Since(build.CheckedAt.Time) > unusedBuildKept {
			other.keepOnly()
		}
	}
}

func (b agentBuilds) keepOnly(versions ...string) {
	kept, _ := os.ReadDir(b.versions())
	for _, entry := range kept {
		if !slices.Contains(versions, entry.Name()) {
			_ = os.RemoveAll(filepath.Join(b.versions(), entry.Name())) // The next build tries again.
		}
	}
}

// lookForUpgrade asks at most once a day, and keeps quiet about a failure.
func (e *Engine) lookForUpgrade(ctx context.Context, builds agentBuilds, box agents.Sandbox) {
	due := false
	_, _ = builds.current().Update(func(build *agentBuild) error {
		if due = build.Version != "" && time.Since(build.CheckedAt.Time).Abs() >= upgradeCheck; !due {
			return records.ErrUnchanged
		}
		build.CheckedAt = model.At(time.Now())
		return nil
	})
	if !due {
		return
	}
	if newest, err := box.NewestVersion(ctx, e.npmVariables(false)); err == nil {
		_, _ = builds.current().Update(func(build *agentBuild) error {
			if semver.Compare("v"+newest, "v"+build.Version) > 0 {
				build.Newer = newest
			}
			return nil
		})
	}
}

// offerUpgrade mentions, once, what lookForUpgrade has found.
func (e *Engine) offerUpgrade(builds agentBuilds, name string) {
	_, _ = builds.current().Update(func(build *agentBuild) error {
		if build.Newer == "" {
			return records.ErrUnchanged
		}
		e.notice("%s %s is out, and you have %s: rebuild with `sandbar agent build --agent %[1]s`", name, build.Newer, build.Version)
		build.Newer = ""
		return nil
	})
}
