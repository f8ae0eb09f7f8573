package dashboard

import (
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"sandbar/ui/dashboard/look"
)

const (
	// wideFrom is the width at which the list and a pane fit side by side.
	wideFrom = 80
	// Below these there is room only for a notice.
	leastWidth, leastHeight = 16, 6
	widestDialog            = 72
	// slowestTick keeps minutes current. Only a frame that shows seconds or a
	// spinner asks for the next one sooner.
	slowestTick = 20 * time.Second
)

// columns shares the width between the list and the pane. Either may get none.
func (p *panel) columns() (list, pane int) {
	switch {
	case p.screen != nil:
		return 0, p.width
	case p.width >= wideFrom && !p.options.Sidebar && !p.zoomed:
		list = min(max(32, p.width*3/10), 44)
		return list, p.width - list
	case p.focus == onList:
		return p.width, 0
	}
	return 0, p.width
}

// View implements tea.Model.
func (p *panel) View() tea.View {
	p.stale = slowestTick
	view := tea.NewView(strings.Join(p.frame(), "\n"))
	p.clock.Reset(p.stale)
	if p.desktop.ascii {
		view.Content = look.ASCII(view.Content)
	} else {
		view.Content = look.PlainEmoji(view.Content)
	}
	view.AltScreen, view.ReportFocus = true, true
	if p.mouse {
		view.MouseMode = tea.MouseModeCellMotion
	}
	return view
}

func (p *panel) redrawIn(delay time.Duration) { p.stale = min(p.stale, max(delay, time.Millisecond)) }

func (p *panel) spinner() string {
	const frameTime = 120 * time.Millisecond
	if p.dialog != nil {
		// The work may be waiting for the user, for hours.
		return "…"
	}
	p.redrawIn(frameTime)
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧")
	return string(frames[p.now().UnixMilli()/frameTime.Milliseconds()%int64(len(frames))])
}

func (p *panel) frame() []string {
	if p.width < leastWidth || p.height < leastHeight {
		return look.Block([]string{"sandbar", "needs room"}, p.width, p.height)
	}
	var body []string
	footer := ""
	switch status := p.drawStatus(p.width-6, min(3, p.height/5)); {
	case p.dialog != nil:
		body = p.drawBody(p.height - 2)
		footer = p.drawDialog(body)
	case len(status) == 1:
		// One line is set into the bottom edge, so that nothing moves.
		body = p.drawBody(p.height - 2)
		body[len(body)-1] = look.Splice(body[len(body)-1], " "+status[0]+" ", 2)
	default:
		body = append(p.drawBody(p.height-2-len(status)), look.Block(look.Indent(status), p.width, len(status))...)
	}
	if p.dialog == nil {
		footer = p.drawFooter()
	}
	return append(append([]string{p.drawHeader()}, body...), look.Fit(" "+footer, p.width))
}

func (p *panel) drawBody(height int) []string {
	listWidth, paneWidth := p.columns()
	body := make([]string, height)
	add := func(box look.Box, width int, focused bool) {
		if box.Border = look.Muted; focused {
			box.Border = p.theme.Accent
		}
		for i, line := range box.Draw(width, height) {
			body[i] += line
		}
	}
	if listWidth > 0 {
		add(p.drawList(listWidth-2, height-2), listWidth, p.focus == onList)
	}
	switch {
	case p.screen != nil:
		add(p.screen.draw(paneWidth-2, height-2), paneWidth, true)
	case paneWidth > 0:
		add(p.drawPane(paneWidth-2, height-2), paneWidth, p.focus != onList)
	}
	return body
}

// drawDialog lays the dialog over the body, and returns its footer.
func (p *panel) drawDialog(body []string) string {
	width := min(p.width-12, widestDialog)
	if p.width < 64 {
		// Scraps of what is behind would only be noise.
		width = p.width
		copy(body, look.Block(nil, p.width, len(body)))
	}
	card := p.dialog.Draw(p.theme, width-2, len(body)-2)
	if card.Border == look.Plain {
		card.Border = p.theme.Accent
	}
	card.Title = (look.Bold + card.Border).On(card.Title)
	height := min(len(card.Lines)+2, len(body))
	top := min(len(body)-height, max(1, len(body)/6))
	if look.Dim(body); width == p.width {
		top = 0
	}
	for i, line := range card.Draw(width, height) {
		body[top+i] = look.Splice(body[top+i], line, (p.width-width)/2)
	}
	return p.theme.Hints(card.Hints, p.width-2)
}

func (p *panel) title(text string, focused bool) string {
	if focused {
		return p.theme.Strong().On(text)
	}
	return look.Bold.On(text)
}
