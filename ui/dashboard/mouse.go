package dashboard

import (
	tea "charm.land/bubbletea/v2"

	"sandbar/ui/dashboard/keys"
)

func (p *panel) toggleMouse() {
	if p.mouse = !p.mouse; p.mouse {
		p.say(note, "Mouse on")
	} else {
		p.say(note, "Mouse off: the terminal selects text")
	}
}

// pointer only moves and selects. Nothing is run, approved or destroyed by a click.
func (p *panel) pointer(msg tea.MouseMsg) {
	const firstLine = 2
	at := msg.Mouse()
	listWidth, paneWidth := p.columns()
	p.lastKey = p.now()
	if _, isWheel := msg.(tea.MouseWheelMsg); isWheel {
		p.wheel(at, at.X < listWidth)
		return
	}
	if _, isClick := msg.(tea.MouseClickMsg); !isClick || at.Button != tea.MouseLeft || p.dialog != nil || at.Y < firstLine-1 {
		return
	}
	switch line := at.Y - firstLine; {
	case p.screen != nil:
		p.screen.click(line)
	case at.X < listWidth && line >= 0:
		p.focus = onList
		p.list.cursor.Click(line/rowHeight, len(p.list.shown))
	case at.X < listWidth || p.pane == nil:
	case line < 0:
		p.showTab(p.tabAt(at.X-listWidth-2, paneWidth-4))
	default:
		p.focus = onPane
		p.pane.click(line)
	}
}

func (p *panel) tabAt(column, width int) int {
	gap := tabGap(width)
	if gap == 0 {
		return p.tab + 1
	}
	for tab, name := range tabNames {
		if column -= len(name) + gap; column < 0 {
			return tab
		}
	}
	return p.tab
}

func (p *panel) wheel(at tea.Mouse, overList bool) {
	const linesPerNotch = 3
	action, key := keys.Down, tea.KeyDown
	if at.Button == tea.MouseWheelUp {
		action, key = keys.Up, tea.KeyUp
	} else if at.Button != tea.MouseWheelDown {
		return
	}
	switch {
	case p.dialog != nil:
		p.dialog.Update(tea.KeyPressMsg{Code: key})
	case p.screen != nil:
		p.screen.act(action)
	case overList:
		p.list.move(action)
	case p.pane != nil:
		if p.focus = onPane; p.pane.hasDetail() {
			p.focus = onDetail
		}
		for range linesPerNotch {
			p.pane.act(action)
		}
	}
}
