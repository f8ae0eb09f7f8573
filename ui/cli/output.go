package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/records"
)

// emit prints a verb's result: value as JSON under --json, and otherwise the
// lines, each made printable.
func emit[T any](a *app, value T, lines ...string) error {
	a.progress.clear()
	if !a.json {
		return a.print(lines...)
	}
	data, err := records.Encode(value)
	if err != nil {
		return err
	}
	_, err = a.Stdout.Write(append(escapeControls(data), '\n'))
	return err
}

// print writes lines of text to stdout, each made printable.
func (a *app) print(lines ...string) error {
	a.progress.clear()
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(model.Printable(line) + "\n")
	}
	_, err := a.Stdout.WriteString(text.String())
	return err
}

// escapeControls escapes the controls that JSON allows raw and terminals obey.
func escapeControls(data []byte) []byte {
	escaped := make([]byte, 0, len(data)+1)
	for _, r := range string(data) {
		if r >= unicode.MaxASCII && unicode.IsControl(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

// table lines up rows of cells by their width on screen.
func table(rows ...[]string) []string {
	var widths []int
	for _, row := range rows {
		for i := range row {
			if row[i] = model.Printable(row[i]); i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(row[i]))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

func isTerminal(file *os.File) bool { return term.IsTerminal(file.Fd()) }

// progress writes notices to stderr. Steps are shown only on a terminal, on one
// line that each overwrites.
type progress struct {
	out *os.File

	mu      sync.Mutex
	showing bool
}

func newProgress(out *os.File) *progress { return &progress{out: out} }

func (p *progress) report(notice engine.Notice) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !notice.Step {
		p.erase()
		fmt.Fprintln(p.out, "sandbar: "+model.PrintableLines(notice.Text))
	} else if width, _, err := term.GetSize(p.out.Fd()); err == nil {
		p.showing = true
		fmt.Fprint(p.out, "\r"+ansi.Truncate(model.Printable(notice.Text)+"…", max(width, 20)-1, "…")+ansi.EraseLineRight)
	}
}

// clear removes the step on show, before something else is written.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
}

func (p *progress) erase() {
	if p.showing {
		p.showing = false
		fmt.Fprint(p.out, "\r"+ansi.EraseLineRight)
	}
}

func (a *app) notice(format string, args ...any) {
	a.progress.report(engine.Notice{Text: fmt.Sprintf(format, args...)})
}

func (a *app) step(format string, args ...any) {
	a.progress.report(engine.Notice{Text: fmt.Sprintf(format, args...), Step: true})
}
