package logview

import (
	"context"
	"slices"
	"strconv"
)

// Background runs work off the screen's goroutine, then what it returns on it.
type Background func(work func() (then func()))

// Viewer is a place in one log. Its methods are for the screen's goroutine, and
// never wait for the disk.
type Viewer struct {
	// Err is why the log could not be read.
	Err error

	ctx        context.Context
	path       string
	background Background
	// stop abandons the read that is under way. It is nil when there is none.
	stop   context.CancelFunc
	loaded bool
	size   int64
	window window

	following bool
	// top is the offset of the first line in view, and skip its rows that are above.
	top    int64
	skip   int
	height int
	layout layout
	drawn  map[int64][]string

	filter       *matcher
	FilterText   string
	SearchText   string
	match        int64
	searching    bool
	nothingFound bool
	tally        tally
}

const noMatch = -1

// New begins to read the end of a log, and follows it. Reading ends with ctx.
func New(ctx context.Context, path string, wrap bool, background Background) *Viewer {
	v := &Viewer{
		ctx: ctx, path: path, background: background, following: true, match: noMatch,
		height: 1, layout: layout{width: 80, wrap: wrap}, drawn: map[int64][]string{},
	}
	v.fill()
	return v
}

// Grown tells the viewer of the log's new size.
func (v *Viewer) Grown(size int64) {
	v.size = max(v.size, size)
	v.fill()
}

func (v *Viewer) reach() int { return max(300, 4*v.height) }

// fill reads on when the view is near an edge of the window.
func (v *Viewer) fill() {
	v.count()
	w := v.window
	margin, first := v.reach()/2, w.index(v.top)
	switch {
	case v.stop != nil || v.Err != nil:
	case !v.loaded || v.following && w.end < v.size:
		v.read(reader.tail, nil)
	case v.following:
	case w.start > 0 && first < margin:
		v.read(reader.earlier, nil)
	case w.end < v.size && len(w.lines)-first < margin:
		v.read(reader.later, nil)
	}
}

// read moves the window, in place of any read that is under way.
func (v *Viewer) read(move func(reader, context.Context, window) (window, error), then func()) {
	v.abandon()
	ctx, stop := context.WithCancel(v.ctx)
	v.stop = stop
	path, only, reach, w := v.path, v.filter, v.reach(), v.window
	v.background(func() func() {
		err := withFile(path, func(f file) (err error) {
			if f.size < w.end {
				// The copy was removed, and is being fetched again.
				w = at(0)
			}
			w, err = move(reader{f, only, reach}, ctx, w)
			return err
		})
		return func() {
			if ctx.Err() != nil {
				return
			}
			if v.abandon(); err != nil {
				v.Err = err
				return
			}
			if v.loaded && w.size == v.window.size && w.end == v.window.end && w.start == v.window.start {
				// The file is shorter than was said, so asking again would never end.
				v.size = w.size
			}
			v.window, v.loaded, v.size = w, true, max(v.size, w.size)
			if clear(v.drawn); then != nil {
				then()
			}
			v.fill()
		}
	})
}

func (v *Viewer) abandon() {
	if v.stop != nil {
		v.stop()
	}
	v.stop, v.searching = nil, false
}

// lowest is the position at which the window's last row is at the bottom.
func (v *Viewer) lowest() (top int64, skip int) {
	room := v.height
	for i, line := range slices.Backward(v.window.lines) {
		if room -= len(v.rows(i)); room <= 0 || i == 0 {
			return line.offset, max(0, -room)
		}
	}
	return v.window.start, 0
}

// settle keeps the position within the window, and reports being at its bottom.
func (v *Viewer) settle() (atBottom bool) {
	top, skip := v.lowest()
	if v.following || v.top > top || v.top == top && v.skip >= skip {
		v.top, v.skip = top, skip
		return true
	}
	if i := v.window.index(v.top); i < len(v.window.lines) {
		v.top, v.skip = v.window.lines[i].offset, min(v.skip, len(v.rows(i))-1)
	}
	return false
}

// Scroll moves by rows. Going up stops following, and reaching the end resumes it.
func (v *Viewer) Scroll(rows int) {
	if len(v.window.lines) == 0 {
		return
	}
	if v.settle(); v.following && rows < 0 {
		v.abandon()
		v.following = false
	}
	v.shift(rows)
	if v.settle() && rows > 0 && v.window.end >= v.size {
		v.following = true
	}
	v.nothingFound = false
	v.fill()
}

func (v *Viewer) shift(rows int) {
	last := len(v.window.lines) - 1
	i, skip := min(v.window.index(v.top), last), v.skip+rows
	for skip < 0 && i > 0 {
		i--
		skip += len(v.rows(i))
	}
	for i < last && skip >= len(v.rows(i)) {
		skip -= len(v.rows(i))
		i++
	}
	v.top, v.skip = v.window.lines[i].offset, max(0, skip)
}

// Page is how many rows are in view.
func (v *Viewer) Page() int { return v.height }

// Top goes to the first line.
func (v *Viewer) Top() {
	v.following, v.nothingFound = false, false
	v.read(func(r reader, ctx context.Context, _ window) (window, error) { return r.around(ctx, 0) }, func() { v.top, v.skip = 0, 0 })
}

// Follow goes to the end, and stays there.
func (v *Viewer) Follow() {
	v.abandon()
	v.following, v.match, v.nothingFound = true, noMatch, false
	v.fill()
}

// SetWrap chooses between wrapping long lines and cutting them.
func (v *Viewer) SetWrap(wrap bool) {
	v.relayout(func(l *layout) { l.wrap, l.shift = wrap, 0 })
}

// Pan moves cut lines sideways, and reports whether it could.
func (v *Viewer) Pan(direction int) bool {
	before := v.layout.shift
	if !v.layout.wrap {
		v.relayout(func(l *layout) { l.shift = max(0, l.shift+direction*max(1, l.width/2)) })
	}
	return v.layout.shift != before
}

// Empty reports that the log has been read, and that there is no line to show.
func (v *Viewer) Empty() bool { return v.loaded && len(v.window.lines) == 0 }

// Status is a word for where the view is, or "" at the end of the log.
func (v *Viewer) Status() string {
	lines := v.inView()
	switch {
	case v.searching:
		return "searching"
	case v.matches() != "":
		return v.matches()
	case v.nothingFound:
		return "no match"
	case v.following || len(lines) == 0:
		return ""
	}
	return strconv.FormatInt(100*lines[len(lines)-1].end()/max(1, v.size), 10) + "%"
}
