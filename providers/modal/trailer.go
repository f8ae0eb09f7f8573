package modal

import (
	"bytes"
	"io"
	"slices"
	"strconv"
)

// withTrailer runs its arguments, and ends their output with a byte that no text
// holds, the mark $0 and the exit code. That saves the request that waits for the code.
const withTrailer = `"$@"; code=$?; printf '\377%s%03d' "$0" "$code"; exit "$code"`

const codeDigits = 3

// trailerWriter passes output on at once, but for an end that may be the trailer.
type trailerWriter struct {
	w          io.Writer
	mark, held []byte
}

func newTrailerWriter(w io.Writer, mark string) *trailerWriter {
	return &trailerWriter{w: w, mark: []byte("\377" + mark)}
}

func (t *trailerWriter) Write(p []byte) (int, error) {
	output := p
	if len(t.held) > 0 {
		output, t.held = slices.Concat(t.held, p), nil
	}
	if i := bytes.LastIndexByte(output, t.mark[0]); i >= 0 {
		if end := output[i:]; len(end) <= len(t.mark)+codeDigits && bytes.HasPrefix(t.mark, end[:min(len(end), len(t.mark))]) {
			output, t.held = output[:i], bytes.Clone(end)
		}
	}
	if len(output) > 0 {
		if _, err := t.w.Write(output); err != nil {
			return 0, localError{err}
		}
	}
	return len(p), nil
}

// finish returns the exit code, if the output ended with it.
func (t *trailerWriter) finish() (code int, found bool, err error) {
	if digits, ok := bytes.CutPrefix(t.held, t.mark); ok && len(digits) == codeDigits {
		if code, err := strconv.Atoi(string(digits)); err == nil {
			return code, true, nil
		}
	}
	if len(t.held) > 0 {
		_, err = localWriter{t.w}.Write(t.held)
	}
	return 0, false, err
}
