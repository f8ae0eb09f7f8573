package dashboard

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

// keyFor is an action's key, or the way to it through the palette.
func (p *panel) keyFor(action keys.Action) string {
	return cmp.Or(p.keys.Key(action), p.keys.Key(keys.Palette)+string(action))
}

func (p *panel) offer(action keys.Action, label string) look.Hint {
	return look.Hint{Key: p.keyFor(action), Label: label}
}

func (p *panel) offers(actions ...keys.Action) []look.Hint {
	hints := make([]look.Hint, len(actions))
	for i, action := range actions {
		hints[i] = p.offer(action, p.keys.Label(action))
	}
	return hints
}

func (p *panel) drawFooter() string {
	if e := p.typing; e != nil {
		hints := ""
		if p.width >= 60 {
			hints = p.theme.Hints([]look.Hint{{Key: "enter", Label: "keep"}, {Key: "esc", Label: "clear"}}, p.width)
		}
		label := p.theme.Strong().On(e.label) + " "
		return look.Spread(label+e.input.Draw("", p.width-3-look.Width(label+hints)), hints, p.width-2, 0)
	}
	var hints []look.Hint
	switch front := p.front(); {
	case front != nil:
		if hints = front.hints(); hints[len(hints)-1].Key != p.keyFor(keys.Back) {
			hints = append(hints, p.offers(keys.Back)...)
		}
	case len(p.list.marks) > 0:
		hints = append(p.offers(keys.Destroy, keys.Sync, keys.Extend, keys.Pause, keys.Mark), p.offer(keys.Back, "unmark"))
	case len(p.list.shown) == 0:
		hints = p.offers(keys.New, keys.Run, keys.Leftovers, keys.Accounts, keys.AllProjects, keys.Palette, keys.Quit)
	default:
		hints = p.listHints()
	}
	return p.theme.Hints(append(hints, p.offers(keys.Help)...), p.width-2)
}

// listHints come most wanted first, since a narrow footer keeps only two or three.
func (p *panel) listHints() []look.Hint {
	row, _ := p.list.selected()
	actions := []keys.Action{keys.New, keys.Sync, keys.Run}
	if job, ok := p.jobInView(row); ok && job.Status == model.JobRunning {
		actions = append(actions, keys.Cancel)
	}
	actions = append(actions, keys.Preview, keys.Destroy, keys.Leftovers, keys.Filter, keys.Palette, keys.Watch, keys.Terminal, keys.Enter)
	if _, pane := p.columns(); pane == 0 {
		// Nothing else on screen shows that there is more than the list.
		actions = slices.Concat([]keys.Action{keys.Enter, keys.Run}, slices.DeleteFunc(actions, func(a keys.Action) bool { return a == keys.Enter || a == keys.Run }))
	}
	if agentOf(row) != nil {
		return append([]look.Hint{p.offer(keys.Agent, "attach"), p.offer(keys.CostLimit, "limit")}, p.offers(actions...)...)
	}
	return p.offers(actions...)
}

// lineEditor is text being typed in the footer, which takes effect as it changes.
type lineEditor struct {
	label   string
	input   *widget.Input
	changed func(text string)
}

func (p *panel) startTyping(label, text string, changed func(string)) {
	p.typing = &lineEditor{label, widget.NewInput(text), changed}
}

func (p *panel) edit(msg tea.Msg) {
	e, key := p.typing, ""
	if press, ok := msg.(tea.KeyPressMsg); ok {
		key = press.String()
	}
	switch key {
	case "enter":
		p.typing = nil
	case "esc":
		p.typing = nil
		e.changed("")
	case "up", "down":
		p.perform(keys.Action(key))
	default:
		if e.input.Update(msg) {
			e.changed(e.input.Value())
		}
	}
}
