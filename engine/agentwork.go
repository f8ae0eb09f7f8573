package engine

import (
	"context"
	"errors"
	"slices"

	"sandbar/engine/approval"
	"sandbar/engine/config"
	"sandbar/model"
)

// agentWork is what an agent's home holds, and the checkout does not.
type agentWork struct {
	// changes can be staged, and so outlast the home. side are branches and stashes, which cannot.
	changes, side []string
	// unknown is why the home could not be looked at, or its changes not be staged.
	unknown error
}

func (w agentWork) wouldBeLost() bool { return len(w.side) > 0 || w.unknown != nil }

func (w agentWork) none() bool { return len(w.changes) == 0 && !w.wouldBeLost() }

// guardAgentWork asks before a sandbox with unpulled work is destroyed, and stages that
// work. It reports whether what is staged may go with the sandbox.
func (e *Engine) guardAgentWork(ctx context.Context, row model.Row) (dropStaged bool, err error) {
	if !row.IsAgent() || e.caller.DiscardWork {
		return row.IsAgent(), nil
	}
	removal := "Destroy " + row.Name
	work, final := e.workIn(ctx, row.Ref)
	if errors.Is(work.unknown, ErrGone) || ctx.Err() != nil || work.none() {
		return work.none(), ctx.Err()
	}
	if err := e.approveRemoval(ctx, removal, work); err != nil {
		return false, err
	}
	if !final && work.unknown == nil {
		// The agent may have worked on while the question stood.
		latest := agentWork{unknown: e.settleAgent(ctx, row.Ref, false)}
		if latest.unknown == nil {
			latest, _ = e.workIn(ctx, row.Ref)
		}
		if latest.unknown != nil || !slices.Equal(latest.side, work.side) {
			if err := e.approveRemoval(ctx, removal, latest); err != nil {
				return false, errors.Join(err, e.agentResumed(row))
			}
		}
	}
	e.mentionKept(row.Name, row.Ref)
	return false, nil
}

func (e *Engine) approveRemoval(ctx context.Context, removal string, work agentWork) error {
	request := approval.Request{
		Action: approval.Discard, Irreversible: work.wouldBeLost(),
		Details: slices.Concat(
			listed("Not pulled, and kept on this machine for `sandbar pull`", work.changes),
			listed("Branches and stashes that no folder shows, and that would be lost", work.side),
		),
	}
	switch {
	case work.none():
		return nil
	case work.unknown != nil:
		request.Question = removal + ", although work that has not been pulled may be lost?"
		request.Details = append(request.Details, approval.Detail{Label: "It could not be copied", Value: work.unknown.Error()})
	case work.wouldBeLost():
		request.Question = removal + ", and with it work that `sandbar pull` cannot bring home?"
	default:
		request.Question = removal + ", which holds changes that have not been pulled?"
	}
	// Without resources, no rule and no saved answer settles it.
	return e.approve(ctx, &config.Config{}, &account{}, request)
}

// workIn looks at a sandbox. Final means that it stands still, and that its changes are staged.
func (e *Engine) workIn(ctx context.Context, ref model.Ref) (work agentWork, final bool) {
	own, row, err := e.current(ctx, ref)
	if err == nil && row.State == model.Paused {
		if agent := row.Note.Agent; agent != nil && agent.Unpulled != nil {
			return e.workLeftBy(ref, *agent), true
		} else if row.OnThisMachine {
			// That costs nothing.
			_, err = e.resume(ctx, own, row)
		}
	}
	if err != nil {
		return agentWork{unknown: err}, false
	}
	c, err := e.compareLive(ctx, ref)
	if err != nil {
		return agentWork{unknown: err}, false
	}
	defer c.tree.Close()
	for _, change := range c.changes {
		work.changes = append(work.changes, change.Label())
	}
	box, err := agentBox(c.sandbox)
	if err == nil {
		work.side, err = box.SideWork(ctx)
	}
	work.unknown = err
	return work, false
}

// workLeftBy is the work of a sandbox that has stopped, less what was pulled since.
func (e *Engine) workLeftBy(ref model.Ref, agent model.Agent) agentWork {
	edits, _, err := e.staging(ref).edits().Read()
	work := agentWork{side: agent.SideWork, unknown: err}
	if agent.Unpulled == nil {
		work = agentWork{unknown: errors.New("its changes could not all be read when it stopped")}
	}
	for _, edit := range edits {
		work.changes = append(work.changes, model.Incoming{Path: edit.Path, Worktree: edit.Worktree}.Label())
	}
	return work
}

func (e *Engine) mentionKept(name string, ref model.Ref) {
	if e.staging(ref).holdsChanges() {
		e.notice("the unpulled changes of %s are kept: `sandbar pull %s` brings them home, and `sandbar destroy %[2]s --discard` drops them", name, ref.ID)
	}
}
