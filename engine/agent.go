package engine

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"sandbar/engine/agents"
	"sandbar/engine/agents/setup"
	"sandbar/model"
	"sandbar/records"
)

// ErrNoAgent means that an agent has no sandbox in this checkout.
var ErrNoAgent = errors.New("the agent has no sandbox here")

// AgentNames lists the agents that can be run.
func AgentNames() []string { return agents.Names() }

func (e *Engine) agentSources() setup.Sources {
	return setup.Sources{Home: e.paths.Home, Getenv: e.getenv, Checkout: e.checkout}
}

// AgentSetup reads what an agent would be started with; "" is the configured agent.
func (e *Engine) AgentSetup(name string) (*setup.Setup, error) {
	if _, err := agents.Find(cmp.Or(name, agents.Default)); err != nil {
		return nil, err
	}
	if err := e.requireAgentTrust(); err != nil {
		return nil, err
	}
	return e.agentSources().Load(name)
}

func (e *Engine) requireAgentTrust() error {
	gated, err := e.agentSources().Gated()
	if err != nil {
		return err
	}
	return e.sources().RequireTrust(gated...)
}

// launcher is for stopping and removing, which go on whatever the project's files are.
func (e *Engine) launcher() (setup.Launcher, error) {
	sources := e.agentSources()
	if err := e.requireAgentTrust(); err != nil {
		e.notice("%v", err)
		sources.Checkout = model.Checkout{}
	}
	return sources.ReadLauncher()
}

func (e *Engine) chosenAgent(name string) (string, error) {
	if name != "" {
		_, err := agents.Find(name)
		return name, err
	}
	launcher, err := e.launcher()
	return launcher.Agent, err
}

// agentRows lists an agent's sandboxes in this checkout; "" is every account.
func (e *Engine) agentRows(name, account string) ([]model.Row, error) {
	listing, err := e.List(Scope{})
	return slices.DeleteFunc(listing.Rows, func(row model.Row) bool {
		return row.Note.Agent == nil || row.Note.Agent.Name != name || account != "" && row.Account != account
	}), err
}

// FindAgent returns an agent's sandbox in this checkout; "" is the configured agent.
func (e *Engine) FindAgent(name string) (model.Row, error) {
	name, err := e.chosenAgent(name)
	if err != nil {
		return model.Row{}, err
	}
	rows, err := e.agentRows(name, e.caller.Account)
	var accounts []string
	for _, row := range rows {
		accounts = append(accounts, row.Account)
	}
	switch {
	case err != nil:
		return model.Row{}, err
	case len(rows) == 0:
		return model.Row{}, fmt.Errorf("%w: start it with `sandbar agent run --agent %s`", ErrNoAgent, name)
	case slices.ContainsFunc(accounts, func(account string) bool { return account != accounts[0] }):
		return model.Row{}, fmt.Errorf("%s has sandboxes on %s: choose with --account", name, strings.Join(accounts, " and "))
	}
	return rows[0], nil
}

// agentBox is an attached sandbox as its agent's scripts see it.
func agentBox(at *attached) (agents.Sandbox, error) {
	if at.Note.Agent == nil {
		return agents.Sandbox{}, fmt.Errorf("%s is not a sandbox that `sandbar agent` made on this machine", at.Name)
	}
	profile, err := agents.Find(at.Note.Agent.Name)
	return agents.Sandbox{Box: at.box, Profile: profile}, err
}

// agentPlace is the folder for what outlasts the sandboxes of one project, agent and account.
type agentPlace string

func (e *Engine) agentPlaces() string { return filepath.Join(e.paths.State, "agents", "homes") }

func (e *Engine) agentPlace(project, agent, account string) agentPlace {
	return agentPlace(filepath.Join(e.agentPlaces(), agent+"-"+model.HashText(project + "\x00" + account)[:16]))
}

func (e *Engine) agentPlaceOf(row model.Row) agentPlace {
	return e.agentPlace(string(row.Project), row.Note.Agent.Name, row.Account)
}

func (p agentPlace) path(names ...string) string {
	return filepath.Join(string(p), filepath.Join(names...))
}

// updateAgent changes what is noted of a sandbox's agent, if it has one.
func (e *Engine) updateAgent(ref model.Ref, change func(*model.Agent)) (model.Agent, error) {
	changed := false
	note, err := e.note(ref).Update(func(note *model.Note) error {
		if note.Agent == nil {
			return records.ErrUnchanged
		}
		before := *note.Agent
		change(note.Agent)
		if changed = !reflect.DeepEqual(before, *note.Agent); !changed {
			return records.ErrUnchanged
		}
		return nil
	})
	if err == nil && changed {
		err = e.wakeWatchers(ref)
	}
	return *cmp.Or(note.Agent, &model.Agent{}), err
}
