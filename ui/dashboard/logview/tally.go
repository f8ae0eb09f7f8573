package logview

import (
	"context"
	"strconv"

	"sandbar/model"
)

// milestone is how many matching lines lie before the start of a line.
type milestone struct {
	offset int64
	before int
}

// tally counts the lines that hold the highlighted text. It goes on from where it
// was, so that neither a growing log nor a step to the next match is read again.
type tally struct {
	// current is at the selected match, and whole at the log's unfinished last line.
	current, whole milestone
	// total is of the log's first size bytes.
	total   int
	size    int64
	counted bool
	// stop abandons the count that is under way. It is nil when there is none.
	stop context.CancelFunc
}

// recount is for when other lines match than before.
func (v *Viewer) recount() {
	if v.tally.stop != nil {
		v.tally.stop()
	}
	v.tally = tally{}
}

// count brings the tally up to date, beside whatever else is being read.
func (v *Viewer) count() {
	t, match := v.tally, v.match
	if !v.Marked() || v.searching || t.stop != nil || t.counted && t.size >= v.size && (match == noMatch || match == t.current.offset) {
		return
	}
	ctx, stop := context.WithCancel(v.ctx)
	v.tally.stop = stop
	path, only, wanted, size := v.path, v.filter, v.layout.highlight, v.size
	v.background(func() func() {
		err := withFile(path, func(f file) error { return t.update(ctx, reader{file: f, only: only}, wanted, match) })
		return func() {
			defer stop()
			if ctx.Err() == nil && err == nil {
				v.tally, v.tally.size = t, size
				v.count()
			}
		}
	})
}

func (t *tally) update(ctx context.Context, r reader, wanted *matcher, match int64) error {
	moveTo := func(m *milestone, offset int64, err error) error {
		if err != nil {
			return err
		}
		from, step := m.offset, 1
		if m.offset = offset; offset < from {
			step = -1
		}
		return r.scan(ctx, from, offset, wanted, func(line rawLine) bool {
			if r.only.matches(line.data) {
				m.before += step
			}
			return true
		})
	}
	last, err := r.lineStart(r.size)
	err = moveTo(&t.whole, last, err)
	end := t.whole
	err = moveTo(&end, r.size, err)
	if t.total, t.counted = end.before, true; match == noMatch {
		return err
	}
	distance := func(m milestone) int64 { return max(m.offset-match, match-m.offset) }
	for _, known := range []milestone{{}, t.whole} {
		if distance(known) < distance(t.current) {
			t.current = known
		}
	}
	return moveTo(&t.current, match, err)
}

// matches words the tally, or is "" while it is not known.
func (v *Viewer) matches() string {
	switch t := v.tally; {
	case !t.counted || t.total == 0:
		return ""
	case v.match == t.current.offset:
		return strconv.Itoa(t.current.before+1) + "/" + strconv.Itoa(t.total)
	case v.match == noMatch:
		return model.Count(t.total, "match")
	}
	return ""
}
