// Package remote runs scripts in a sandbox in the same way on every provider. It
// holds the one fallback for each capability that a provider lacks: files instead
// of streamed input, a terminal or long polls instead of streamed output, base64
// instead of bytes, pieces instead of one large transfer.
package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

// Box is one sandbox to run things in.
type Box struct {
	Client *providers.Client
	ID     string
	// Passive means that no script may wake the sandbox; see Command.Passive.
	Passive bool
	// Recover, when set, is told of ErrNotRunning and ErrNotFound. It returns nil
	// to have the call repeated once, or else the error to report. It must not
	// resume the sandbox for a passive call.
	Recover func(ctx context.Context, passive bool) error
}

// Home is the folder that holds the project and Gitterm's files.
func (b Box) Home() string { return b.Client.Capabilities.Home }

// Project is the folder that receives the working tree.
func (b Box) Project() string { return b.Client.Capabilities.Project() }

// Resolve returns the absolute form of a path that may be relative to Project.
func (b Box) Resolve(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(b.Project(), name)
}

func (b Box) scratchRoot() string { return path.Join(b.Home(), ".sandbar", "tmp") }

func (b Box) newScratch() string { return path.Join(b.scratchRoot(), model.RandomHex(16)) }

// Script is a shell script and its streams.
type Script struct {
	// Text is POSIX sh, and may be visible on a command line; see Call. It must
	// not exit with 121 or 124, and must redirect the streams of what it leaves running.
	Text string
	// Secrets are exported to the script, and appear on no command line.
	Secrets []model.Variable
	// Input is the script's standard input, of any size. It is not private. When
	// the client dies it just ends, so a script must notice a truncated one.
	// Input that is small and ends promptly costs no request of its own.
	Input io.Reader
	// Stdout receives the output byte for byte. Nil discards it.
	Stdout io.Writer
	// Live asks for output as it is written, and not merely by the end.
	Live bool
	// Timeout covers sending Input too. Zero means that the script runs until the
	// context ends; where a provider cannot tell it so, it may linger.
	Timeout time.Duration
}

// Call returns script text with its positional parameters set to args.
func Call(text string, args ...string) string {
	var call strings.Builder
	call.WriteString("set --")
	for _, arg := range args {
		call.WriteString(" " + model.Quote(arg))
	}
	return call.String() + "\n" + text
}

// ExitError is a script that ended with a code other than zero.
type ExitError struct {
	Code int
	// Stderr is the end of what it wrote there, made printable.
	Stderr string
}

func (e *ExitError) Error() string {
	if e.Stderr == "" {
		return fmt.Sprintf("a script in the sandbox ended with code %d", e.Code)
	}
	if strings.HasSuffix(e.Stderr, ": I/O error") {
		// That is all that dash says of a failed write.
		return fmt.Sprintf("%s (code %d in the sandbox, whose disk may be full)", e.Stderr, e.Code)
	}
	return fmt.Sprintf("%s (code %d in the sandbox)", e.Stderr, e.Code)
}

const (
	// repeatedCode ends a request that finds its input or its secrets taken by a copy of
	// itself. What became of the copy is unknown.
	repeatedCode = 121
	// shortCode ends a request whose input stopped at a missing part.
	shortCode = 119
)

// Run runs a script to its end, in one request where the provider allows it.
func (b Box) Run(ctx context.Context, script Script) error {
	if script.Stdout == nil {
		script.Stdout = io.Discard
	}
	if err := b.placeSecrets(ctx, &script.Text, &script.Secrets); err != nil {
		return err
	}
	err := b.runWithInput(ctx, script)
	if exit, ok := errors.AsType[*ExitError](err); ok && exit.Code == repeatedCode {
		return providers.Errorf(providers.ErrUnavailable, "a request reached the sandbox twice; try again")
	} else if ok && exit.Code == shortCode {
		return providers.Errorf(providers.ErrUnavailable, "a part of the upload never arrived; try again")
	}
	return err
}

// Output runs a script and returns what it printed, which may be at most limit
// bytes. The output so far is returned beside an ExitError.
func (b Box) Output(ctx context.Context, script Script, limit int) ([]byte, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	output := &boundedBuffer{limit: limit, overflow: cancel}
	script.Stdout = output
	err := b.Run(ctx, script)
	if output.err != nil {
		return nil, output.err
	}
	return output.data.Bytes(), err
}

// Terminal runs a script on a terminal. Session.Env are secrets, as in Script.
func (b Box) Terminal(ctx context.Context, session providers.Terminal) (code int, err error) {
	if err := b.placeSecrets(ctx, &session.Script, &session.Env); err != nil {
		return 0, err
	}
	err = b.recovering(ctx, func() (err error) {
		code, err = b.Client.Terminal(ctx, b.ID, session)
		return err
	})
	return code, err
}

// Port says how to reach a port of the sandbox.
func (b Box) Port(ctx context.Context, port int, wanted providers.Visibility) (endpoint providers.Endpoint, err error) {
	err = b.recovering(ctx, func() (err error) {
		endpoint, err = b.Client.Port(ctx, b.ID, port, wanted)
		return err
	})
	return endpoint, err
}

type boundedBuffer struct {
	data     bytes.Buffer
	limit    int
	overflow func()
	err      error
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > b.limit {
		b.err = fmt.Errorf("the sandbox's reply is over the limit of %d bytes", b.limit)
		b.overflow()
		return 0, b.err
	}
	return b.data.Write(p)
}
