package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"sandbar/engine/agents"
	"sandbar/engine/config"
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

// homeToSource is how much larger than a checkout a home may be, with all that is built in it.
const homeToSource = 8

// homeLimit bounds the bytes that are taken from a home, as an archive or as staged changes.
func homeLimit(cfg *config.Config) int64 { return homeToSource * int64(cfg.MaxSourceMiB) << 20 }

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
	err = box.PackHome(ctx, draft, homeLimit(at.cfg))
	if errors.Is(err, agents.ErrTooLarge) {
		err = fmt.Errorf("%w, which is %d times maxSourceMiB: remove what can be built again, or raise that", err, homeToSource)
	}
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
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
