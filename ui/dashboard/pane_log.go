package dashboard

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/logview"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

func (j *jobsPane) actOnLog(action keys.Action) bool {
	p, log := j.p, j.log
	switch action {
	case keys.Wrap:
		p.wrap = !p.wrap
		log.SetWrap(p.wrap)
	case keys.Copy:
		lines := log.Visible()
		p.copy(strings.Join(lines, "\n")+"\n", "the "+model.Count(len(lines), "line")+" in view")
	case keys.Save:
		j.askToSave()
	case keys.Open:
		p.page(j.logPath())
	case keys.Left:
		return log.Pan(-1)
	case keys.Right:
		return p.focus == onDetail && log.Pan(1)
	case keys.Back:
		return j.clearLog()
	default:
		return j.moveInLog(action)
	}
	return true
}

// moveInLog handles the keys that also take the focus to the log.
func (j *jobsPane) moveInLog(action keys.Action) bool {
	p, log := j.p, j.log
	switch rows, scrolls := widget.Steps(action, log.Page(), 0); {
	case action == keys.Top:
		log.Top()
	case action == keys.Bottom:
		log.Follow()
	case scrolls:
		log.Scroll(rows)
	case action == keys.Search:
		p.startTyping("search", "", log.Search)
	case action == keys.FilterLines:
		p.startTyping("filter", log.FilterText, log.Filter)
	case action == keys.NextError:
		log.NextError()
	case (action == keys.NextMatch || action == keys.PreviousMatch) && log.Marked():
		log.Next(action == keys.PreviousMatch)
	default:
		return false
	}
	p.focus = onDetail
	return true
}

func (j *jobsPane) clearLog() bool {
	switch {
	case j.log.Marked():
		j.log.Search("")
	case j.log.FilterText != "":
		j.log.Filter("")
	default:
		return false
	}
	return true
}

func (j *jobsPane) askToSave() {
	p, from := j.p, j.logPath()
	// Not in the checkout, where the next sync would send it.
	file := &widget.Field{Label: "File", Value: "~/" + filepath.Base(from), Help: "Plain text. An existing file is never replaced."}
	p.dialog = &widget.Form{Title: "Save the log", Verb: "save", Fields: []*widget.Field{file}, Submit: func() bool {
		path := file.Text()
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			path = filepath.Join(p.eng.Paths().Home, rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(p.eng.Checkout().Dir, path)
		}
		p.start(&task{doing: "saving the log", work: func(ctx context.Context, _ *engine.Engine) (func(), error) {
			err := saveLog(ctx, from, path)
			return p.succeeded(err, func() string { return "Saved " + p.shortPath(path) }), err
		}})
		return true
	}}
}

func saveLog(ctx context.Context, from, to string) error {
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(logview.Export(ctx, from, file, false), file.Close()); err != nil {
		_ = os.Remove(to)
	}
	return err
}

// logNote always has how the job stands, however the log is scrolled, and as much
// else as fits.
func (j *jobsPane) logNote(job model.Job, width int) string {
	theme := j.p.theme
	style, _ := j.styleOf(job)
	state, place := style.On(outcome(job)), j.log.Status()
	if m := j.p.mirrors[j.mirrorKey()]; job.Status == model.JobRunning && place == "" && m != nil && !m.done {
		state = style.On("following")
	}
	var filter, search string
	if text := j.log.FilterText; text != "" {
		filter = theme.Warn.On("only " + look.Cut(model.Printable(text), 10))
	}
	if text := j.log.SearchText; text != "" {
		search = theme.Warn.On("/" + look.Cut(model.Printable(text), 12))
	}
	parts := []string{search, filter, theme.Warn.On(place), state}
	for len(parts) > 1 && look.Width(look.Join(parts...)) > look.NoteRoom(width) {
		parts = parts[1:]
	}
	return look.Join(parts...)
}

func (j *jobsPane) drawLog(job model.Job, width, height int) []string {
	p := j.p
	var foot []string
	add := func(style look.Style, text string) {
		foot = append(foot, look.Hang(" "+style.On("! "), style, text, width-1)...)
	}
	m := p.mirrors[j.mirrorKey()]
	switch {
	case j.log.Err != nil:
		add(look.Bad, j.log.Err.Error())
	case m == nil && j.lingered && (job.Status == model.JobRunning || j.log.Empty()):
		add(p.theme.Warn, "Not following, to let the sandbox sleep; "+p.keyFor(keys.Enter)+" follows")
	case m == nil:
	case errors.Is(m.err, engine.ErrPaused):
		add(p.theme.Warn, "Paused, so this may not be all; "+p.keyFor(keys.Pause)+" resumes")
	case m.err != nil:
		add(look.Bad, m.err.Error()+"; "+p.keyFor(keys.Refresh)+" tries again")
	case !j.log.Held():
		for _, hint := range m.hints {
			add(p.theme.Warn, hint)
		}
	}
	foot = look.Abridge(foot, width, height/2)
	lines := j.log.Draw(p.theme, width, height-len(foot))
	switch {
	case !j.log.Empty() || m == nil || m.err != nil || m.size > 0 && j.log.FilterText == "":
	case j.log.FilterText != "":
		lines = []string{look.Muted.On(" No line matches; " + p.keyFor(keys.Back) + " shows all")}
	case m.done:
		lines = []string{look.Muted.On(" No output")}
	default:
		lines = []string{look.Muted.On(" Waiting for output…")}
	}
	return append(lines, foot...)
}
