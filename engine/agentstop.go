package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"sandbar/engine/approval"
	"sandbar/engine/config"
	"sandbar/model"
)

// StopAgent ends an agent, at once if kill is set, and stops its sandbox. The home,
// the unpulled changes in it included, is there again at the next start.
func (e *Engine) StopAgent(ctx context.Context, ref model.Ref, kill bool) (model.Row, error) {
	row, err := e.Row(ref)
	if err == nil {
		_, err = agentBox(&attached{Row: row})
	}
	if err != nil {
		return row, err
	}
	unlock, err := e.lockAgent(ctx, e.agentPlaceOf(row))
	if err != nil {
		return row, err
	}
	defer unlock()
	if err := e.stopAgent(ctx, ref, kill); err != nil {
		return row, fmt.Errorf("stop %s: %w", row.Name, err)
	}
	return e.Row(ref)
}

func (e *Engine) stopAgent(ctx context.Context, ref model.Ref, kill bool) error {
	own, row, err := e.current(ctx, ref)
	if err != nil || row.State == model.Paused {
		return err
	}
	e.step("stopping %s", row.Name)
	if !own.caps.Pause.KeepsFiles() {
		return e.park(ctx, ref, kill)
	}
	// Pausing keeps the files whatever fails here, and ends the bill.
	if err := e.settleAgent(ctx, ref, kill); err != nil {
		e.notice("%v", err)
	}
	if _, err = e.Pause(ctx, ref); err != nil {
		return errors.Join(err, e.agentResumed(row))
	}
	return nil
}

// settleAgent ends the agent, and notes its cost and its changes, which are then final.
func (e *Engine) settleAgent(ctx context.Context, ref model.Ref, kill bool) error {
	at, err := e.attach(ctx, ref, looking)
	if err != nil {
		return err
	}
	box, err := agentBox(at)
	if err == nil {
		err = box.Stop(ctx, kill)
	}
	if err == nil {
		_, err = e.RefreshAgent(ctx, ref, true)
	}
	changes, stageErr := e.stageAgent(ctx, ref)
	if err = cmp.Or(err, stageErr); err != nil {
		return err
	}
	side, err := box.SideWork(ctx)
	if err == nil {
		_, err = e.updateAgent(ref, func(agent *model.Agent) { agent.Unpulled = new(changes + len(side)) })
	}
	return err
}

// agentResumed forgets what was final only while the sandbox stood still.
func (e *Engine) agentResumed(row model.Row) error {
	if row.Note.Agent == nil {
		return nil
	}
	_, err := e.updateAgent(row.Ref, func(agent *model.Agent) { agent.Unpulled = nil })
	if row.OnThisMachine {
		err = cmp.Or(err, os.RemoveAll(string(e.staging(row.Ref))))
	}
	return err
}

// guardAgentWork asks before a sandbox is destroyed with work that is nowhere else.
// Settled means that it has none, or that it was given up. What is staged of a sandbox
// that has gone already is not.
func (e *Engine) guardAgentWork(ctx context.Context, row model.Row) (settled bool, err error) {
	if !row.IsAgent() {
		return false, nil
	}
	details, err := e.unpulledWork(ctx, row)
	if errors.Is(err, ErrGone) || ctx.Err() != nil {
		return false, ctx.Err()
	}
	question := fmt.Sprintf("Destroy %s, and with it the work that `sandbar pull` has not brought home?", row.Name)
	if err != nil {
		question = fmt.Sprintf("Destroy %s, although it may hold work that has not been pulled?", row.Name)
		details = []approval.Detail{{Label: "It could not be checked", Value: err.Error()}}
	}
	if len(details) > 0 {
		return true, e.approveDiscard(ctx, question, details)
	}
	return true, nil
}

func (e *Engine) approveDiscard(ctx context.Context, question string, details []approval.Detail) error {
	// Without resources, no rule and no saved answer settles it.
	return e.approve(ctx, &config.Config{}, &account{}, approval.Request{Action: approval.Discard, Question: question, Details: details})
}

func (e *Engine) unpulledWork(ctx context.Context, row model.Row) ([]approval.Detail, error) {
	own, row, err := e.current(ctx, row.Ref)
	if err != nil {
		return nil, err
	}
	if agent := row.Note.Agent; row.State == model.Paused && agent != nil && agent.Unpulled != nil {
		if *agent.Unpulled == 0 {
			return nil, nil
		} else if !row.OnThisMachine {
			return []approval.Detail{{Label: "Unpulled when it stopped", Value: model.Count(*agent.Unpulled, "change")}}, nil
		}
	}
	if row.State == model.Paused && row.OnThisMachine {
		// That costs nothing, and starts no agent.
		if _, err := e.resume(ctx, own, row); err != nil {
			return nil, err
		}
	}
	c, err := e.compareLive(ctx, row.Ref)
	if err != nil {
		return nil, err
	}
	defer c.tree.Close()
	var paths []string
	for _, change := range c.changes {
		paths = append(paths, change.Label())
	}
	box, err := agentBox(c.sandbox)
	if err != nil {
		return nil, err
	}
	side, err := box.SideWork(ctx)
	return append(listed("Not pulled", paths), listed("Branches and stashes that no folder shows", side)...), err
}
