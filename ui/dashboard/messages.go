package dashboard

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"sandbar/model"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

type tone int

const (
	note tone = iota
	success
	warning
	failure
)

type message struct {
	at   time.Time
	tone tone
	text string
}

// messageLog is what the status line has said.
type messageLog struct {
	past []message
	// unseen counts the errors that the user has not opened.
	unseen int
	// reported keeps a standing problem from being announced at every look.
	reported map[string]bool
}

const (
	messagesKept = 200
	messageTime  = 6 * time.Second
)

// say puts untrusted text on the status line, and into the history.
func (p *panel) say(tone tone, text string) {
	past := append(p.messages.past, message{p.now(), tone, text})
	p.messages.past = past[max(0, len(past)-messagesKept):]
}

// complain reports a problem that the user did not just cause, once.
func (p *panel) complain(err error) {
	if text := err.Error(); !p.messages.reported[text] {
		if p.messages.reported == nil || len(p.messages.reported) > 50*messagesKept {
			p.messages.reported = map[string]bool{}
		}
		p.messages.reported[text] = true
		p.messages.unseen++
		p.say(failure, text)
	}
}

// fail shows in full why something that the user asked for went wrong.
func (p *panel) fail(title string, err error) {
	p.say(failure, err.Error())
	if p.dialog != nil || p.typing != nil {
		p.messages.unseen++
		return
	}
	p.dialog = &widget.Question{Title: title, Tone: look.Bad, Keys: p.keys, Body: func(width int) []string {
		return look.Wrap(look.Plain, err.Error(), width)
	}}
}

// alert reaches a user who is looking elsewhere: as a desktop notification where
// the terminal has them, and as a bell, which tmux shows on the window's name.
func (p *panel) alert(text string) {
	if p.notify {
		p.command(tea.SendNotification(tea.Notification{Title: "sandbar", Body: model.Printable(text), OnlyWhenUnfocused: true}))
		p.command(tea.Raw("\a"))
	}
}

func (p *panel) styleOf(tone tone) (style look.Style, mark string) {
	switch tone {
	case success:
		return look.Good, "✓ "
	case warning:
		return p.theme.Warn, "! "
	case failure:
		return look.Bad, "✗ "
	}
	return look.Plain, "· "
}

// drawStatus sets the latest message or task into the body's bottom edge. A long
// message also covers the lines above it.
func (p *panel) drawStatus(body []string) {
	var lines []string
	room := p.width - 6
	if n := len(p.tasks); n > 0 {
		t := p.tasks[n-1]
		line := p.theme.Accent.On(p.spinner()) + " " + model.Printable(t.describe())
		if t.progress != nil && t.progress.TotalBytes > 0 {
			line += " " + p.theme.Bar(float64(t.progress.Bytes)/float64(t.progress.TotalBytes), min(20, room-look.Width(line)-1))
		}
		lines = []string{look.Cut(line, room)}
	}
	if n := len(p.messages.past); n > 0 {
		last := p.messages.past[n-1]
		if left := messageTime - p.now().Sub(last.at); left > 0 && (lines == nil || last.at.After(p.tasks[len(p.tasks)-1].began)) {
			style, mark := p.styleOf(last.tone)
			lines = look.Hang(style.On(mark), style, last.text, room)
			p.redrawIn(left)
		}
	}
	if most := min(3, len(body)/4); len(lines) > most {
		lines = lines[:most]
		lines[most-1] = look.Cut(lines[most-1]+" …", room)
	}
	for i, line := range lines {
		if at := len(body) - len(lines) + i; len(lines) > 1 {
			body[at] = look.Splice(body[at], look.Fit("  "+line, p.width-2), 1)
		} else {
			body[at] = look.Splice(body[at], " "+line+" ", 2)
		}
	}
}

func (p *panel) showMessages() {
	p.messages.unseen = 0
	past := slices.Clone(p.messages.past)
	p.dialog = &widget.Question{Title: "Messages", Keys: p.keys, Body: func(width int) (lines []string) {
		for _, m := range slices.Backward(past) {
			style, mark := p.styleOf(m.tone)
			lines = append(lines, look.Hang(look.Muted.On(m.at.Format("15:04 "))+style.On(mark), look.Plain, m.text, width)...)
		}
		if len(lines) == 0 {
			return []string{look.Muted.On("Nothing has happened yet.")}
		}
		return lines
	}}
}
