package widget

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
)

// Answer is a button of a Question.
type Answer struct {
	Key, Label string
	// Do may be nil.
	Do func()
}

// Question shows text that scrolls, above some buttons. It opens on the last
// button, which is to be the harmless one. Without buttons it is a notice.
type Question struct {
	Title string
	// Tone colours the frame; the accent is used when it is Plain.
	Tone look.Style
	// Body is called again only when the width changes.
	Body    func(width int) []string
	Answers []Answer
	// Escape is what esc does. When nil, esc gives the last answer.
	Escape func()
	Keys   keys.Map

	fromLast int
	scroll   Scroll
	lines    []string
	width    int
}

// Update implements Dialog.
func (q *Question) Update(msg tea.Msg) bool {
	key := keyOf(msg)
	if i := slices.IndexFunc(q.Answers, func(a Answer) bool { return a.Key == key }); i >= 0 {
		return q.give(i)
	}
	last := len(q.Answers) - 1
	switch action := q.Keys.Action(keys.Moving, key); {
	case key == "esc" && q.Escape != nil:
		q.Escape()
		return true
	case key == "esc", last < 0 && (action == keys.Quit || action == keys.Help):
		return q.give(last)
	case key == "enter":
		return q.give(last - q.fromLast)
	case last < 0:
		q.scroll.Move(action)
	case action == keys.Left || key == "shift+tab":
		q.fromLast = (q.fromLast + 1) % (last + 1)
	case action == keys.Right || key == "tab":
		q.fromLast = (q.fromLast + last) % (last + 1)
	default:
		q.scroll.Move(action)
	}
	return false
}

func (q *Question) give(i int) bool {
	if i >= 0 && q.Answers[i].Do != nil {
		q.Answers[i].Do()
	}
	return true
}

// Draw implements Dialog.
func (q *Question) Draw(theme look.Theme, width, height int) Card {
	if q.lines == nil || q.width != width {
		q.lines, q.width = look.Indent(q.Body(width-2)), width
	}
	buttons, hints := q.buttons(theme, width-2), []look.Hint{{Key: "esc", Label: "close"}}
	if len(buttons) > 0 {
		hints = []look.Hint{{Key: "tab", Label: "choose"}, {Key: "enter", Label: "confirm"}, {Key: "esc", Label: "cancel"}}
		if height > len(buttons)+4 {
			buttons = append([]string{""}, buttons...)
		}
	}
	if q.Escape != nil {
		hints[len(hints)-1].Label = "later"
	}
	lines := q.scroll.Show(q.lines, height-len(buttons))
	if len(lines) < len(q.lines) {
		hints = append([]look.Hint{{Key: "↑↓", Label: "scroll"}}, hints...)
	}
	return Card{look.Box{Title: model.Printable(q.Title), Note: q.scroll.Note(), Border: q.Tone, Lines: append(lines, buttons...)}, hints}
}

func (q *Question) buttons(theme look.Theme, width int) []string {
	var lines []string
	for i, answer := range q.Answers {
		button := " " + theme.Strong().On(answer.Key) + " " + answer.Label + " "
		if i == len(q.Answers)-1-q.fromLast {
			button = (look.Bold + look.Reverse).On("[" + answer.Key + " " + answer.Label + "]")
		}
		if n := len(lines) - 1; n >= 0 && look.Width(lines[n]+button) <= width {
			lines[n] = strings.Join([]string{lines[n], button}, " ")
		} else {
			lines = append(lines, " "+button)
		}
	}
	return lines
}
