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

	"sandbar/engine/approval"
	"sandbar/engine/mirror"
	"sandbar/engine/source"
	"sandbar/model"
	"sandbar/records"
)

// An agent's home is its sandbox. Between two sandboxes, and where a provider cannot
// pause one, it is parked: an archive on this machine, with what is known of its files.
const (
	parkedArchive = "home.tar"
	parkedFiles   = "synced"
)

type parkedHome struct {
	// From is the sandbox that it was, and Into one that it has been unpacked in.
	From        model.Ref                  `json:"from"`
	Into        model.Ref                  `json:"into,omitzero"`
	Project     string                     `json:"project"`
	At          model.Time                 `json:"at"`
	Agent       model.Agent                `json:"agent"`
	Synced      *model.Synced              `json:"synced"`
	Received    received                   `json:"received"`
	Worktrees   map[string]mirror.Versions `json:"worktrees"`
	Provisioned provisioned                `json:"provisioned"`
	Credentials []string                   `json:"credentials"`
}

// livesIn reports whether a sandbox has all that the archive has.
func (p parkedHome) livesIn(row model.Row) bool {
	return p.From == row.Ref || p.Into == row.Ref && row.Snapshot != nil
}

func twoHomes(row model.Row) error {
	return fmt.Errorf("the agent has both a saved home and the sandbox %s, and each may hold work: run `sandbar pull %s` and `sandbar destroy %[2]s`, and the saved home is used", row.Name, row.ID)
}

func (p agentPlace) parked() records.Document[parkedHome] {
	return records.Document[parkedHome](p.path("parked.json"))
}

func (p agentPlace) clear() error {
	return cmp.Or(p.parked().Remove(), os.RemoveAll(p.path(parkedArchive)), os.RemoveAll(p.path(parkedFiles)))
}

// park ends the agent, saves its home here, and only then destroys the sandbox.
func (e *Engine) park(ctx context.Context, ref model.Ref, kill bool) error {
	own, row, err := e.current(ctx, ref)
	if err == nil && row.State == model.Paused {
		_, err = e.resume(ctx, own, row)
	}
	if err != nil {
		return err
	}
	// The archive holds the changes even if they cannot be listed.
	if err := e.settleAgent(ctx, ref, kill); err != nil {
		e.notice("%v", err)
	}
	at, err := e.attach(ctx, ref, looking)
	if err != nil {
		return err
	}
	place := e.agentPlaceOf(at.Row)
	if older, found, _ := place.parked().Read(); found && at.Snapshot == nil {
		// The home has not moved in yet, and must not be replaced by an empty one.
		_, err = e.destroy(ctx, own, at.Row)
		return err
	} else if found && !older.livesIn(at.Row) {
		return twoHomes(at.Row)
	}
	e.step("saving the home of %s", at.Name)
	if err := e.saveArchive(ctx, at, place.path(parkedArchive)); err != nil {
		return fmt.Errorf("the home could not be saved, so the sandbox is left running: %w", err)
	}
	parked := parkedHome{From: ref, Project: string(at.Project), At: model.At(time.Now()), Agent: *at.Note.Agent, Synced: at.Snapshot}
	var errs [4]error
	parked.Received, _, errs[0] = e.receivedFrom(ref).Read()
	parked.Worktrees, _, errs[1] = e.pulledFromWorktrees(ref).Read()
	parked.Provisioned, _, errs[2] = e.provisioned(ref).Read()
	parked.Credentials, _, errs[3] = e.credentialPaths(ref).Read()
	source.SaveFiles(place.path(parkedFiles), e.baseOf(at.Sandbox).Files)
	if err := cmp.Or(errors.Join(errs[:]...), place.parked().Write(parked)); err != nil {
		return err
	}
	_, err = e.destroy(ctx, own, at.Row)
	return err
}

func (e *Engine) saveArchive(ctx context.Context, at *attached, path string) error {
	box, err := agentBox(at)
	if err != nil {
		return err
	}
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(box.PackHome(ctx, draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

// unpark makes a parked home that of a new sandbox.
func (e *Engine) unpark(ctx context.Context, place agentPlace, parked parkedHome, ref model.Ref) (model.Row, error) {
	at, err := e.attach(ctx, ref, acting)
	if err != nil {
		return model.Row{}, err
	}
	box, err := agentBox(at)
	if err != nil {
		return model.Row{}, err
	}
	archive, err := os.Open(place.path(parkedArchive))
	if err != nil {
		return model.Row{}, fmt.Errorf("the agent's saved home is missing; start afresh with `sandbar agent volume reset`: %w", err)
	}
	defer archive.Close()
	e.step("restoring the home of %s", at.Name)
	if err := e.keepOutOfSnapshots(ref, parked.Credentials...); err != nil {
		return model.Row{}, err
	}
	if err := box.UnpackHome(ctx, archive); err != nil {
		return model.Row{}, fmt.Errorf("restore the agent's home from %s: %w", archive.Name(), err)
	}
	if files := source.LoadFiles(place.path(parkedFiles)); parked.Synced != nil && files != nil {
		source.SaveFiles(e.filesPath(ref, parked.Synced.Digest), files)
	}
	if taken, found, _ := e.receivedFrom(parked.From).Read(); found {
		// It may have been pulled from since.
		parked.Received = taken
	}
	if taken, found, _ := e.pulledFromWorktrees(parked.From).Read(); found {
		parked.Worktrees = taken
	}
	parked.Into = ref
	if err := errors.Join(
		e.receivedFrom(ref).Write(parked.Received), e.pulledFromWorktrees(ref).Write(parked.Worktrees), e.provisioned(ref).Write(parked.Provisioned),
		place.parked().Write(parked),
	); err != nil {
		return model.Row{}, err
	}
	row, err := e.update(ref, func(record *model.Sandbox) error {
		record.Snapshot = parked.Synced
		return nil
	})
	if err != nil {
		return row, err
	}
	// From here the sandbox holds the only copy, so no failure may undo it.
	if err := cmp.Or(place.clear(), e.handOnStaging(parked.From, row)); err != nil {
		e.notice("%v", err)
	}
	return row, nil
}

// finishMove deals with a parked home beside a live sandbox, which a killed client leaves.
func (e *Engine) finishMove(ctx context.Context, place agentPlace, row model.Row) (model.Row, error) {
	parked, found, err := place.parked().Read()
	switch {
	case !found:
		return row, err
	case parked.livesIn(row):
		return row, place.clear()
	case row.Snapshot != nil:
		return row, twoHomes(row)
	}
	return e.unpark(ctx, place, parked, row.Ref)
}

// AgentHome is an agent's home for one project and account.
type AgentHome struct {
	Project string      `json:"project"`
	Agent   model.Agent `json:"agent"`
	// Sandbox holds the home, or did if State is "saved".
	Sandbox model.Ref  `json:"sandbox"`
	State   string     `json:"state"`
	UsedAt  model.Time `json:"usedAt"`
}

const savedHome = "saved"

// AgentHomes lists the homes of every project, from the records alone.
func (e *Engine) AgentHomes() ([]AgentHome, error) {
	listing, err := e.List(Scope{AllProjects: true})
	homes := []AgentHome{}
	for _, row := range listing.Rows {
		if row.Note.Agent != nil {
			homes = append(homes, AgentHome{string(row.Project), *row.Note.Agent, row.Ref, row.Standing(time.Now()), row.UpdatedAt})
		}
	}
	places, _ := os.ReadDir(e.agentPlaces())
	for _, place := range places {
		parked, found, readErr := agentPlace(filepath.Join(e.agentPlaces(), place.Name())).parked().Read()
		if err = errors.Join(err, readErr); found {
			homes = append(homes, AgentHome{parked.Project, parked.Agent, parked.From, savedHome, parked.At})
		}
	}
	return homes, err
}

// ResetAgentHome removes an agent's home in this checkout, and its sandbox with it.
// It asks before it discards unpulled work.
func (e *Engine) ResetAgentHome(ctx context.Context, name string) (AgentHome, error) {
	name, err := e.chosenAgent(name)
	if err != nil {
		return AgentHome{}, err
	}
	homes, err := e.AgentHomes()
	homes = slices.DeleteFunc(homes, func(home AgentHome) bool {
		return home.Project != e.checkout.Root || home.Agent.Name != name || e.caller.Account != "" && home.Sandbox.Account != e.caller.Account
	})
	switch {
	case err != nil:
		return AgentHome{}, err
	case len(homes) == 0:
		return AgentHome{}, fmt.Errorf("%w, and so no home to reset", ErrNoAgent)
	case homes[0].Sandbox.Account != homes[len(homes)-1].Sandbox.Account:
		return AgentHome{}, fmt.Errorf("%s has homes on several accounts: choose with --account", name)
	}
	return homes[0], e.removeHome(ctx, homes[0])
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
		if failure := e.removeHome(ctx, home); failure != nil {
			err = errors.Join(err, failure)
		} else {
			pruned = append(pruned, home)
		}
	}
	return pruned, err
}

func (e *Engine) removeHome(ctx context.Context, home AgentHome) error {
	place := e.agentPlace(home.Project, home.Agent.Name, home.Sandbox.Account)
	unlock, err := e.lockAgent(ctx, place)
	if err != nil {
		return err
	}
	defer unlock()
	if home.State != savedHome {
		_, err := e.Destroy(ctx, home.Sandbox)
		return err
	}
	if unpulled := home.Agent.Unpulled; unpulled == nil || *unpulled > 0 {
		detail := approval.Detail{Label: "Unpulled when it stopped", Value: "unknown"}
		if unpulled != nil {
			detail.Value = model.Count(*unpulled, "change")
		}
		question := fmt.Sprintf("Remove the saved home of %s for %s, and the work in it?", home.Agent.Name, home.Project)
		if err := e.approveDiscard(ctx, question, []approval.Detail{detail}); err != nil {
			return err
		}
	}
	return cmp.Or(place.clear(), os.RemoveAll(string(e.staging(home.Sandbox))))
}
