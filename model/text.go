package model

import (
	"strconv"
	"strings"
	"unicode"
)

// Quote returns text as one word of a POSIX shell command.
func Quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Printable makes text from a record, a provider or a sandbox safe for one line
// of a terminal: controls and direction overrides become visible marks.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n' || r == '\r' || r == '\u2028' || r == '\u2029':
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		}
		return r
	}, strings.ToValidUTF8(text, string(unicode.ReplacementChar)))
}

// PrintableLines is Printable for text whose line breaks are to be kept.
func PrintableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	return strings.Join(lines, "\n")
}

// Count words a number of things: "1 file", "2 sandboxes".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "x"), strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Shorten keeps the first items of a list, and counts the rest in a last one.
func Shorten(items []string, shown int) []string {
	if len(items) <= shown {
		return items
	}
	return append(items[:shown:shown], "and "+strconv.Itoa(len(items)-shown)+" more")
}

// Estimate words a cost that is only estimated. Unknown is not zero.
func Estimate(usd float64, known bool) string {
	switch {
	case !known:
		return "unknown"
	case usd == 0:
		return "free"
	case usd < 0.01:
		return "under $0.01"
	}
	return "about $" + strconv.FormatFloat(usd, 'f', 2, 64)
}
