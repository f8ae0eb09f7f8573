package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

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
		_, err = e.updateAgent(ref, func(agent *model.Agent) { agent.Unpulled, agent.SideWork = new(changes+len(side)), side })
	}
	return err
}

// agentResumed forgets what was final only while the sandbox stood still.
func (e *Engine) agentResumed(row model.Row) error {
	if row.Note.Agent == nil {
		return nil
	}
	_, err := e.updateAgent(row.Ref, func(agent *model.Agent) { agent.Unpulled, agent.SideWork = nil, nil })
	if row.OnThisMachine {
		err = cmp.Or(err, os.RemoveAll(string(e.staging(row.Ref))))
	}
	return err
}
