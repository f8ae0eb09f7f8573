package logview

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"sandbar/model"
)

// matcher picks lines by what they show. A nil one picks them all.
type matcher struct {
	// words are in lower case, and one of them is in every matching line. Looking
	// for them is many times faster than running the pattern.
	words   []string
	pattern *regexp.Regexp
	// unless, when set, is text that does not count.
	unless *regexp.Regexp
}

// literal ignores case unless the text has a capital. It is nil for no text.
func literal(text string) *matcher {
	if text == "" {
		return nil
	}
	text = model.Printable(text)
	lower, flags := strings.ToLower(text), ""
	if lower == text {
		flags = "(?i)"
	}
	return &matcher{words: []string{lower}, pattern: regexp.MustCompile(flags + regexp.QuoteMeta(text))}
}

var failures = sync.OnceValue(func() *matcher {
	return &matcher{
		words:   []string{"err", "fail", "fatal", "panic", "exception", "traceback", "not ok", "✗", "✖", "✕"},
		pattern: regexp.MustCompile(`(?i:\b(errors?|fail|failed|failures?|failing|fatal|panic|panicked|traceback)\b)|\w*(Error|Exception)\b|\bERR!|^\s*not ok\b|[✗✖✕]`),
		unless:  regexp.MustCompile(`(?i)\b(0|no) (errors?|fail\w*)|\b(errors?|fail\w*)[:=]? ?0\b`),
	}
})

// mayOccurIn rules out raw output cheaply. Colour can cut a word in two.
func (m *matcher) mayOccurIn(raw []byte) bool {
	if m == nil {
		return true
	}
	if bytes.IndexByte(raw, ansi.ESC) >= 0 {
		raw = new(model.Cleaner).Append(make([]byte, 0, len(raw)), raw)
	}
	lower := bytes.ToLower(raw)
	return slices.ContainsFunc(m.words, func(word string) bool { return bytes.Contains(lower, []byte(word)) })
}

func (m *matcher) matches(raw []byte) bool {
	if m == nil || !m.mayOccurIn(raw) {
		return m == nil
	}
	text := ansi.Strip(model.ScreenLine(raw))
	if m.unless != nil {
		text = m.unless.ReplaceAllString(text, "")
	}
	return m.pattern.MatchString(text)
}
