package logview

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"sandbar/model"
	"sandbar/ui/dashboard/look"
)

var colourSequence = model.Pattern(`\x1b\[[0-9;:]{0,64}m`)

// inheritedColour returns the colour that the lines before the ith leave on.
func (w window) inheritedColour(i int) []byte {
	const linesBack, mostSequences = 50, 8
	var open []byte
	count := 0
	for j := i - 1; j >= max(0, i-linesBack) && w.lines[j].end() == w.lines[j+1].offset; j-- {
		if bytes.IndexByte(w.lines[j].data, ansi.ESC) < 0 {
			continue
		}
		for _, sequence := range slices.Backward(colourSequence().FindAll(w.lines[j].data, -1)) {
			if count++; len(bytes.Trim(sequence, "\x1b[0m")) == 0 || count > mostSequences {
				return open
			}
			open = append(bytes.Clone(sequence), open...)
		}
	}
	return open
}

// layout is everything that decides how a line is drawn.
type layout struct {
	width, shift int
	wrap         bool
	highlight    *matcher
}

// rows returns the ith line as it is drawn. Only lines in view are ever laid out.
func (v *Viewer) rows(i int) []string {
	line := v.window.lines[i]
	if rows, ok := v.drawn[line.offset]; ok {
		return rows
	}
	text := expandTabs(model.ScreenLine(append(v.window.inheritedColour(i), line.data...)))
	rows := v.layout.apply(text)
	v.drawn[line.offset] = rows
	return rows
}

func (l layout) apply(text string) []string {
	if l.highlight != nil {
		plain := ansi.Strip(text)
		var marks []lipgloss.Range
		const mostMarks = 40
		for _, span := range l.highlight.pattern.FindAllStringIndex(plain, mostMarks) {
			marks = append(marks, lipgloss.NewRange(look.Width(plain[:span[0]]), look.Width(plain[:span[1]]), lipgloss.NewStyle().Reverse(true).Bold(true)))
		}
		text = lipgloss.StyleRanges(text, marks...)
	}
	if !l.wrap {
		return []string{look.Cut(ansi.TruncateLeft(text, l.shift, ""), l.width)}
	}
	if look.Width(text) <= l.width {
		return []string{text}
	}
	// This writer ends the colour with each row, and begins it again on the next.
	var wrapped strings.Builder
	writer := lipgloss.NewWrapWriter(&wrapped)
	_, _ = io.WriteString(writer, ansi.Hardwrap(text, max(1, l.width), true))
	_ = writer.Close()
	return strings.Split(wrapped.String(), "\n")
}

func expandTabs(text string) string {
	pieces := strings.Split(text, "\t")
	for i, piece := range pieces[:len(pieces)-1] {
		pieces[i] += look.Repeat(" ", 8-look.Width(piece)%8)
	}
	return strings.Join(pieces, "")
}

// Draw returns the rows in view. Their first cell marks the current match.
func (v *Viewer) Draw(theme look.Theme, width, height int) []string {
	v.height = max(1, height)
	v.relayout(func(l *layout) { l.width = max(1, width-1) })
	v.settle()
	var out []string
	for i, skip := v.window.index(v.top), v.skip; i < len(v.window.lines) && len(out) < height; i, skip = i+1, 0 {
		margin := " "
		if v.window.lines[i].offset == v.match {
			margin = theme.Warn.On("▌")
		}
		rows := v.rows(i)
		for _, row := range rows[skip:min(len(rows), skip+height-len(out))] {
			out = append(out, margin+row)
		}
	}
	return out
}

func (v *Viewer) relayout(change func(*layout)) {
	before := v.layout
	if change(&v.layout); v.layout != before {
		clear(v.drawn)
	}
}

// Visible is the text of the lines in view, whole and plain.
func (v *Viewer) Visible() []string {
	var lines []string
	for _, line := range v.inView() {
		lines = append(lines, ansi.Strip(model.ScreenLine(line.data)))
	}
	return lines
}

func (v *Viewer) inView() []rawLine {
	v.settle()
	first := v.window.index(v.top)
	last := first
	for rows := -v.skip; last < len(v.window.lines) && rows < v.height; last++ {
		rows += len(v.rows(last))
	}
	return v.window.lines[first:last]
}
