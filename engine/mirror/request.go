package mirror

import (
	"bufio"
	"context"
	"errors"
	"io"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"sandbar/engine/remote"
)

// codec is the command that decompresses an upload.
type codec string

const (
	plain    codec = ""
	withGzip codec = "gzip -d"
	withZstd codec = "zstd -dq"
)

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func (c codec) compress(w io.Writer) (io.WriteCloser, error) {
	switch c {
	case withGzip:
		return gzip.NewWriterLevel(w, 6)
	case withZstd:
		return zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(8<<20))
	}
	return nopCloser{w}, nil
}

// request is a run of publish.sh that is waiting for its archive.
type request struct {
	codec   codec
	input   *io.PipeWriter
	started time.Time

	ended  chan struct{}
	output []byte
	err    error
}

var errScriptEnded = errors.New("the script ended before the upload did")

func (t Target) start(ctx context.Context, codec codec, searchDrift, gitBaseline bool) *request {
	body, search := publishScript, ""
	if gitBaseline {
		body += baselineScript
	}
	if searchDrift && !t.overlay {
		search = "drift"
	}
	reader, writer := io.Pipe()
	r := &request{codec: codec, input: writer, started: time.Now(), ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		// A provider may not return while it is blocked on the input.
		defer context.AfterFunc(ctx, func() { reader.CloseWithError(errScriptEnded) })()
		r.output, r.err = t.box.Output(ctx, remote.Script{Text: t.script(body, string(codec), search), Input: reader}, maxReplyBytes)
		if r.err != nil && ctx.Err() != nil {
			r.err = context.Cause(ctx)
		}
		reader.CloseWithError(errScriptEnded)
	}()
	return r
}

// finish sends an archive with that much content, and waits for the reply.
func (r *request) finish(bytes int64, write func(io.Writer) error) (reply, error) {
	buffered, size := bufio.NewWriterSize(r.input, 128<<10), "small\n"
	if bytes >= largeFrom {
		size = "large\n"
	}
	_, _ = buffered.WriteString(size) // Flush reports a failure.
	compressed, err := r.codec.compress(buffered)
	if err == nil {
		err = errors.Join(write(compressed), compressed.Close())
	}
	if err == nil {
		err = buffered.Flush()
	}
	r.abandon()
	switch {
	case err != nil && !errors.Is(err, errScriptEnded) && !errors.Is(err, io.ErrClosedPipe):
		return nil, err
	case r.err != nil:
		return nil, r.err
	}
	return parseReply(string(r.output))
}

// abandon ends the input. A script that has no plan by then changes nothing.
func (r *request) abandon() {
	_ = r.input.Close()
	<-r.ended
}
