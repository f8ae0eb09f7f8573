package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sandbar/model"
)

// AgentHome is an agent's home for one project and account.
type AgentHome struct {
	Project string      `json:"project"`
	Agent   model.Agent `json:"agent"`
	// Sandbox holds the home, or did if State is "saved" or "removed".
	Sandbox model.Ref  `json:"sandbox"`
	State   string     `json:"state"`
	UsedAt  model.Time `json:"usedAt"`
}

// The states of a home that has no sandbox. Of a removed one, only its unpulled changes are left.
const (
	savedHome   = "saved"
	removedHome = "removed"
)

// AgentHomes lists the homes of every project, from the records alone.
func (e *Engine) AgentHomes() ([]AgentHome, error) {
	listing, err := e.List(Scope{AllProjects: true, Gone: true})
	homes, now := []AgentHome{}, time.Now()
	places, _ := os.ReadDir(e.agentPlaces())
	for _, place := range places {
		parked, found, readErr := agentPlace(filepath.Join(e.agentPlaces(), place.Name())).parked().Read()
		if err = errors.Join(err, readErr); !found {
			continue
		}
		if work := e.workLeftBy(parked.From, parked.Agent); work.unknown == nil {
			parked.Agent.Unpulled = new(len(work.changes) + len(work.side))
		}
		homes = append(homes, AgentHome{parked.Project, parked.Agent, parked.From, savedHome, parked.At})
	}
	for _, row := range listing.Rows {
		if row.Note.Agent == nil {
			continue
		}
		home := AgentHome{string(row.Project), *row.Note.Agent, row.Ref, row.Standing(now), row.UpdatedAt}
		if row.Gone(now) {
			edits, _, _ := e.staging(row.Ref).edits().Read()
			if len(edits) == 0 || slices.ContainsFunc(homes, func(saved AgentHome) bool { return saved.Sandbox == row.Ref }) {
				continue
			}
			home.State, home.Agent.Unpulled, home.Agent.SideWork = removedHome, new(len(edits)), nil
		}
		homes = append(homes, home)
	}
	return homes, err
}

// findHome returns an agent's home in this checkout; "" is the configured agent.
func (e *Engine) findHome(name string) (AgentHome, error) {
	name, err := e.chosenAgent(name)
	if err != nil {
		return AgentHome{}, err
	}
	homes, err := e.AgentHomes()
	homes = slices.DeleteFunc(homes, func(home AgentHome) bool {
		return home.State == removedHome || home.Project != e.checkout.Root || home.Agent.Name != name ||
			e.caller.Account != "" && home.Sandbox.Account != e.caller.Account
	})
	switch {
	case err != nil:
		return AgentHome{}, err
	case len(homes) == 0:
		return AgentHome{}, fmt.Errorf("%w, and no saved home; `sandbar agent volume list` lists the homes", ErrNoAgent)
	case slices.ContainsFunc(homes, func(home AgentHome) bool { return home.Sandbox.Account != homes[0].Sandbox.Account }):
		return AgentHome{}, fmt.Errorf("%s has homes on several accounts: choose with --account", name)
	}
	return homes[0], nil
}

// ResetAgentHome removes an agent's home in this checkout, and its sandbox with it.
// Unpulled work is guarded as in Destroy.
func (e *Engine) ResetAgentHome(ctx context.Context, name string) (AgentHome, error) {
	home, err := e.findHome(name)
	if err != nil {
		return home, err
	}
	return home, e.removeHome(ctx, home)
}

// SaveAgentHome keeps an agent's home in this checkout on this machine and destroys its
// sandbox, so that the next start lays the home over a new one.
func (e *Engine) SaveAgentHome(ctx context.Context, name string, kill bool) (AgentHome, error) {
	home, err := e.findHome(name)
	if err != nil || home.State == savedHome {
		return home, err
	}
	unlock, err := e.lockAgent(ctx, e.placeOf(home))
	if err != nil {
		return home, err
	}
	defer unlock()
	if err := e.park(ctx, home.Sandbox, kill); err != nil {
		return home, err
	}
	return e.findHome(name)
}

func (e *Engine) placeOf(home AgentHome) agentPlace {
	return e.agentPlace(home.Project, home.Agent.Name, home.Sandbox.Account)
}

// PruneAgentHomes removes the stopped homes of projects that are gone, once they have
// been unused for the launcher's manual-prune-age. It returns those that it removed.
func (e *Engine) PruneAgentHomes(ctx context.Context) ([]AgentHome, error) {
	launcher, err := e.launcher()
	if err != nil {
		return nil, err
	}
	homes, err := e.AgentHomes()
	pruned := []AgentHome{}
	for _, home := range homes {
		if _, absent := os.Stat(home.Project); !errors.Is(absent, os.ErrNotExist) || home.State == string(model.Running) || time.Since(home.UsedAt.Time) < launcher.PruneAge {
			continue
		}
		if home.State == removedHome && !e.caller.DiscardWork {
			continue
		}
		if failure := e.removeHome(ctx, home); failure != nil {
			err = errors.Join(err, failure)
		} else {
			pruned = append(pruned, home)
		}
	}
	return pruned, err
}

func (e *Engine) removeHome(ctx context.Context, home AgentHome) error {
	unlock, err := e.lockAgent(ctx, e.placeOf(home))
	if err != nil {
		return err
	}
	defer unlock()
	staged := e.staging(home.Sandbox)
	switch {
	case home.State == removedHome:
		return os.RemoveAll(string(staged))
	case home.State != savedHome:
		_, err := e.Destroy(ctx, home.Sandbox)
		return err
	case e.caller.DiscardWork:
		return cmp.Or(e.placeOf(home).clear(), os.RemoveAll(string(staged)))
	}
	name := fmt.Sprintf("%s for %s", home.Agent.Name, home.Project)
	if err := e.approveRemoval(ctx, "Remove the saved home of "+name, e.workLeftBy(home.Sandbox, home.Agent)); err != nil {
		return err
	}
	e.mentionKept(name, home.Sandbox)
	return e.placeOf(home).clear()
}
