package dashboard

import (
	"fmt"
	"path/filepath"
	"strconv"
	"time"

	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
)

// rowHeight is the lines that one sandbox takes in a list.
const rowHeight = 2

func (p *panel) drawList(width, height int) look.Box {
	l := &p.list
	box := look.Box{Title: p.title("Sandboxes", p.focus == onList)}
	if l.all {
		box.Title = p.title("All sandboxes", p.focus == onList)
	}
	from, to := l.cursor.Window(len(l.shown), max(1, height/rowHeight))
	switch {
	case len(l.marks) > 0:
		box.Note = look.Special.On(strconv.Itoa(len(l.marks)) + " marked")
	case l.filter != "":
		box.Note = p.theme.Warn.On("/"+look.Cut(model.Printable(l.filter), 10)) + look.Muted.On(fmt.Sprintf(" %d of %d", len(l.shown), len(l.Rows)))
	case to-from < len(l.shown):
		box.Note = look.Muted.On(position(l.cursor.Index, len(l.shown)))
	}
	if len(l.shown) == 0 {
		box.Lines = p.emptyList(width, height)
	}
	for i, row := range l.shown[from:to] {
		for _, line := range p.drawRow(row, width-2) {
			box.Lines = append(box.Lines, p.theme.Row(line, width, from+i == l.cursor.Index, p.focus == onList))
		}
	}
	return box
}

func (p *panel) drawRow(row model.Row, width int) [rowHeight]string {
	now := p.now()
	dot, name := p.dot(row), look.Bold.On(model.Printable(row.Name))
	if p.list.marks[row.Ref] {
		dot, name = look.Special.On("■"), (look.Bold + look.Special).On(model.Printable(row.Name))
	}
	var tags []string
	if row.IsAgent() {
		tags = append(tags, agentTag(row))
	}
	if w := p.watches[row.Ref]; w != nil {
		tags = append(tags, p.watchTag(w))
	}
	if p.list.all && row.Project != "" {
		tags = append(tags, p.theme.Accent.On(model.Printable(filepath.Base(string(row.Project)))))
	}
	detail := look.Join(append(tags, look.Muted.On(model.Printable(row.Detail(now))))...)
	if t := p.taskOn(row.Ref); t != nil {
		detail = p.theme.Accent.On(p.spinner() + " " + model.Printable(t.describe()))
	}
	return [rowHeight]string{look.Spread(dot+" "+name, p.timeLeft(row), width, 12), "  " + look.Cut(detail, width-2)}
}

// dot has Gitterm's colours, and a shape for those who see none.
func (p *panel) dot(row model.Row) string {
	switch {
	case row.State == model.Deleting || row.Note.Observed.Broken:
		return look.Bad.On("✗")
	case row.State == model.Running:
		return look.Good.On("●")
	case row.State == model.Paused:
		return p.theme.Warn.On("◐")
	}
	return p.theme.Warn.On("○")
}

func (p *panel) timeLeft(row model.Row) string {
	now := p.now()
	switch left := row.Deadline().Sub(now); {
	case row.TimeLeft(now) == "":
		return ""
	case row.Overdue(now):
		return look.Bad.On(row.TimeLeft(now))
	case endsSoon(row, now):
		p.redrawIn(max(time.Second, left-time.Minute))
		return (look.Bold + p.theme.Warn).On(row.TimeLeft(now))
	}
	return look.Muted.On(row.TimeLeft(now))
}

func (p *panel) emptyList(width, height int) []string {
	switch l := &p.list; {
	case !l.loaded:
		return p.emptyState("Reading the records…", "", width, height)
	case l.err != nil:
		return p.emptyState("Cannot read the records", l.err.Error(), width, height, p.offer(keys.Refresh, "try again"))
	case l.filter != "":
		return p.emptyState("Nothing matches "+l.filter, "", width, height, p.offer(keys.Back, "clear the filter"))
	case l.Elsewhere > 0:
		return p.emptyState("No sandboxes here", strconv.Itoa(l.Elsewhere)+" may be billing elsewhere.", width, height,
			p.offer(keys.New, "create one"), p.offer(keys.AllProjects, "show all projects"), p.offer(keys.Leftovers, "clear leftovers"))
	}
	return p.emptyState("No sandboxes yet", "", width, height, p.offer(keys.New, "create one"), p.offer(keys.Run, "run a command in one"))
}

// emptyState says what is missing, and names the keys that help.
func (p *panel) emptyState(what, why string, width, height int, offers ...look.Hint) []string {
	lines := look.Wrap(look.Bold, what, width-2)
	if why != "" {
		lines = append(lines, look.Wrap(look.Muted, why, min(width-2, 56))...)
	}
	if len(offers) > 0 && len(lines)+len(offers) < height {
		lines = append(lines, "")
	}
	widest := 0
	for _, offer := range offers {
		widest = max(widest, look.Width(offer.Key+"  "+offer.Label))
	}
	for _, offer := range offers {
		lines = append(lines, look.Fit(p.theme.Strong().On(offer.Key)+"  "+offer.Label, min(widest, width)))
	}
	return look.Centre(lines, width, height)
}

func position(index, count int) string { return fmt.Sprintf("%d of %d", index+1, count) }
