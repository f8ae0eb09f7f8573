package modal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	sdk "github.com/modal-labs/modal-client/go"
	"golang.org/x/sync/errgroup"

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
	// stop is a script that ends it. Modal itself has no call that kills a command.
	stop string
}

func (a *adapter) Run(ctx context.Context, id string, cmd providers.Command) (int, error) {
	if cmd.Stdin == nil {
		// Closing the input would cost a request.
		cmd.Script = "exec </dev/null\n" + cmd.Script
	}
	started := time.Now()
	mark := "sandbar-" + model.RandomHex(12)
	code, err := a.execute(ctx, id, program{
		// The SDK's own timeout ends the wait without saying whether the script ended.
		argv: []string{"timeout", "-k", "3", fmt.Sprintf("%.3f", cmd.Timeout.Seconds()), "sh", "-c", cmd.Script, mark},
		stop: "mark=" + mark + "\n" + stopMarked,
	}, cmd)
	if err != nil {
		return 0, err
	}
	return cmd.Outcome(code, started)
}

// execute runs a program with the variables and streams of cmd.
func (a *adapter) execute(ctx context.Context, id string, p program, cmd providers.Command) (int, error) {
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
	code, err := a.relay(ctx, h, process, cmd)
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
// The requests run side by side, and so cost one round trip.
func (a *adapter) relay(ctx context.Context, h handle, process *sdk.ContainerProcess, cmd providers.Command) (code int, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	group, groupCtx := errgroup.WithContext(ctx)
	if cmd.Stdin != nil {
		go func() {
			if err := feed(groupCtx, process.Stdin, cmd.Stdin); err != nil {
				fail(err)
			}
		}()
	}
	drain := func(w io.Writer, stream io.ReadCloser) error {
		// The SDK's streams take no context; closing one is what ends a read.
		context.AfterFunc(groupCtx, func() { _ = stream.Close() })
		_, err := io.Copy(localWriter{w}, stream)
		return err
	}
	exited := make(chan struct{})
	group.Go(func() (err error) {
		defer close(exited)
		if code, err = process.Wait(groupCtx, nil); err != nil || code == 0 {
			return err
		}
		// Modal keeps it, and reading it is a request that only a failure needs.
		return drain(cmd.Stderr, process.Stderr)
	})
	group.Go(func() error {
		if err := drain(cmd.Stdout, process.Stdout); err != nil {
			return err
		}
		return a.watching(groupCtx, h, func(ctx context.Context) error {
			select {
			case <-exited:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	err = group.Wait()
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return code, err
}
