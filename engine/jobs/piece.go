package jobs

import (
	"unicode/utf8"

	"sandbar/model"
)

// Piece is what one read brought of a log, over the local copy that it adds to.
type Piece struct {
	Copy *Copy
	// LogBytes is the size of the log when it was read.
	LogBytes int64

	offset int64
	data   []byte
}

// Open is a Sink's Opened.
func (p *Piece) Open(state State) { p.LogBytes = state.LogBytes }

// WriteAt is a Sink's Log.
func (p *Piece) WriteAt(data []byte, offset int64) (int, error) {
	if p.data == nil {
		p.offset = offset
	}
	p.data = append(p.data, data...)
	// The piece itself can be shown even when the disk is full.
	_, _ = p.Copy.WriteAt(data, offset)
	return len(data), nil
}

func (p *Piece) bytes(from, to int64) ([]byte, error) {
	if p.data == nil || p.offset >= to {
		return p.Copy.Bytes(from, to)
	}
	before, err := p.Copy.Bytes(from, p.offset)
	within := func(offset int64) int64 { return min(max(0, offset-p.offset), int64(len(p.data))) }
	return append(before, p.data[within(from):within(to)]...), err
}

// Text returns a range as clean text. It is narrowed so as not to split a
// character, which the next range then holds whole.
func (p *Piece) Text(part Range, state State) (model.JobLog, error) {
	from, to := part.Within(p.LogBytes)
	raw, err := p.bytes(from, to)
	for skipped := 1; part.Offset < 0 && from > 0 && skipped < utf8.UTFMax && len(raw) > 0 && !utf8.RuneStart(raw[0]); skipped++ {
		raw, from = raw[1:], from+1
	}
	if to < state.LogBytes || state.Status == model.JobRunning {
		for at := len(raw) - 1; at > 0 && at > len(raw)-utf8.UTFMax; at-- {
			if !utf8.FullRune(raw[at:]) {
				raw = raw[:at]
			}
		}
	}
	next := from + int64(len(raw))
	return model.JobLog{
		Text: model.CleanOutput(raw), Raw: raw, Offset: from, NextOffset: next,
		TotalBytes: state.LogBytes, Truncated: from > 0 || next < state.LogBytes,
	}, err
}
