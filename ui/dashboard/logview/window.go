package logview

import (
	"bytes"
	"cmp"
	"context"
	"slices"
)

// window is the matching lines of one stretch of the log. Its methods run in the
// background, so they return a new window and leave the old one alone.
type window struct {
	lines      []rawLine
	start, end int64
	// resume is where to read on from: before end when the last line was unfinished.
	resume int64
	// size is the length of the whole log.
	size int64
}

// reader moves a window by up to reach lines, and keeps it within three times that.
type reader struct {
	file
	only  *matcher
	reach int
}

// collect returns lines in the log's order, and where it stopped.
func (r reader) collect(ctx context.Context, from, to int64) (lines []rawLine, stopped int64, err error) {
	err = r.scan(ctx, from, to, r.only, func(line rawLine) bool {
		lines = append(lines, rawLine{line.offset, bytes.Clone(line.data)})
		return len(lines) < r.reach
	})
	if to < from {
		slices.Reverse(lines)
	}
	switch {
	case len(lines) < r.reach:
		return lines, to, err
	case to < from:
		return lines, lines[0].offset, err
	}
	return lines, lines[len(lines)-1].end(), err
}

// at is the empty window at a line's start.
func at(offset int64) window { return window{start: offset, end: offset, resume: offset} }

func (r reader) earlier(ctx context.Context, w window) (window, error) {
	lines, start, err := r.collect(ctx, w.start, 0)
	w.lines, w.start, w.size = append(lines, w.lines...), start, r.size
	if most := 3 * r.reach; len(w.lines) > most {
		w.end, w.resume, w.lines = w.lines[most].offset, w.lines[most].offset, slices.Clone(w.lines[:most])
	}
	return w, err
}

func (r reader) later(ctx context.Context, w window) (window, error) {
	lines, end, err := r.collect(ctx, w.resume, r.size)
	if err != nil {
		return w, err
	}
	return r.extend(w, lines, end)
}

// tail reads backwards from the end, so that it costs the same however much has
// been written since.
func (r reader) tail(ctx context.Context, w window) (window, error) {
	lines, start, err := r.collect(ctx, r.size, w.resume)
	if err != nil {
		return w, err
	}
	if start > w.resume {
		w = at(start)
	}
	return r.extend(w, lines, r.size)
}

func (r reader) around(ctx context.Context, offset int64) (window, error) {
	w, err := r.later(ctx, at(offset))
	if err != nil {
		return w, err
	}
	return r.earlier(ctx, w)
}

func (r reader) extend(w window, lines []rawLine, end int64) (_ window, err error) {
	w.lines = slices.Concat(w.lines[:w.index(w.resume)], lines)
	if over := len(w.lines) - 3*r.reach; over > 0 {
		w.start, w.lines = w.lines[over].offset, slices.Clone(w.lines[over:])
	}
	w.end, w.size = end, r.size
	w.resume, err = r.lineStart(end)
	return w, err
}

// index is the place of the first line at or after an offset.
func (w window) index(offset int64) int {
	i, _ := slices.BinarySearchFunc(w.lines, offset, func(line rawLine, offset int64) int { return cmp.Compare(line.offset, offset) })
	return i
}
