package dashboard

import (
	"slices"
	"time"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/widget"
)

// sandboxList is the records as last read, and the user's place among them.
type sandboxList struct {
	engine.Overview
	all, loaded bool
	err         error
	filter      string
	shown       []model.Row
	cursor      widget.Cursor
	// wanted is a sandbox to select once its record has been read.
	wanted model.Ref
	marks  map[model.Ref]bool
}

// followRecords reads the records now, and again whenever they change.
func (p *panel) followRecords() {
	all := p.options.All
	p.background(func() func() {
		changes := p.eng.Changes(p.ctx)
		// The first signal says that watching has begun.
		<-changes
		for open := true; open; {
			began, scope := time.Now(), engine.Scope{AllProjects: all}
			overview, err := p.eng.Overview(scope)
			p.mail.postLatest(&p.list, func() { p.listed(scope, overview, err) })
			// However busy the records are, reading them takes half a core at most.
			time.Sleep(time.Since(began))
			select {
			case _, open = <-changes:
			case all = <-p.relist:
			}
		}
		return nil
	})
}

func (p *panel) readRecordsAgain() {
	select {
	case <-p.relist:
	default:
	}
	p.relist <- p.list.all
}

func (p *panel) listed(scope engine.Scope, overview engine.Overview, err error) {
	l := &p.list
	if scope.AllProjects != l.all {
		return
	}
	if l.loaded, l.err = true, err; err != nil {
		p.complain(err)
		return
	}
	for _, problem := range overview.Problems {
		p.complain(problem)
	}
	before := l.Rows
	l.Overview = overview
	l.narrow()
	for ref := range l.marks {
		if !l.has(ref) {
			delete(l.marks, ref)
		}
	}
	p.announceEnds(before)
	p.warnOfDeadlines()
}

// narrow applies the filter. The cursor stays on its sandbox, not on its line.
func (l *sandboxList) narrow() {
	keep := l.wanted
	if row, ok := l.selected(); ok && keep == (model.Ref{}) {
		keep = row.Ref
	}
	if l.shown = l.Rows; l.filter != "" {
		l.shown = nil
		for _, i := range widget.Search(l.filter, len(l.Rows), func(i int) string { return searchText(l.Rows[i], l.filter) }) {
			l.shown = append(l.shown, l.Rows[i])
		}
	}
	if i := slices.IndexFunc(l.shown, func(row model.Row) bool { return row.Ref == keep }); i >= 0 {
		l.cursor.Index, l.wanted = i, model.Ref{}
	}
	l.cursor.Index = max(0, min(l.cursor.Index, len(l.shown)-1))
}

// searchText has the id only when the pattern begins it: fuzzily, a random id
// matches nearly anything.
func searchText(row model.Row, pattern string) string {
	text := row.Name + " " + row.Purpose + " " + row.Account + " " + row.Standing(time.Now())
	if len(pattern) >= 3 && len(row.ID) >= len(pattern) && row.ID[:len(pattern)] == pattern {
		return row.ID + " " + text
	}
	return text
}

func (l *sandboxList) setFilter(filter string) {
	l.filter = filter
	if l.narrow(); filter != "" {
		l.cursor.Index = 0
	}
}

// choose selects a sandbox, now or when it appears.
func (l *sandboxList) choose(ref model.Ref) {
	if l.wanted = ref; !slices.ContainsFunc(l.shown, func(row model.Row) bool { return row.Ref == ref }) {
		l.filter = ""
	}
	l.narrow()
}

// adopt lists and selects a sandbox that has just been made, so that the next key
// finds it even if its record has not been read yet.
func (l *sandboxList) adopt(row model.Row) {
	if !l.has(row.Ref) {
		l.Rows = append([]model.Row{row}, l.Rows...)
	}
	l.choose(row.Ref)
}

func (l *sandboxList) move(action keys.Action) bool {
	l.wanted = model.Ref{}
	return l.cursor.Move(action, len(l.shown))
}

func (l *sandboxList) selected() (model.Row, bool) {
	if l.cursor.Index >= len(l.shown) {
		return model.Row{}, false
	}
	return l.shown[l.cursor.Index], true
}

func (l *sandboxList) find(ref model.Ref) (model.Row, bool) {
	if i := slices.IndexFunc(l.Rows, func(row model.Row) bool { return row.Ref == ref }); i >= 0 {
		return l.Rows[i], true
	}
	return model.Row{}, false
}

// targets are the marked sandboxes, or else the selected one.
func (l *sandboxList) targets() []model.Row {
	if row, ok := l.selected(); ok && len(l.marks) == 0 {
		return []model.Row{row}
	}
	return slices.DeleteFunc(slices.Clone(l.Rows), func(row model.Row) bool { return !l.marks[row.Ref] })
}

func toggle[K comparable](set map[K]bool, key K) {
	if set[key] {
		delete(set, key)
	} else {
		set[key] = true
	}
}

// markAll leaves out what must be chosen by itself: an agent's work, and what may
// be a teammate's.
func (l *sandboxList) markAll(now time.Time) {
	if len(l.marks) > 0 {
		clear(l.marks)
		return
	}
	for _, row := range l.shown {
		if sweep := row.Leftover(now).Sweep; sweep == model.SweepDue || sweep == model.SweepHealthy {
			l.marks[row.Ref] = true
		}
	}
}

func (l *sandboxList) has(ref model.Ref) bool {
	_, listed := l.find(ref)
	return listed
}
