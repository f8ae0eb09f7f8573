// Package logview shows a log that may be huge and still growing. It keeps no
// index: a place in the log is a byte offset, and only the lines around the one
// being read are in memory.
package logview

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"sandbar/model"
)

const (
	// A line also ends at a multiple of longLine that has that many bytes without
	// a line feed before it. The rule gives the same lines from either direction.
	longLine  = 8 << 10
	blockSize = 8 * longLine
)

// rawLine is a line of the log, with its line feed if it has one.
type rawLine struct {
	offset int64
	data   []byte
}

func (l rawLine) end() int64 { return l.offset + int64(len(l.data)) }

// file is the log as long as it was when opened.
type file struct {
	io.ReaderAt
	size int64
}

// withFile takes a log that does not exist yet for an empty one.
func withFile(path string, use func(file) error) error {
	opened, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return use(file{bytes.NewReader(nil), 0})
	} else if err != nil {
		return err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return err
	}
	return use(file{opened, info.Size()})
}

func (f file) read(from, to int64) ([]byte, error) {
	data := make([]byte, to-from)
	_, err := io.ReadFull(io.NewSectionReader(f, from, to-from), data)
	return data, err
}

// lineStart finds the start of the line that holds an offset.
func (f file) lineStart(offset int64) (int64, error) {
	if offset <= 0 {
		return 0, nil
	}
	from := max(0, offset-2*longLine)
	before, err := f.read(from, offset)
	start := from + int64(bytes.LastIndexByte(before, '\n')) + 1
	if forced := offset / longLine * longLine; forced-longLine >= start {
		start = forced
	}
	return start, err
}

func split(block []byte, offset int64) []rawLine {
	var lines []rawLine
	for len(block) > 0 {
		n := min(len(block), int((offset+2*longLine-1)/longLine*longLine-offset))
		if i := bytes.IndexByte(block[:n], '\n'); i >= 0 {
			n = i + 1
		}
		lines = append(lines, rawLine{offset, block[:n]})
		block, offset = block[n:], offset+int64(n)
	}
	return lines
}

// scan visits the matching lines between two line starts until visit returns
// false. It goes backwards when to is before from.
func (f file) scan(ctx context.Context, from, to int64, only *matcher, visit func(rawLine) bool) error {
	backwards := to < from
	for from != to {
		next, err := to, ctx.Err()
		switch {
		case err != nil:
		case from-to > blockSize:
			if next, err = f.lineStart(from - blockSize); next < to {
				next = to
			}
		case to-from > blockSize:
			next, err = f.lineStart(from + blockSize)
		}
		if err != nil {
			return err
		}
		block, err := f.read(min(from, next), max(from, next))
		if err != nil {
			return err
		}
		var lines []rawLine
		if only.mayOccurIn(block) {
			lines = split(block, min(from, next))
		}
		if backwards {
			slices.Reverse(lines)
		}
		for _, line := range lines {
			if only.matches(line.data) && !visit(line) {
				return nil
			}
		}
		from = next
	}
	return nil
}

// Export writes a whole log as a screen would have shown it, with or without colour.
func Export(ctx context.Context, path string, to io.Writer, colour bool) error {
	out := bufio.NewWriter(to)
	err := withFile(path, func(f file) error {
		return f.scan(ctx, 0, f.size, nil, func(line rawLine) bool {
			text := model.ScreenLine(line.data)
			if !colour {
				text = ansi.Strip(text)
			}
			if bytes.HasSuffix(line.data, []byte("\n")) {
				text += "\n"
			}
			_, err := out.WriteString(text)
			return err == nil
		})
	})
	return errors.Join(err, out.Flush())
}
