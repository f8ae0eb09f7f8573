package look

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"sandbar/model"
)

// Width counts the cells of a line.
func Width(text string) int { return ansi.StringWidth(text) }

// Repeat is strings.Repeat for a count that may be negative.
func Repeat(text string, count int) string { return strings.Repeat(text, max(0, count)) }

// Cut shortens a line to a width, and ends it with an ellipsis if it had to.
func Cut(text string, width int) string {
	if width <= 0 {
		return ""
	}
	return ansi.Truncate(text, width, "…")
}

// CutStart is Cut for a path, whose end matters most.
func CutStart(text string, width int) string {
	if over := Width(text) - width; over > 0 {
		return Cut(ansi.TruncateLeft(text, over+1, "…"), width)
	}
	return text
}

// Fit cuts or pads a line to exactly a width.
func Fit(text string, width int) string {
	cells := Width(text)
	if cells > width {
		text = Cut(text, width)
		cells = Width(text)
	}
	return text + Repeat(" ", width-cells)
}

// Spread puts two texts at the ends of a line. The left one gives way first, and
// the right one is dropped when it would leave the left fewer than keep cells.
func Spread(left, right string, width, keep int) string {
	room := width - Width(right) - 1
	if right == "" || room < min(keep, Width(left)) {
		return Fit(left, width)
	}
	return Fit(left, room) + " " + right
}

// Join joins the parts that are not empty with a middle dot.
func Join(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, Muted.On(" · "))
}

// Wrap makes untrusted text printable, and breaks it into lines of a style.
func Wrap(style Style, text string, width int) []string {
	return styled(style, ansi.Wrap(model.PrintableLines(text), max(1, width), ""))
}

// Break is Wrap for an address, which has no words to keep whole.
func Break(style Style, text string, width int) []string {
	return styled(style, ansi.Hardwrap(model.Printable(text), max(1, width), true))
}

func styled(style Style, text string) []string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = style.On(line)
	}
	return lines
}

// Hang wraps untrusted text after a lead, and indents the further lines to match.
func Hang(lead string, style Style, text string, width int) []string {
	indent := Width(lead)
	lines := Wrap(style, text, width-indent)
	for i := range lines {
		lines[i], lead = lead+lines[i], Repeat(" ", indent)
	}
	return lines
}

// Abridge keeps the first lines, and marks the last of them if there were more.
func Abridge(lines []string, width, most int) []string {
	if len(lines) > most {
		if lines = lines[:max(0, most)]; most > 0 {
			lines[most-1] = Cut(lines[most-1]+"…", width)
		}
	}
	return lines
}

// Indent moves lines one cell to the right.
func Indent(lines []string) []string {
	for i := range lines {
		lines[i] = " " + lines[i]
	}
	return lines
}

// Each of the panel's symbols, followed by the ASCII that stands in for it.
const standIns = "╭+╮+╰+╯+├+┤+─-━=│|┃#▌>●*◐~○o✓+✗x▸>‹<›>·-…~■#◆@↑^↓v↻%⠋|⠙/⠹-⠸\\⠼|⠴/⠦-⠧\\"

// ASCII redraws a frame for a terminal that does not read UTF-8, cell for cell.
func ASCII(frame string) string {
	var out strings.Builder
	for frame != "" {
		if frame[0] < utf8.RuneSelf {
			out.WriteByte(frame[0])
			frame = frame[1:]
			continue
		}
		cluster, width := ansi.FirstGraphemeCluster(frame, ansi.GraphemeWidth)
		if _, after, known := strings.Cut(standIns, cluster); known {
			out.WriteByte(after[0])
		} else {
			out.WriteString(Repeat("?", width))
		}
		frame = frame[len(cluster):]
	}
	return out.String()
}

// emojiJoiners make one emoji of several characters: a joiner, a selector and the skin tones.
const emojiJoiners = "\u200d\ufe0f\U0001f3fb\U0001f3fc\U0001f3fd\U0001f3fe\U0001f3ff"

// PlainEmoji redraws each compound emoji as its first character, cell for cell.
// Terminals disagree on the width of the whole, which would bend the borders.
func PlainEmoji(frame string) string {
	if !strings.ContainsAny(frame, emojiJoiners) {
		return frame
	}
	var out strings.Builder
	for frame != "" {
		cluster, width := ansi.FirstGraphemeCluster(frame, ansi.GraphemeWidth)
		frame = frame[len(cluster):]
		if first, _ := utf8.DecodeRuneInString(cluster); !unicode.IsLetter(first) && strings.ContainsAny(cluster, emojiJoiners) {
			cluster = Fit(string(first), width)
		}
		out.WriteString(cluster)
	}
	return out.String()
}

// ReadsUTF8 judges by the locale. Where none is set, as in most containers, the
// terminal is far more often a modern one than not.
func ReadsUTF8(getenv func(string) string) bool {
	for _, name := range []string{"LC_ALL", "LC_CTYPE", "LANG"} {
		if locale := strings.ToLower(getenv(name)); locale != "" {
			return strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")
		}
	}
	return true
}
