package engine

import (
	"context"
	"errors"
	"math"

	"sandbar/engine/agents"
	"sandbar/model"
)

// RefreshAgent reads the cost that an agent has reported, and never resumes its
// sandbox. Unless a user asked, it leaves alone one that a request would keep awake.
func (e *Engine) RefreshAgent(ctx context.Context, ref model.Ref, asked bool) (model.Agent, error) {
	at, err := e.attach(ctx, ref, looking)
	if err != nil {
		return model.Agent{}, err
	}
	box, err := agentBox(at)
	if err != nil {
		return model.Agent{}, err
	}
	if at.owner.caps.SleepsWhenIdle && !asked {
		return *at.Note.Agent, nil
	}
	meter, err := box.ReadMeter(ctx, nil)
	if err != nil {
		return *at.Note.Agent, err
	}
	return e.updateAgent(ref, func(agent *model.Agent) { agent.CostUSD = meter.Cost() })
}

// SetAgentLimit changes the cost limit of one sandbox, at once; 0 lifts it. With reset,
// what was spent so far no longer counts. A stopped sandbox takes a limit at its next start.
func (e *Engine) SetAgentLimit(ctx context.Context, ref model.Ref, usd float64, reset bool) (model.Agent, error) {
	if usd < 0 || math.IsNaN(usd) || math.IsInf(usd, 0) {
		return model.Agent{}, errors.New("a cost limit must be a positive amount of US dollars")
	}
	at, err := e.attach(ctx, ref, looking)
	if row, _ := e.Row(ref); errors.Is(err, ErrPaused) && !reset && row.Note.Agent != nil {
		return e.updateAgent(ref, func(agent *model.Agent) { agent.LimitUSD = usd })
	} else if err != nil {
		return model.Agent{}, err
	}
	box, err := agentBox(at)
	if err != nil {
		return model.Agent{}, err
	}
	var meter agents.Meter
	if reset {
		meter, err = box.ResetMeter(ctx, usd)
	} else {
		meter, err = box.ReadMeter(ctx, &usd)
	}
	if err != nil {
		return model.Agent{}, err
	}
	return e.updateAgent(ref, func(agent *model.Agent) { agent.LimitUSD, agent.CostUSD = usd, meter.Cost() })
}

func (e *Engine) warnOfLimit(agent model.Agent) {
	if agent.AtLimit() {
		e.notice("%s does no more model work (%s): raise the limit with `sandbar agent limit USD`", agent.Name, agent.Spend())
	}
}
