package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/providers"
)

func (a *app) shellCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "shell [ID]",
		Short:             "Open a shell in a sandbox",
		Args:              takes(0, 1),
		ValidArgsFunction: a.completeSandboxes,
		Annotations:       map[string]string{passesExitCode: ""},
		RunE: a.withSandbox(func(ctx context.Context, eng *engine.Engine, row model.Row) error {
			code, err := a.onTerminal(ctx, func(ctx context.Context, options engine.ShellOptions) (int, error) {
				// The prompt there may look just like the one here.
				a.notice("opening a shell in %s on %s; `exit` leaves it", row.Name, row.Account)
				return eng.Shell(ctx, row.Ref, options)
			})
			if err != nil || code == 0 {
				return err
			}
			return exitStatus(code)
		}),
	}
}

// onTerminal lends the user's terminal, raw and with its resizes, to a session.
func (a *app) onTerminal(ctx context.Context, session func(context.Context, engine.ShellOptions) (int, error)) (int, error) {
	if !isTerminal(a.Stdin) || !isTerminal(a.Stdout) {
		return 0, errors.New("this needs a terminal; from a script, use `sandbar exec`")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, syscall.SIGWINCH)
	defer signal.Stop(changes)
	sizes := make(chan providers.TerminalSize)
	go func() {
		for ctx.Err() == nil {
			select {
			case <-changes:
				select {
				case sizes <- a.terminalSize():
				case <-ctx.Done():
				}
			case <-ctx.Done():
			}
		}
	}()

	var before *term.State
	defer func() {
		if before != nil {
			_ = term.Restore(a.Stdin.Fd(), before)
		}
	}()
	return session(ctx, engine.ShellOptions{
		Input: a.Stdin, Output: a.Stdout, Size: a.terminalSize(), Resize: sizes,
		Ready: func() (err error) {
			a.progress.clear()
			before, err = term.MakeRaw(a.Stdin.Fd())
			return err
		},
	})
}

func (a *app) terminalSize() providers.TerminalSize {
	cols, rows, err := term.GetSize(a.Stdout.Fd())
	if err != nil || cols == 0 || rows == 0 {
		return providers.TerminalSize{Cols: 80, Rows: 24}
	}
	return providers.TerminalSize{Cols: cols, Rows: rows}
}
