package remote

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

//go:embed frame.sh
var frameScript string

// direct reports whether one request can carry the script from start to end.
func (b Box) direct(script Script) bool {
	caps := b.Client.Capabilities
	inTime := caps.MaxCall == 0 || 0 < script.Timeout && script.Timeout <= caps.MaxCall
	return caps.StreamsOutput && caps.MaxOutput == 0 && inTime
}

// execute runs a script whose Input, if any, the provider can stream.
func (b Box) execute(ctx context.Context, script Script) error {
	if !b.direct(script) {
		return b.runSpooled(ctx, script)
	}
	cmd := providers.Command{Script: script.Text, Env: script.Secrets, Stdin: script.Input, Timeout: script.Timeout}
	if b.Client.Capabilities.TextOutput {
		cmd.Script = Call(frameScript, script.Text)
		frames := &frameReader{stdout: script.Stdout}
		if err := b.callFramed(ctx, cmd, frames); err != nil {
			return err
		}
		return frames.result()
	}
	var stderr tail
	cmd.Stdout, cmd.Stderr = script.Stdout, &stderr
	code, err := b.call(ctx, cmd)
	if err != nil {
		return err
	}
	return exitError(code, &stderr)
}

// call is one Run at the provider. A pause that cuts a script short was ordered after
// it, and so is left alone.
func (b Box) call(ctx context.Context, cmd providers.Command) (code int, err error) {
	input, output := &watchedReader{Reader: cmd.Stdin}, &watchedWriter{Writer: cmd.Stdout}
	if cmd.Stdout = output; cmd.Stdin != nil {
		cmd.Stdin = input
	}
	cmd.Passive = cmd.Passive || b.Passive
	code, err = b.Client.Run(ctx, b.ID, cmd)
	if !b.recoverable(err) {
		return code, err
	}
	switch err := b.Recover(ctx, cmd.Passive || output.touched); {
	case err != nil:
		return 0, err
	case output.touched || input.touched.Load():
		return 0, providers.Errorf(providers.ErrUnavailable, "the sandbox was paused and is running again; try again")
	}
	return b.Client.Run(ctx, b.ID, cmd)
}

func (b Box) recoverable(err error) bool {
	return b.Recover != nil && (errors.Is(err, providers.ErrNotRunning) || errors.Is(err, providers.ErrNotFound))
}

func (b Box) recovering(ctx context.Context, attempt func() error) error {
	if err := attempt(); !b.recoverable(err) {
		return err
	}
	if err := b.Recover(ctx, b.Passive); err != nil {
		return err
	}
	return attempt()
}

// tidy runs a short clean-up even though ctx may have ended. A failure is not
// reported: what it would have removed expires by itself or with the sandbox.
func (b Box) tidy(ctx context.Context, text string) {
	const limit = 5 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	_, _ = b.Client.Run(ctx, b.ID, providers.Command{Script: text, Stdout: io.Discard, Stderr: io.Discard, Timeout: limit, Passive: true})
}

type watchedReader struct {
	io.Reader
	touched atomic.Bool
}

func (r *watchedReader) Read(p []byte) (int, error) {
	r.touched.Store(true)
	return r.Reader.Read(p)
}

type watchedWriter struct {
	io.Writer
	touched bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	w.touched = w.touched || len(p) > 0
	return w.Writer.Write(p)
}

func exitError(code int, stderr *tail) error {
	if code == 0 {
		return nil
	}
	return &ExitError{Code: code, Stderr: stderr.String()}
}

// tail keeps the end of what is written to it.
type tail struct {
	data []byte
}

const tailBytes = 2048

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p[max(0, len(p)-tailBytes):]...)
	t.data = t.data[max(0, len(t.data)-tailBytes):]
	return len(p), nil
}

func (t *tail) String() string {
	return model.Printable(strings.ReplaceAll(strings.TrimSpace(string(t.data)), "\n", "; "))
}
