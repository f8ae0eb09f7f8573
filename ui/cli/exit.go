package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/records"
)

// exitStatus ends the program with a code and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// passesExitCode is the annotation of verbs that exit with a job's code. Their
// own failures are told apart by ownFailure.
const (
	passesExitCode = "passes-exit-code"
	ownFailure     = 125
)

// interrupted is the cause of a context that a signal ended.
type interrupted struct {
	signal syscall.Signal
}

func (i interrupted) Error() string { return "interrupted" }

// Is lets a wait that returns the cause be recognised as cancelled.
func (i interrupted) Is(target error) bool { return target == context.Canceled }

// untilInterrupted gives work the chance to clean up after one signal. A second
// one ends the program at once.
func untilInterrupted() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		select {
		case received := <-signals:
			// A closing terminal hangs up more than once.
			signal.Reset(syscall.SIGINT, syscall.SIGTERM)
			cancel(interrupted{received.(syscall.Signal)})
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// takes checks the number of arguments, and shows the usage when it is wrong. A
// negative most means no limit.
func takes(fewest, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < fewest:
			return fmt.Errorf("an argument is missing; usage: %s", cmd.UseLine())
		case most >= 0 && len(args) > most:
			return fmt.Errorf("unexpected argument %q; usage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

func (a *app) exitCode(ctx context.Context, cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	cause, signalled := errors.AsType[interrupted](context.Cause(ctx))
	if cause.signal == syscall.SIGINT && isTerminal(a.Stderr) {
		// The terminal has echoed ^C where the next line is to begin.
		fmt.Fprint(a.Stderr, "\r"+ansi.EraseLineRight)
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if signalled {
		a.printError(fmt.Errorf("%s%.0w", strings.ReplaceAll(err.Error(), context.Canceled.Error(), cause.Error()), err))
		return 128 + int(cause.signal)
	}
	a.printError(err)
	if _, ok := cmd.Annotations[passesExitCode]; ok {
		return ownFailure
	}
	return 1
}

func (a *app) printError(err error) {
	a.progress.clear()
	if !a.json {
		fmt.Fprintln(a.Stderr, "sandbar: "+model.PrintableLines(err.Error()))
		return
	}
	data, _ := records.Encode(struct {
		Error engine.Failure `json:"error"`
	}{engine.Describe(err)})
	fmt.Fprintf(a.Stderr, "%s\n", escapeControls(data))
}
