package logview

import (
	"context"
	"slices"
)

// Search highlights a text, and goes to its next match from the top of the view.
// No text ends the search.
func (v *Viewer) Search(text string) {
	v.SearchText, v.match, v.nothingFound = text, noMatch, false
	v.highlight(literal(text))
	if text == "" && v.searching {
		v.abandon()
	}
	v.Next(false)
}

// Next goes to another of the highlighted matches, round the ends of the log.
func (v *Viewer) Next(backwards bool) {
	if v.Marked() {
		v.find(v.layout.highlight, backwards)
	}
}

// NextError goes to the next line that looks like a failure. From the end of the
// log it goes to the first one, which is usually the cause of the rest.
func (v *Viewer) NextError() {
	if v.SearchText = ""; v.following {
		v.match = noMatch
	}
	v.highlight(failures())
	v.find(failures(), false)
}

func (v *Viewer) highlight(wanted *matcher) {
	if wanted != v.layout.highlight {
		v.recount()
	}
	v.relayout(func(l *layout) { l.highlight = wanted })
}

// Marked reports that a match is highlighted.
func (v *Viewer) Marked() bool { return v.layout.highlight != nil }

func (v *Viewer) find(wanted *matcher, backwards bool) {
	from, inView := v.top, v.inView()
	isMatch := func(line rawLine) bool { return line.offset == v.match }
	switch i := slices.IndexFunc(inView, isMatch); {
	case i >= 0 && backwards:
		from = v.match
	case i >= 0:
		from = inView[i].end()
	case v.following && wanted == failures():
		from = 0
	case len(inView) > 0:
		from = inView[0].offset
	}
	found, loaded := int64(noMatch), v.loaded
	v.read(func(r reader, ctx context.Context, w window) (_ window, err error) {
		switch found, err = r.find(ctx, wanted, min(from, r.size), backwards); {
		case err != nil || found == noMatch && loaded:
			return w, err
		case found == noMatch:
			return r.around(ctx, min(from, r.size))
		}
		return r.around(ctx, found)
	}, func() {
		if v.match, v.nothingFound = found, found == noMatch; v.nothingFound || len(v.window.lines) == 0 {
			return
		}
		if v.following = false; !slices.ContainsFunc(inView, isMatch) {
			v.top, v.skip = found, 0
			v.shift(-v.height / 3)
		}
	})
	v.searching = true
}

func (r reader) find(ctx context.Context, wanted *matcher, from int64, backwards bool) (found int64, err error) {
	near, far := r.size, int64(0)
	if backwards {
		near, far = far, near
	}
	found = noMatch
	visit := func(line rawLine) bool {
		if r.only.matches(line.data) {
			found = line.offset
		}
		return found == noMatch
	}
	if err = r.scan(ctx, from, near, wanted, visit); found == noMatch && err == nil {
		err = r.scan(ctx, far, from, wanted, visit)
	}
	return found, err
}

// Filter shows only the lines that hold a text, or all of them again for none.
func (v *Viewer) Filter(text string) {
	v.FilterText, v.filter, v.nothingFound = text, literal(text), false
	if v.recount(); text != "" {
		// The filter may hide it.
		v.match = noMatch
	}
	// The old lines stay on screen until the new ones are read, but are not built on.
	following, top := v.following, v.top
	v.loaded, v.window.start, v.window.resume = false, 0, 0
	v.read(func(r reader, ctx context.Context, _ window) (window, error) {
		if following {
			return r.tail(ctx, at(0))
		}
		return r.around(ctx, min(top, r.size))
	}, func() { v.skip = 0 })
	v.searching = true
}

// Held reports that the user has scrolled away from the end.
func (v *Viewer) Held() bool { return !v.following }
