// Package widget holds the panel's dialogs and the small pieces that its panes
// share. They know nothing of sandboxes, do no I/O, and answer through callbacks.
package widget

import (
	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"
	"charm.land/lipgloss/v2"

	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
)

// Dialog takes every key until it is done.
type Dialog interface {
	// Update is given key presses and pastes.
	Update(msg tea.Msg) (done bool)
	// Draw may use up to height lines of width cells.
	Draw(theme look.Theme, width, height int) Card
}

// Card is a drawn dialog, before it is framed.
type Card struct {
	look.Box
	Hints []look.Hint
}

func keyOf(msg tea.Msg) string {
	if press, ok := msg.(tea.KeyPressMsg); ok {
		return press.String()
	}
	return ""
}

// Input is one line of text being typed, with the usual editing keys.
type Input struct{ field textinput.Model }

// NewInput returns an input that holds value, with the cursor at its end.
func NewInput(value string) *Input {
	field := textinput.New()
	field.Prompt = ""
	field.KeyMap.Paste.SetEnabled(false)
	// A blinking cursor would redraw the screen twice a second.
	field.SetStyles(textinput.Styles{Cursor: textinput.CursorStyle{Color: lipgloss.NoColor{}}})
	field.Focus()
	input := &Input{field}
	input.Set(value)
	return input
}

// Value is what has been typed.
func (i *Input) Value() string { return i.field.Value() }

// Set replaces the text.
func (i *Input) Set(value string) {
	i.field.SetValue(model.Printable(value))
	i.field.CursorEnd()
}

// Update edits the text, and reports whether it changed.
func (i *Input) Update(msg tea.Msg) bool {
	before := i.Value()
	i.field, _ = i.field.Update(msg)
	return i.Value() != before
}

// Draw shows the text and its cursor, or the placeholder while it is empty.
func (i *Input) Draw(placeholder string, width int) string {
	if i.Value() == "" {
		letters := []rune(model.Printable(placeholder) + " ")
		return look.Cut((look.Muted+look.Reverse).On(string(letters[:1]))+look.Muted.On(string(letters[1:])), width)
	}
	if room := max(1, width-1); i.field.Width() != room {
		i.field.SetWidth(room)
	}
	return look.Cut(i.field.View(), width)
}

// Cursor is a position in a list, and the part of the list that is in view.
type Cursor struct {
	Index     int
	top, page int
}

// Move applies a moving action, and reports whether it was one.
func (c *Cursor) Move(action keys.Action, count int) bool {
	steps, moves := Steps(action, c.page, count)
	c.Index = max(0, min(c.Index+steps, count-1))
	return moves
}

// Window returns the range of items to draw so that the cursor is among them.
func (c *Cursor) Window(count, height int) (from, to int) {
	c.page = max(1, height)
	c.Index = max(0, min(c.Index, count-1))
	c.top = max(0, min(max(c.top, c.Index-c.page+1), c.Index, count-c.page))
	return c.top, min(count, c.top+max(0, height))
}

// Click moves to the nth item in view, and reports whether there is one.
func (c *Cursor) Click(nth, count int) bool {
	hit := nth >= 0 && nth < c.page && c.top+nth < count
	if hit {
		c.Index = c.top + nth
	}
	return hit
}

// Steps is how far a vertical action moves in a list of count items.
func Steps(action keys.Action, page, count int) (steps int, moves bool) {
	switch action {
	case keys.Up:
		return -1, true
	case keys.Down:
		return 1, true
	case keys.PageUp:
		return -max(1, page-1), true
	case keys.PageDown:
		return max(1, page-1), true
	case keys.Top:
		return -count, true
	case keys.Bottom:
		return count, true
	}
	return 0, false
}

// Scroll is a position in text that has no cursor.
type Scroll struct{ top, page, count int }

// Move applies a moving action, and reports whether it was one.
func (s *Scroll) Move(action keys.Action) bool {
	steps, moves := Steps(action, s.page, s.count)
	s.top = max(0, min(s.top+steps, s.count-s.page))
	return moves
}

// Window returns the range of count lines that is in view.
func (s *Scroll) Window(count, height int) (from, to int) {
	s.page, s.count = max(0, height), count
	s.top = max(0, min(s.top, count-s.page))
	return s.top, min(count, s.top+s.page)
}

// Show returns the lines that are in view.
func (s *Scroll) Show(lines []string, height int) []string {
	from, to := s.Window(len(lines), height)
	return lines[from:to:to]
}

// Note says in which directions there is more.
func (s *Scroll) Note() string {
	note := ""
	if s.top > 0 {
		note = "↑"
	}
	if s.top+s.page < s.count {
		note += "↓ more"
	}
	return look.Muted.On(note)
}
