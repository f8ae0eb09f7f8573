package widget

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/sahilm/fuzzy"

	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
)

// Item is one choice of a Picker. Its text may come from a stranger.
type Item struct {
	Text, Note string
	// Also is matched as well as the text, and not shown.
	Also string
	Pick func()
}

// Picker narrows a list by fuzzy search as the user types.
type Picker struct {
	Title, Placeholder string
	// Verb says what enter does.
	Verb string
	// Typed, when set, accepts text that is none of the items. What is typed then
	// comes first, so that enter never takes a lookalike in its place.
	Typed func(text string)

	input  *Input
	items  []Item
	shown  []Item
	cursor Cursor
}

// SetItems replaces the choices, which may arrive after the picker has opened.
func (p *Picker) SetItems(items []Item) {
	p.items = items
	p.narrow()
}

func (p *Picker) narrow() {
	if p.input == nil {
		p.input = NewInput("")
	}
	text := strings.TrimSpace(p.input.Value())
	if p.shown = p.items; text == "" {
		return
	}
	p.shown = nil
	if p.Typed != nil {
		p.shown = []Item{{Text: text, Note: "as typed", Pick: func() { p.Typed(text) }}}
	}
	for _, i := range Search(text, len(p.items), func(i int) string { return p.items[i].Text + " " + p.items[i].Also }) {
		if p.Typed == nil || p.items[i].Text != text {
			p.shown = append(p.shown, p.items[i])
		}
	}
}

// Search returns the indexes of the texts that match a pattern fuzzily. Those
// that hold it whole come first, in their own order, then the rest by score.
func Search(pattern string, count int, text func(i int) string) []int {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = strings.ToLower(model.Printable(text(i)))
	}
	pattern = strings.ToLower(pattern)
	matches := fuzzy.FindNoSort(pattern, texts)
	const whole = 1 << 20
	for i, match := range matches {
		if strings.HasPrefix(match.Str, pattern) {
			matches[i].Score = 2 * whole
		} else if strings.Contains(match.Str, pattern) {
			matches[i].Score = whole
		}
	}
	slices.SortStableFunc(matches, func(a, b fuzzy.Match) int { return b.Score - a.Score })
	found := make([]int, len(matches))
	for i, match := range matches {
		found[i] = match.Index
	}
	return found
}

// Update implements Dialog.
func (p *Picker) Update(msg tea.Msg) bool {
	switch keyOf(msg) {
	case "esc":
		return true
	case "enter":
		if p.cursor.Index < len(p.shown) {
			p.shown[p.cursor.Index].Pick()
			return true
		}
	case "up", "ctrl+p":
		p.cursor.Move(keys.Up, len(p.shown))
	case "down", "ctrl+n":
		p.cursor.Move(keys.Down, len(p.shown))
	case "tab":
		p.complete()
	default:
		if p.input.Update(msg) {
			p.cursor.Index = 0
			p.narrow()
		}
	}
	return false
}

// complete copies a choice into the input, to be edited.
func (p *Picker) complete() {
	at := p.cursor.Index
	if at == 0 && strings.TrimSpace(p.input.Value()) != "" {
		at = 1
	}
	if p.Typed != nil && at < len(p.shown) {
		p.input.Set(p.shown[at].Text)
		p.cursor.Index = 0
		p.narrow()
	}
}

// Draw implements Dialog.
func (p *Picker) Draw(theme look.Theme, width, height int) Card {
	const mostShown = 12
	lines := []string{" " + theme.Strong().On("›") + " " + p.input.Draw(p.Placeholder, width-4)}
	// The height follows the whole list, so that the dialog holds still as it narrows.
	room := min(height-2, mostShown, len(p.items)+1)
	if len(p.items) > 0 {
		lines = append(lines, look.Rule("", ""))
		from, to := p.cursor.Window(len(p.shown), room)
		for i, item := range p.shown[from:to] {
			line := look.Spread(model.Printable(item.Text), look.Muted.On(model.Printable(item.Note)), width-2, 18)
			lines = append(lines, theme.Row(line, width, from+i == p.cursor.Index, true))
		}
		if len(p.shown) == 0 {
			lines = append(lines, look.Muted.On(" Nothing matches"))
		}
		lines = append(lines, make([]string, max(0, room+2-len(lines)))...)
	}
	hints := []look.Hint{{Key: "enter", Label: cmp.Or(p.Verb, "choose")}, {Key: "↑↓", Label: "move"}}
	if p.Typed != nil {
		hints = append(hints, look.Hint{Key: "tab", Label: "complete"})
	}
	return Card{look.Box{Title: model.Printable(p.Title), Lines: lines}, append(hints, look.Hint{Key: "esc", Label: "cancel"})}
}
