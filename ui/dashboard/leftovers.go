package dashboard

import (
	"maps"
	"slices"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

// leftoversScreen is whatever still bills or stores, in any project or account.
type leftoversScreen struct {
	*paneBase
	found  engine.Leftovers
	asking bool
	err    error
	cursor widget.Cursor
	marks  map[model.Ref]bool
	// outcomes has an entry, nil until it is known, for each that was to be destroyed.
	outcomes map[model.Ref]*engine.Cleared
}

func newLeftoversScreen(base *paneBase) pane {
	return &leftoversScreen{paneBase: base, marks: map[model.Ref]bool{}, outcomes: map[model.Ref]*engine.Cleared{}}
}

func (l *leftoversScreen) refresh(bool) {
	if l.asking {
		return
	}
	l.asking = true
	// With no account named, every one is asked.
	eng := l.p.eng.As(engine.Caller{Origin: model.FromPanel})
	fetch(l.ctx, l.p, func() (engine.Leftovers, error) { return eng.Leftovers(l.ctx) }, func(found engine.Leftovers, err error) {
		l.found, l.err, l.asking = found, err, false
		for _, check := range found.Accounts {
			if check.Err != nil {
				// The screen may not have room for all of it.
				l.p.record(failure, "could not check "+check.Account+": "+check.Err.Error())
			}
		}
		maps.DeleteFunc(l.outcomes, func(_ model.Ref, outcome *engine.Cleared) bool { return outcome != nil })
		maps.DeleteFunc(l.marks, func(ref model.Ref, _ bool) bool {
			return !slices.ContainsFunc(found.Items, func(item model.Leftover) bool { return item.Ref == ref })
		})
	})
}

func (l *leftoversScreen) hints() []look.Hint {
	p := l.p
	return append(p.offers(keys.Mark, keys.Destroy), p.offer(keys.MarkAll, "mark yours"), p.offer(keys.Refresh, "ask again"))
}

// open reports that a leftover is neither gone nor going.
func (l *leftoversScreen) open(item model.Leftover) bool {
	outcome, tried := l.outcomes[item.Ref]
	return !tried || outcome != nil && outcome.Err != nil
}

func (l *leftoversScreen) act(action keys.Action) bool {
	items := l.found.Items
	if len(items) == 0 {
		return false
	}
	current := items[min(l.cursor.Index, len(items)-1)]
	switch {
	case l.cursor.Move(action, len(items)):
	case action == keys.Mark:
		if l.open(current) {
			toggle(l.marks, current.Ref)
		}
		l.cursor.Move(keys.Down, len(items))
	case action == keys.MarkAll:
		l.markMore()
	case action == keys.Back && len(l.marks) > 0:
		clear(l.marks)
	case action == keys.Copy:
		l.p.copy(model.Printable(current.ID), current.ID)
	case action == keys.Destroy:
		l.askToDestroy(current)
	default:
		return false
	}
	return true
}

// markMore goes from what is due, to all that was made here, to nothing.
func (l *leftoversScreen) markMore() {
	for _, healthy := range []bool{false, true} {
		before := len(l.marks)
		for _, item := range l.found.Swept(healthy, false) {
			if l.open(item) {
				l.marks[item.Ref] = true
			}
		}
		if len(l.marks) > before {
			return
		}
	}
	clear(l.marks)
}

func (l *leftoversScreen) askToDestroy(current model.Leftover) {
	chosen := slices.DeleteFunc(slices.Clone(l.found.Items), func(item model.Leftover) bool {
		return !l.open(item) || !l.marks[item.Ref] && (len(l.marks) > 0 || item.Ref != current.Ref)
	})
	if len(chosen) == 0 {
		return
	}
	l.p.askToDestroy(chosen, func() {
		clear(l.marks)
		for _, item := range chosen {
			l.outcomes[item.Ref] = nil
		}
		l.p.destroy(chosen, func(outcome engine.Cleared) { l.outcomes[outcome.Ref] = &outcome })
	})
}

func (l *leftoversScreen) click(line int) { l.cursor.Click(line/rowHeight, len(l.found.Items)) }
