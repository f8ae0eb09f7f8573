package jobs

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"sandbar/records"
)

// MaxCopy keeps a job that prints without end from filling this machine's disk.
const MaxCopy = 1 << 30

// Copy is the local copy of a log. Any number of processes may fill it at once
// with no lock: they write the same bytes at the same offsets, and leave no gap.
type Copy struct {
	file   *os.File
	ending records.Document[State]
}

// OpenCopy opens the copy at path, making it if need be.
func OpenCopy(path string) (*Copy, error) {
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	var file *os.File
	if err == nil {
		file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("open the local copy of the log: %w", err)
	}
	return &Copy{file: file, ending: records.Document[State](path + ".json")}, nil
}

// Close releases the file.
func (c *Copy) Close() { _ = c.file.Close() }

// Size is how much of the log has been copied.
func (c *Copy) Size() int64 {
	info, err := c.file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// WriteAt stores a part of the log, unless it would leave a gap or lies past MaxCopy.
func (c *Copy) WriteAt(p []byte, offset int64) (int, error) {
	if offset > c.Size() || offset >= MaxCopy {
		return len(p), nil
	}
	if n, err := c.file.WriteAt(p[:min(int64(len(p)), MaxCopy-offset)], offset); err != nil {
		return n, fmt.Errorf("write the local copy of the log: %w", err)
	}
	return len(p), nil
}

// CopyTo writes the copy from an offset to w, and returns the offset reached.
func (c *Copy) CopyTo(w io.Writer, offset int64) (int64, error) {
	n, err := io.Copy(w, io.NewSectionReader(c.file, offset, max(0, c.Size()-offset)))
	return offset + n, err
}

// Bytes returns as much of a range as has been copied.
func (c *Copy) Bytes(from, to int64) ([]byte, error) {
	data := make([]byte, max(0, to-from))
	n, err := c.file.ReadAt(data, from)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data[:n], err
}

// Seal notes how the job ended if the copy is whole, so that nobody need ask again.
func (c *Copy) Seal(state State) {
	if state.ExitCode != nil && !state.ProcessAlive && c.Size() >= state.LogBytes {
		// Without the note, the next reader asks the sandbox.
		_ = c.ending.Write(state)
	}
}

// Sealed returns how the job ended, if the copy is whole.
func (c *Copy) Sealed() (State, bool) {
	state, found, _ := c.ending.Read()
	return state, found && c.Size() >= state.LogBytes
}
