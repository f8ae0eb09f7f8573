package exedev

import (
	"cmp"
	"context"
	"io"
	"time"

	"sandbar/providers"
	"sandbar/providers/wire"
)

// frame is one line of the reply to ssh. JSON carries the bytes as base64.
type frame struct {
	Stdout []byte `json:"stdout"`
	Stderr []byte `json:"stderr"`
	// Output is both streams, from an early form of the protocol.
	Output   []byte `json:"output"`
	ExitCode *int   `json:"exit_code"`
	Error    string `json:"error"`
	Code     string `json:"code"`
}

func (a *adapter) Run(ctx context.Context, name string, cmd providers.Command) (int, error) {
	cmd.Timeout = cmp.Or(cmd.Timeout, maxCall)
	started := time.Now()
	code, err := a.ssh(ctx, name, cmd.Line(), cmd.Stdout, cmd.Stderr)
	if err != nil {
		return 0, a.explain(ctx, name, err)
	}
	return cmd.Outcome(code, started)
}

// ssh runs a line in the VM's shell. Both exe.dev and that shell parse the
// request, so the line travels as one quoted argument.
func (a *adapter) ssh(ctx context.Context, name, line string, stdout, stderr io.Writer) (int, error) {
	if _, err := a.identify(name); err != nil {
		return 0, err
	}
	resp, err := a.post(ctx, "ssh", name+" "+quote(line), "application/x-ndjson")
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	return a.relay(resp.Body, stdout, stderr)
}

// relay copies a command's output as it arrives, and returns its exit code.
func (a *adapter) relay(body io.Reader, stdout, stderr io.Writer) (int, error) {
	for f, err := range wire.JSONLines[frame](body) {
		if err = cmp.Or(err, write(stdout, f.Stdout), write(stdout, f.Output), write(stderr, f.Stderr)); err != nil {
			return 0, err
		}
		switch {
		case f.Error != "":
			return 0, providers.Errorf(complaint{Code: f.Code}.kind(providers.ErrUnavailable), "%s", a.api.Scrub(f.Error))
		case f.ExitCode != nil:
			// Reading to the end lets the connection serve the next call.
			_, _ = io.CopyN(io.Discard, body, 1<<10)
			return *f.ExitCode, nil
		}
	}
	return 0, providers.Errorf(providers.ErrUnavailable, "the reply ended without an exit code")
}

func write(w io.Writer, chunk []byte) (err error) {
	if len(chunk) > 0 {
		_, err = w.Write(chunk)
	}
	return err
}
