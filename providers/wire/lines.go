package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"

	"sandbar/providers"
)

// JSONLines yields the documents of a newline-delimited JSON reply as they
// arrive. An error is the last thing that it yields.
func JSONLines[Frame any](body io.Reader) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		lines := bufio.NewScanner(body)
		lines.Buffer(nil, MaxReply)
		var frame Frame
		var err error
		for err == nil && lines.Scan() {
			if len(bytes.TrimSpace(lines.Bytes())) == 0 {
				continue
			}
			if frame, err = Decode[Frame](bytes.NewReader(lines.Bytes())); err == nil && !yield(frame, nil) {
				return
			}
		}
		switch {
		case errors.Is(lines.Err(), bufio.ErrTooLong):
			err = providers.Errorf(providers.ErrUnavailable, "a line of the reply is too long")
		case lines.Err() != nil:
			// A cut line is malformed too, but the cut is the cause.
			err = lines.Err()
		}
		if err != nil {
			yield(frame, err)
		}
	}
}
