package dashboard

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

func agentOf(row model.Row) *model.Agent {
	if row.Sandbox == nil {
		return nil
	}
	return row.Note.Agent
}

// agentTag marks an agent's sandbox in the list, with its cost once there is one to tell.
func agentTag(row model.Row) string {
	tag := look.Special.On("◆ agent")
	switch agent := agentOf(row); {
	case agent == nil || agent.CostUSD == nil && agent.LimitUSD == 0:
		return tag
	case agent.AtLimit():
		return tag + " " + look.Bad.On(agent.Spend())
	default:
		return tag + " " + agent.Spend()
	}
}

// attachAgent attaches to the selected sandbox's agent, or else offers to start one.
func (p *panel) attachAgent(row model.Row) {
	if agent := agentOf(row); agent != nil {
		p.runAgent(row, agent.Name)
	} else {
		p.askToStartAgent()
	}
}

func (p *panel) askToStartAgent() {
	var items []widget.Item
	for _, name := range engine.AgentNames() {
		items = append(items, widget.Item{Text: name, Pick: func() { p.runAgent(model.Row{}, name) }})
	}
	picker := &widget.Picker{Title: "Start an agent", Verb: "start"}
	picker.SetItems(items)
	p.dialog = picker
}

// runAgent hands the terminal to `sandbar agent run`, which asks its own questions there.
func (p *panel) runAgent(row model.Row, name string) {
	account := p.caller(row, nil).Account
	p.start(&task{doing: "starting " + name, row: row, work: func(_ context.Context, eng *engine.Engine) (func(), error) {
		self, err := p.desktop.executable()
		if err == nil {
			// Trust is then asked for in a dialog, and a broken setup reported here.
			_, err = eng.AgentSetup(name)
		}
		if err != nil {
			return nil, err
		}
		return func() {
			run := p.child(self, "agent", "run", "--agent="+name, "--account="+account, "--dir", eng.Checkout().Dir)
			p.command(tea.Exec(shellSession{run}, p.onReturn(func(err error) {
				if p.lookAgain(); err != nil {
					p.fail("Failed starting "+name, err)
				}
			})))
		}, nil
	}})
}

// onAgent wraps an action that only an agent's sandbox has.
func (p *panel) onAgent(do func(model.Row)) func(model.Row) {
	return func(row model.Row) {
		if agentOf(row) == nil {
			p.say(warning, "No agent lives in "+row.Name)
			return
		}
		do(row)
	}
}

func (p *panel) stopAgent(kill bool) func(model.Row) {
	return p.onAgent(func(row model.Row) {
		p.start(&task{doing: "stopping " + row.Name, row: row, work: func(ctx context.Context, eng *engine.Engine) (func(), error) {
			_, err := eng.StopAgent(ctx, row.Ref, kill)
			return p.succeeded(err, func() string { return "Stopped " + row.Name + "; its home is kept" }), err
		}})
	})
}

func (p *panel) askForCostLimit(row model.Row) {
	agent := agentOf(row)
	limit := &widget.Field{Label: "Limit", Placeholder: "5.00, or none", Help: "In US dollars. It applies at once, to this sandbox only."}
	form := &widget.Form{Title: "Cost limit of " + row.Name, Verb: "set", Intro: "Model cost so far: " + agent.Spend(), Fields: []*widget.Field{limit}}
	form.Submit = func() bool {
		usd, err := model.ParseCostLimit(limit.Text())
		if form.Problem = err; err == nil {
			p.start(&task{doing: "setting the limit", row: row, work: func(ctx context.Context, eng *engine.Engine) (func(), error) {
				changed, err := eng.SetAgentLimit(ctx, row.Ref, usd, false)
				return p.succeeded(err, func() string { return "Model cost: " + changed.Spend() }), err
			}})
		}
		return err == nil
	}
	p.dialog = form
}
