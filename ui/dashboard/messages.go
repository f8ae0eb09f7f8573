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
	past    []message
	current message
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
	p.record(tone, text)
	p.messages.current = message{p.now(), tone, text}
}

// record is for what the screen shows already.
func (p *panel) record(tone tone, text string) {
	p.messages.past = append(p.messages.past, message{p.now(), tone, text})
	p.messages.past = p.messages.past[max(0, len(p.messages.past)-messagesKept):]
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
	if p.dialog != nil || p.typing != nil {
		p.say(failure, err.Error())
		p.messages.unseen++
		return
	}
	p.record(failure, err.Error())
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

// drawStatus is the latest message or task. Only a problem may take several lines.
func (p *panel) drawStatus(width, most int) []string {
	m := p.messages.current
	left := messageTime - p.now().Sub(m.at)
	if n := len(p.tasks); n > 0 && (left <= 0 || p.tasks[n-1].began.After(m.at)) {
		t := p.tasks[n-1]
		line := p.theme.Accent.On(p.spinner()) + " " + model.Printable(t.describe())
		if t.progress != nil && t.progress.TotalBytes > 0 {
			line += " " + p.theme.Bar(float64(t.progress.Bytes)/float64(t.progress.TotalBytes), min(20, width-look.Width(line)-1))
		}
		return []string{look.Cut(line, width)}
	}
	if left <= 0 {
		return nil
	}
	p.redrawIn(left)
	style, mark := p.styleOf(m.tone)
	if m.tone < warning || most < 2 {
		return []string{look.Cut(style.On(mark+firstLine(m.text)), width)}
	}
	return look.Abridge(look.Hang(style.On(mark), style, m.text, width), width, most)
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
