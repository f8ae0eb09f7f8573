package modal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	sdk "github.com/modal-labs/modal-client/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// stopLimit bounds the attempt to stop a script whose caller has gone.
const stopLimit = 2 * time.Second

// stopMarked signals the timeout program that has $mark among its arguments, which
// passes the signal on.
const stopMarked = `for file in $(grep -lsF "$mark" /proc/[0-9]*/cmdline); do
  dir=${file%/cmdline}
  [ "$(cat "$dir/comm")" = timeout ] && kill "${dir#/proc/}"
done`

// program is what to start in a sandbox.
type program struct {
	argv     []string
	terminal bool
	// mark is for the trailer of its output, which a terminal does not write.
	mark string
	// stop is a script that ends it. Modal itself has no call that kills a command.
	stop string
}

func newMark() string { return "sandbar-" + model.RandomHex(12) }

func (a *adapter) Run(ctx context.Context, id string, cmd providers.Command) (int, error) {
	if cmd.Stdin == nil {
		// Closing the input would cost a request.
		cmd.Script = "exec </dev/null\n" + cmd.Script
	}
	started := time.Now()
	mark := newMark()
	code, err := a.execute(ctx, id, program{
		// The SDK's own timeout ends the wait without saying whether the script ended.
		argv: []string{"sh", "-c", withTrailer, mark, "timeout", "-k", "3", fmt.Sprintf("%.3f", cmd.Timeout.Seconds()), "sh", "-c", cmd.Script, mark},
		mark: mark,
		stop: "mark=" + mark + "\n" + stopMarked,
	}, cmd)
	if err != nil {
		return 0, err
	}
	return cmd.Outcome(code, started)
}

// execute runs a program with the variables and streams of cmd.
func (a *adapter) execute(ctx context.Context, id string, p program, cmd providers.Command) (int, error) {
	ctx = withHeadStart(ctx, id)
	h, err := a.find(ctx, id)
	if err != nil {
		return 0, err
	}
	params := &sdk.SandboxExecParams{Env: wire.Reveal(cmd.Env), PTY: p.terminal}
	var process *sdk.ContainerProcess
	err = a.watching(ctx, h, func(ctx context.Context) (err error) {
		process, err = h.Exec(ctx, p.argv, params)
		return err
	})
	if err != nil {
		return 0, a.explain(ctx, h, err, cmd.Env...)
	}
	code, err := a.relay(ctx, h, process, p.mark, cmd)
	if err == nil {
		return code, nil
	}
	if local, ok := errors.AsType[localError](err); ok {
		stop(ctx, h, p.stop)
		return 0, local.error
	}
	if err = a.explain(ctx, h, err); errors.Is(err, providers.ErrNotFound) {
		return 0, err
	}
	stop(ctx, h, p.stop)
	if ctx.Err() != nil {
		return 0, ctx.Err()
	}
	// Whatever the cause, the script has started, so nobody may repeat it.
	return 0, providers.Errorf(providers.ErrUnavailable, "lost the running command: %v", err)
}

// watching makes a call that should be prompt, and that the SDK would repeat for a
// long time on a sandbox that has ended or is out of reach.
func (a *adapter) watching(ctx context.Context, h handle, call func(context.Context) error) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	go func() {
		for wait := time.Second; providers.Sleep(ctx, wait) == nil; wait = min(4*wait, time.Minute) {
			if err := a.checkAlive(ctx, h.Sandbox); err != nil {
				giveUp(providers.Errorf(providers.ErrUnavailable, "the sandbox does not answer: %v", err))
			}
		}
	}()
	err := call(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func stop(ctx context.Context, h handle, script string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopLimit)
	defer cancel()
	_, _ = h.Exec(ctx, []string{"sh", "-c", script}, &sdk.SandboxExecParams{Stdout: sdk.Ignore, Stderr: sdk.Ignore})
}

// localError is a failure of the caller's own reader or writer.
type localError struct{ error }

type localWriter struct{ io.Writer }

func (w localWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		return n, localError{err}
	}
	return n, nil
}

// relay serves a process's streams until it has ended and its output is drained.
func (a *adapter) relay(ctx context.Context, h handle, process *sdk.ContainerProcess, mark string, cmd providers.Command) (code int, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if cmd.Stdin != nil {
		go func() {
			if err := feed(process.Stdin, cmd.Stdin); err != nil {
				fail(err)
			}
		}()
	}
	drain := func(w io.Writer, stream io.ReadCloser) error {
		// The SDK's streams take no context; closing one is what ends a read.
		context.AfterFunc(ctx, func() { _ = stream.Close() })
		_, err := io.Copy(w, stream)
		return err
	}
	stdout, ended := newTrailerWriter(cmd.Stdout, mark), false
	if err = drain(stdout, process.Stdout); err == nil {
		code, ended, err = stdout.finish()
	}
	if err == nil && !ended {
		err = a.watching(ctx, h, func(ctx context.Context) (err error) {
			code, err = process.Wait(ctx, nil)
			return err
		})
	}
	if err == nil && code != 0 {
		// Modal keeps it, and reading it is a request that only a failure needs.
		err = drain(localWriter{cmd.Stderr}, process.Stderr)
	}
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return code, err
}

// feed copies input to a process and then closes it. It drops the refusal of a
// process that has stopped reading, whose exit code says how it went.
func feed(stdin io.WriteCloser, input io.Reader) error {
	_, err := io.Copy(stdin, input)
	if err == nil {
		err = stdin.Close()
	}
	if code := status.Code(err); code == codes.FailedPrecondition || code == codes.NotFound {
		return nil
	}
	return err
}
