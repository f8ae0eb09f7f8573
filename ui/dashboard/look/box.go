package look

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Box is a rounded frame around some lines.
type Box struct {
	// Title and Note are set into the top edge, at its left and right.
	Title, Note string
	Lines       []string
	Border      Style
}

// ruleMark starts a line that is drawn across the frame. Printable text has no NUL.
const ruleMark = "\x00"

// Rule is a line of a Box that divides it, with a title and a note of its own.
func Rule(title, note string) string { return ruleMark + title + ruleMark + note }

// Draw returns exactly height lines of exactly width cells.
func (b Box) Draw(width, height int) []string {
	if width < 2 || height < 2 {
		return Block(nil, width, height)
	}
	side := b.Border.On("│")
	out := append(make([]string, 0, height), b.edge("╭", "╮", b.Title, b.Note, width))
	for i := range height - 2 {
		line := ""
		if i < len(b.Lines) {
			line = b.Lines[i]
		}
		if rule, isRule := strings.CutPrefix(line, ruleMark); isRule {
			title, note, _ := strings.Cut(rule, ruleMark)
			out = append(out, b.edge("├", "┤", title, note, width))
		} else {
			out = append(out, side+Fit(line, width-2)+side)
		}
	}
	return append(out, b.edge("╰", "╯", "", "", width))
}

// titleKept is the room that a note leaves to a title.
const titleKept = 8

// NoteRoom is the widest note that is sure to show above lines of that width.
func NoteRoom(width int) int { return width - 3 - titleKept }

func (b Box) edge(left, right, title, note string, width int) string {
	room := width - 2
	if note != "" && Width(note)+3+min(Width(title)+3, titleKept) <= room {
		note = " " + note + " " + b.Border.On("─")
	} else {
		note = ""
	}
	if title = Cut(title, room-Width(note)-2); title != "" {
		title = " " + title + " "
	}
	return b.Border.On(left) + title + b.Border.On(Repeat("─", room-Width(title)-Width(note))) + note + b.Border.On(right)
}

// Block cuts or pads lines to exactly a size.
func Block(lines []string, width, height int) []string {
	out := make([]string, max(0, height))
	copy(out, lines)
	for i := range out {
		out[i] = Fit(out[i], width)
	}
	return out
}

// Centre places lines a little above the middle of an area.
func Centre(lines []string, width, height int) []string {
	out := make([]string, max(0, (height-len(lines))*2/5))
	for _, line := range lines {
		out = append(out, Repeat(" ", (width-Width(line))/2)+line)
	}
	return out
}

// Splice writes text over a line, from a column on, and keeps the line's width.
func Splice(line, text string, column int) string {
	end := column + Width(text)
	before := Fit(ansi.Truncate(line, column, ""), column)
	rest := Width(line) - end
	after := ansi.TruncateLeft(line, end, "")
	if Width(after) > rest {
		// The text ends in the middle of a wide character.
		after = " " + ansi.TruncateLeft(line, end+1, "")
	}
	return before + ansi.ResetStyle + text + after
}

// Dim takes the colour out of lines that are behind a dialog.
func Dim(lines []string) {
	for i, line := range lines {
		lines[i] = Muted.On(ansi.Strip(line))
	}
}
