package remote

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"sandbar/providers"
)

//go:embed stream.sh
var streamScript string

const (
	// longestStream bounds how long a stream that nobody reads keeps a script alive.
	longestStream = 10 * time.Minute
	// terminalAfter spares a short script the requests that open a terminal.
	terminalAfter = time.Second
	// A stream beats as it opens, and then every 10 seconds.
	openingLimit, silenceLimit = 10 * time.Second, 30 * time.Second
	largestStream              = 1 << 30
)

// canStream reports whether a spooled script of that age is better followed by a
// stream than by polls.
func (b Box) canStream(age time.Duration) bool {
	caps := b.Client.Capabilities
	return caps.StreamsOutput || caps.Terminal && age >= terminalAfter
}

// stream passes on spooled output as it is written: through a command where those
// stream, and else through a terminal. It only reads, and the spool keeps every
// byte, so whatever ends it early is left for the next poll to explain.
func (b Box) stream(ctx context.Context, dir string, frames *frameReader) (worked bool) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	silence := time.AfterFunc(openingLimit, stop)
	defer silence.Stop()
	pieces := &pieceReader{frames: frames}
	lines := &lineWriter{each: func(line []byte) error {
		// A reader that is slow, such as a pager, is no silence.
		silence.Stop()
		defer silence.Reset(silenceLimit)
		return pieces.decode(line)
	}}
	script := func(limit time.Duration, size int) string {
		return Call(streamScript, dir, strconv.FormatInt(frames.received, 10), strconv.Itoa(int(limit.Seconds())), strconv.Itoa(size))
	}
	if caps := b.Client.Capabilities; caps.StreamsOutput {
		timeout := within(caps.MaxCall, longestStream)
		_, _ = b.Client.Run(ctx, b.ID, providers.Command{
			Script: script(max(timeout-pollSlack, timeout/2), within(caps.MaxOutput, largestStream)-2*tailBytes),
			Stdout: lines, Stderr: io.Discard, Timeout: timeout, Passive: true,
		})
	} else {
		_, _ = b.Client.Terminal(ctx, b.ID, providers.Terminal{
			Script: script(longestStream, largestStream), Input: strings.NewReader(""), Output: lines,
			Size: providers.TerminalSize{Cols: 80, Rows: 24},
		})
	}
	return pieces.heard
}

// pieceReader decodes what stream.sh prints, and stops at the first sign of loss.
type pieceReader struct {
	frames *frameReader
	next   int
	heard  bool
}

var errStreamOver = errors.New("the stream is over")

func (r *pieceReader) decode(line []byte) error {
	words := bytes.Split(line, []byte(" "))
	is := func(i int, number int64) bool { return string(words[i]) == strconv.FormatInt(number, 10) }
	switch tag := string(words[0]); {
	case tag == "@h":
		r.heard = true
		return nil
	case tag == "@s" && len(words) == 5 && is(1, int64(r.next)) && is(3, int64(r.next)) && is(4, int64(len(words[2]))):
		data, err := base64.StdEncoding.AppendDecode(nil, words[2])
		if err != nil {
			return err
		}
		r.next, r.heard = r.next+1, true
		r.frames.err = r.frames.deliver(data)
		return r.frames.err
	case tag == "@z" && len(words) == 3 && is(1, r.frames.received) && is(2, 0):
		// Any other ending is a poll's to report, with the script's errors.
		r.frames.ended = true
		return nil
	case !r.heard && tag != "@z":
		// A terminal may begin with a greeting.
		return nil
	}
	return errStreamOver
}
