package remote

import (
	"bytes"
	"context"
	"encoding/base64"
	"io"
	"strconv"

	"sandbar/providers"
)

// maxFrame bounds one line of a reply. The scripts write at most 64 KiB of base64.
const maxFrame = 128 << 10

// frameReader decodes what frame.sh and poll.sh print: lines "@o BASE64" for
// output, "@e BASE64" for errors, "@x CODE" for the end, and "@m" when there is
// more to ask for. Any other line is the shell's own complaint.
type frameReader struct {
	stdout io.Writer
	stderr tail
	// received counts the bytes given to stdout.
	received    int64
	ended, more bool
	code        int

	// err is a failure that asking again would not mend.
	err error
}

// lineWriter hands on each whole line, until the first failure.
type lineWriter struct {
	each    func(line []byte) error
	partial []byte
	err     error
}

func (w *lineWriter) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		if w.err != nil {
			break
		}
		if w.partial = append(w.partial, line...); len(w.partial) > maxFrame {
			w.err = malformed()
		} else if line[len(line)-1] == '\n' {
			w.err = w.each(bytes.TrimRight(w.partial, "\r\n"))
			w.partial = w.partial[:0]
		}
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

func (f *frameReader) deliver(output []byte) error {
	n, err := f.stdout.Write(output)
	f.received += int64(n)
	return err
}

func (f *frameReader) decode(line []byte) error {
	tag, payload, _ := bytes.Cut(line, []byte(" "))
	switch string(tag) {
	case "@o", "@e":
		data, err := base64.StdEncoding.AppendDecode(nil, payload)
		if err != nil {
			return malformed()
		}
		if string(tag) == "@e" {
			_, err = f.stderr.Write(data)
			return err
		}
		return f.deliver(data)
	case "@x":
		code, err := strconv.Atoi(string(payload))
		if err != nil {
			return malformed()
		}
		f.ended, f.code = true, code
	case "@m":
		f.more = true
	default:
		_, _ = f.stderr.Write(append(line, '\n'))
	}
	return nil
}

func malformed() error {
	return providers.Errorf(providers.ErrUnavailable, "the sandbox's reply is malformed")
}

// callFramed makes one call whose output is frames, and requires a closing one.
func (b Box) callFramed(ctx context.Context, cmd providers.Command, frames *frameReader) error {
	frames.more = false
	lines := &lineWriter{each: frames.decode}
	var stderr tail
	cmd.Stdout, cmd.Stderr = lines, &stderr
	code, err := b.call(ctx, cmd)
	if err == nil && len(lines.partial) > 0 && code == 0 {
		// Some providers trim the final line break.
		_, _ = lines.Write([]byte("\n"))
	}
	switch frames.err = lines.err; {
	case frames.err != nil:
		return frames.err
	case frames.ended:
		return nil
	case err != nil:
		return err
	case code != 0:
		_, _ = frames.stderr.Write(stderr.data)
		return exitError(code, &frames.stderr)
	case !frames.more:
		return providers.Errorf(providers.ErrUnavailable, "the sandbox's reply was cut short")
	}
	return nil
}

func (f *frameReader) result() error {
	if !f.ended {
		return malformed()
	}
	return exitError(f.code, &f.stderr)
}
