package dashboard

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
)

func (l *leftoversScreen) draw(width, height int) look.Box {
	p, items := l.p, l.found.Items
	box := look.Box{Title: p.title("Leftovers", true)}
	switch {
	case l.asking:
		box.Note = p.theme.Accent.On(p.spinner() + " asking")
	case len(l.marks) > 0:
		box.Note = look.Special.On(strconv.Itoa(len(l.marks)) + " marked")
	case len(items) > 0:
		box.Note = look.Join(wordCost(l.found.Cost()), look.Muted.On(position(l.cursor.Index, len(items))))
	}
	accounts, complete := l.drawAccounts(width)
	accounts = look.Abridge(accounts, width, max(2, height/3))
	height -= len(accounts)
	switch {
	case len(items) > 0:
	case l.asking:
		box.Lines = p.emptyState("Asking every account…", "", width, height)
	case l.err != nil:
		box.Lines = p.emptyState("Cannot look", l.err.Error(), width, height, p.offer(keys.Refresh, "try again"))
	case complete:
		box.Lines = p.emptyState("Nothing is left over", "No account has anything running or stored.", width, height)
	default:
		box.Lines = p.emptyState("None found, but not all was checked", "", width, height, p.offer(keys.Refresh, "ask again"))
	}
	from, to := l.cursor.Window(len(items), height/rowHeight)
	for i, item := range items[from:to] {
		for _, line := range l.drawItem(item, width-2) {
			box.Lines = append(box.Lines, p.theme.Row(line, width, from+i == l.cursor.Index, true))
		}
	}
	box.Lines = append(look.Block(box.Lines, width, height), accounts...)
	return box
}

// drawAccounts says who was asked. An account that failed is never taken for empty.
func (l *leftoversScreen) drawAccounts(width int) (lines []string, complete bool) {
	var checked, failed []string
	for _, check := range l.found.Accounts {
		if name := look.Good.On("✓ ") + model.Printable(check.Account); check.Err != nil {
			failed = append(failed, check.Account+": "+check.Err.Error())
		} else if !slices.Contains(checked, name) {
			checked = append(checked, name)
		}
	}
	for _, problem := range l.found.Problems {
		failed = append(failed, problem.Error())
	}
	note := ""
	for _, text := range failed {
		note = look.Bad.On(strconv.Itoa(len(failed)) + " not checked")
		lines = append(lines, look.Hang(look.Bad.On(" ✗ "), look.Plain, text, width-1)...)
	}
	if len(checked) > 0 {
		lines = append(lines, " "+strings.Join(checked, "  "))
	}
	if len(lines) == 0 {
		return nil, true
	}
	return append([]string{look.Rule(look.Bold.On("Accounts"), note)}, lines...), len(failed) == 0
}

func (l *leftoversScreen) drawItem(item model.Leftover, width int) [rowHeight]string {
	p := l.p
	style, mark, name := look.Muted, "○", look.Bold
	switch item.Sweep {
	case model.SweepDue:
		style, mark = look.Bad, "!"
	case model.SweepUnknown:
		style, mark = p.theme.Warn, "?"
	case model.SweepNever:
		style, mark = look.Special, "◆"
	}
	project := "no project"
	if item.Project != "" {
		project = filepath.Base(string(item.Project))
	}
	jobs := ""
	if item.RunningJobs > 0 {
		jobs = strconv.Itoa(item.RunningJobs) + " running"
	}
	mark = style.On(mark)
	detail := look.Join(style.On(model.Printable(item.Reason)), look.Muted.On(item.Age(p.now())+" old"),
		look.Muted.On(model.Printable(item.Account)), look.Muted.On(model.Printable(project)), look.Muted.On(jobs))
	switch outcome, tried := l.outcomes[item.Ref]; {
	case l.marks[item.Ref]:
		mark, name = look.Special.On("■"), look.Bold+look.Special
	case !tried:
	case outcome == nil:
		mark, detail = p.theme.Accent.On(p.spinner()), p.theme.Accent.On("destroying")
	case outcome.Err != nil:
		mark, detail = look.Bad.On("✗"), look.Bad.On(model.Printable(outcome.Err.Error()))
	default:
		mark, name, detail = look.Good.On("✓"), look.Muted, look.Good.On("destroyed")
	}
	cost := item.Cost()
	if item.EstimatedUSD == nil {
		cost = look.Muted.On("cost unknown")
	}
	return [rowHeight]string{look.Spread(mark+" "+name.On(model.Printable(item.Name)), cost, width, 12), "  " + look.Cut(detail, width-2)}
}
