// Package look holds the panel's colours and draws its text: cells are measured,
// never bytes, and every function returns lines that fit the width it was given.
package look

import (
	"image/color"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
)

// Style dresses one line of text. It is an escape sequence, ready to print,
// because a frame applies hundreds of them.
type Style string

// On returns text in the style.
func (s Style) On(text string) string {
	if s == "" || text == "" {
		return text
	}
	return string(s) + text + ansi.ResetStyle
}

// Under lays the style beneath text that has styles of its own.
func (s Style) Under(text string) string {
	return s.On(strings.ReplaceAll(text, ansi.ResetStyle, ansi.ResetStyle+string(s)))
}

// The styles that need no knowledge of the terminal. Their colours are those of
// the user's own palette, which was chosen to suit its background.
const (
	Plain     Style = ""
	Bold      Style = "\x1b[1m"
	Muted     Style = "\x1b[2m"
	Reverse   Style = "\x1b[7m"
	Underline Style = "\x1b[4m"
	Bad       Style = "\x1b[31m"
	Good      Style = "\x1b[32m"
	Special   Style = "\x1b[35m"
)

// Theme is the styles that depend on the terminal's background.
type Theme struct {
	Accent, Warn Style
	// Selected is laid under the row that has the cursor. It is Plain while the
	// background is unknown, so the cursor is always a shape as well.
	Selected Style
}

// Unknown is the theme for a terminal that has not said what its background is.
func Unknown() Theme { return Theme{Accent: "\x1b[36m", Warn: "\x1b[33m"} }

// For returns the theme for a background colour.
func For(background color.Color) Theme {
	theme, shade := Unknown(), lipgloss.Lighten(background, 0.07)
	if lightness := color.GrayModel.Convert(background).(color.Gray).Y; lightness > 127 {
		// The palette's yellow and cyan are too pale on most light themes.
		theme.Accent, theme.Warn, shade = "\x1b[34m", "\x1b[38;5;130m", lipgloss.Darken(background, 0.08)
	}
	theme.Selected = Style(ansi.NewStyle().BackgroundColor(shade).String())
	return theme
}

// Strong is the accent in bold, for titles and keys.
func (t Theme) Strong() Style { return Bold + t.Accent }

// Row draws one line of a list, with the cursor's bar in its first cell.
func (t Theme) Row(text string, width int, selected, focused bool) string {
	switch {
	case selected && focused:
		return t.Selected.Under(Fit(t.Accent.On("▌")+text, width))
	case selected:
		return Fit(Muted.On("▌")+text, width)
	}
	return Fit(" "+text, width)
}

// Hint is a key and what it does.
type Hint struct{ Key, Label string }

// Hints lays out as many hints as fit, in order. The last one always stays.
func (t Theme) Hints(hints []Hint, width int) string {
	if len(hints) == 0 {
		return ""
	}
	draw := func(h Hint) string { return t.Strong().On(h.Key) + " " + Muted.On(h.Label) }
	line, last := "", draw(hints[len(hints)-1])
	for _, hint := range hints[:len(hints)-1] {
		longer := line + draw(hint) + "  "
		if Width(longer+last) > width {
			break
		}
		line = longer
	}
	return Cut(line+last, width)
}

// Bar draws a share between 0 and 1 as a gauge.
func (t Theme) Bar(share float64, width int) string {
	full := min(max(0, int(share*float64(width)+0.5)), max(0, width))
	return t.Accent.On(Repeat("━", full)) + Muted.On(Repeat("─", width-full))
}
