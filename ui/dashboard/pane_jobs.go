package dashboard

import (
	"context"
	"slices"
	"time"

	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/logview"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

// jobsPane lists a sandbox's jobs above the log of the selected one.
type jobsPane struct {
	*paneBase
	cursor widget.Cursor
	listed int

	log      *logview.Viewer
	logID    string
	closeLog context.CancelFunc
	// lingered means that the cursor is not just passing through.
	lingered bool
}

func newJobsPane(base *paneBase) pane {
	j := &jobsPane{paneBase: base, cursor: widget.Cursor{Index: max(0, len(base.row.Jobs)-1)}, closeLog: func() {}}
	base.p.after(glanceTime, func() { j.lingered = true })
	return j
}

func (j *jobsPane) scope() keys.Scope { return keys.Log }
func (j *jobsPane) hasDetail() bool   { return len(j.row.Jobs) > 0 }

func (j *jobsPane) selected() (model.Job, bool) {
	if j.cursor.Index >= len(j.row.Jobs) {
		return model.Job{}, false
	}
	return j.row.Jobs[j.cursor.Index], true
}

func (j *jobsPane) mirrorKey() mirrorKey { return mirrorKey{jobRef{j.row.Ref, j.logID}, j.row.State} }

// changed moves on to a new job, an agent's for one, unless the user is reading.
func (j *jobsPane) changed(before model.Row) {
	reading := j.log != nil && j.log.Held()
	if j.cursor.Index >= len(before.Jobs)-1 && !reading || !j.choose(j.logID) {
		j.cursor.Index = max(0, len(j.row.Jobs)-1)
	}
}

func (j *jobsPane) choose(id string) bool {
	i := slices.IndexFunc(j.row.Jobs, func(job model.Job) bool { return job.ID == id })
	if i >= 0 {
		j.cursor.Index = i
	}
	return i >= 0
}

// settle opens the log of the selected job.
func (j *jobsPane) settle() {
	if wanted := j.p.wantedJob; wanted.sandbox == j.row.Ref && j.choose(wanted.id) {
		j.p.wantedJob = jobRef{}
	}
	job, ok := j.selected()
	if job.ID == j.logID {
		return
	}
	j.closeLog()
	if j.log, j.logID = nil, job.ID; ok {
		ctx, cancel := context.WithCancel(j.ctx)
		j.log, j.closeLog = logview.New(ctx, j.logPath(), j.p.wrap, j.p.background), cancel
	}
}

func (j *jobsPane) logPath() string { return j.p.eng.JobLogPath(j.row.Ref, j.logID) }

func (j *jobsPane) hints() []look.Hint {
	p := j.p
	job, ok := j.selected()
	switch {
	case !ok || j.log == nil:
		return p.offers(keys.Run, keys.Sync, keys.Watch, keys.NextTab)
	case j.log.SearchText != "":
		return append(p.offers(keys.NextMatch, keys.PreviousMatch, keys.Bottom, keys.Search), p.offer(keys.Back, "clear"))
	case p.focus == onDetail:
		return append(p.offers(keys.Search, keys.NextError, keys.FilterLines, keys.Bottom, keys.Wrap, keys.Zoom, keys.Copy, keys.Save), p.offer(keys.Open, "pager"))
	case job.Status == model.JobRunning:
		return append([]look.Hint{p.offer(keys.Enter, "log")}, p.offers(keys.Cancel, keys.Run, keys.Preview, keys.Search, keys.NextTab)...)
	}
	return append([]look.Hint{p.offer(keys.Enter, "log")}, p.offers(keys.Run, keys.Rerun, keys.Search, keys.NextError, keys.NextTab)...)
}

func (j *jobsPane) act(action keys.Action) bool {
	if j.log == nil {
		return false
	}
	if j.focused() && action != keys.PageUp && action != keys.PageDown && j.cursor.Move(action, len(j.row.Jobs)) {
		return true
	}
	return j.actOnLog(action)
}

func (j *jobsPane) click(line int) {
	if line >= j.listed || !j.cursor.Click(line, len(j.row.Jobs)) {
		j.p.focus = onDetail
	}
}

func (j *jobsPane) draw(width, height int) look.Box {
	p := j.p
	job, ok := j.selected()
	if !ok || j.log == nil {
		return look.Box{Lines: p.emptyState("No jobs yet", "", width, height, p.offer(keys.Run, "sync and run a command"), p.offer(keys.Watch, "rerun it on each save"))}
	}
	j.listed = min(len(j.row.Jobs), max(1, min(height/4, 8)))
	title := p.title(firstLine(job.Command), p.focus == onDetail)
	if p.detailAlone(height) {
		j.listed = 0
		return look.Box{Lines: j.drawLog(job, width, height), Title: title, Note: j.logNote(job, width)}
	}
	var box look.Box
	from, to := j.cursor.Window(len(j.row.Jobs), j.listed)
	for i, job := range j.row.Jobs[from:to] {
		box.Lines = append(box.Lines, p.theme.Row(j.drawJob(job, width-2), width, from+i == j.cursor.Index, j.focused()))
	}
	if to-from < len(j.row.Jobs) {
		box.Note = look.Muted.On(position(j.cursor.Index, len(j.row.Jobs)))
	}
	log := j.drawLog(job, width, height-j.listed-1)
	box.Lines = append(append(box.Lines, look.Rule(title, j.logNote(job, width))), log...)
	return box
}

// firstLine is as much of a command as could ever fit on a line.
func firstLine(command string) string { return model.Printable(command[:min(len(command), 1024)]) }

func (j *jobsPane) styleOf(job model.Job) (look.Style, string) {
	switch job.Status {
	case model.JobRunning:
		return j.p.theme.Accent, "▸"
	case model.JobSucceeded:
		return look.Good, "✓"
	case model.JobCancelled:
		return look.Muted, "○"
	case model.JobLost:
		return j.p.theme.Warn, "?"
	}
	return look.Bad, "✗"
}

func (j *jobsPane) drawJob(job model.Job, width int) string {
	style, mark := j.styleOf(job)
	took := ""
	if job.Status == model.JobRunning && !job.StartedAt.IsZero() {
		elapsed := j.p.now().Sub(job.StartedAt.Time)
		if took = model.ShortDuration(elapsed); elapsed < time.Minute {
			j.p.redrawIn(time.Second - max(0, elapsed)%time.Second)
		}
	} else if !job.StartedAt.IsZero() && !job.FinishedAt.IsZero() {
		took = model.ShortDuration(job.FinishedAt.Sub(job.StartedAt.Time))
	}
	right := look.Muted.On(took)
	if width >= 40 {
		right = style.On(outcome(job)) + look.Repeat(" ", 7-len(took)) + right
	}
	return look.Spread(style.On(mark)+" "+firstLine(job.Command), right, width, 12)
}
