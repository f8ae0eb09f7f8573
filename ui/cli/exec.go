package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sandbar/engine"
	"sandbar/model"
)

const exitCodesHelp = "It exits with the job's code: 124 on a timeout, 130 when cancelled, and 125 when sandbar itself failed.\n" +
	"Ctrl-C cancels the job; closing the terminal does not."

// execFlags gives a verb the flags that describe a job.
func execFlags(cmd *cobra.Command, options *engine.ExecOptions) {
	cmd.Annotations = map[string]string{passesExitCode: ""}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if _, unknown := errors.AsType[*pflag.NotExistError](err); unknown && cmd.Flags().NArg() > 0 {
			err = fmt.Errorf("%w; if it is the command's, put the command last, after --", err)
		}
		return usageError(cmd, err)
	})
	flags := cmd.Flags()
	flags.StringVar(&options.Cwd, "cwd", "", "run in the sandbox's `FOLDER`: absolute, or relative to the project")
	flags.Var((*minutes)(&options.Timeout), "timeout", "end the job after `MIN` minutes (default: 10, and none on this machine)")
	flags.BoolVar(&options.Background, "background", false, "print the job's id and return at once")
	flags.Var((*seconds)(&options.Wait), "wait", "stop following after `SEC` seconds; the job carries on")
	flags.StringArrayVar(&options.SecretEnv, "secret-env", nil, "pass the local variable `NAME` as a secret (repeatable)")
	flags.StringArrayVarP(&options.Env, "env", "e", nil, "set the plain variable `KEY=VALUE` (repeatable)")
	cmd.PreRun = func(*cobra.Command, []string) {
		options.Background = options.Background || flags.Changed("wait") && options.Wait == 0
	}
}

// commandLine takes the words that are left for CMD: one shell line, or else an
// argument list.
func (a *app) commandLine(cmd *cobra.Command, words []string) (string, error) {
	afterDash := cmd.ArgsLenAtDash() >= 0
	switch {
	case len(words) == 0:
		return "", fmt.Errorf("the command is missing; usage: %s", cmd.UseLine())
	case len(words) == 1 && !afterDash:
		return words[0], nil
	case !slices.Equal(words, a.Args[len(a.Args)-len(words):]):
		// A flag among the words may have been meant for the command.
		return "", usageError(cmd, errors.New("quote the command, or put it last, after --"))
	}
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=@%:,./") != "" {
			quoted[i] = model.Quote(word)
		}
	}
	return strings.Join(quoted, " "), nil
}

// attend splits the signals that end ctx. Ctrl-C closes interrupt, which cancels a
// job; any other ends the returned context, and leaves the job running.
func attend(ctx context.Context) (work context.Context, interrupt <-chan struct{}) {
	// A closed pipe must be an error to clean up after, and not the end of the program.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	work, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	ctrlC := make(chan struct{})
	context.AfterFunc(ctx, func() {
		if cause := context.Cause(ctx); errors.Is(cause, interrupted{syscall.SIGINT}) {
			close(ctrlC)
		} else {
			stop(cause)
		}
	})
	return work, ctrlC
}

func (a *app) execCommand() *cobra.Command {
	var options engine.ExecOptions
	cmd := &cobra.Command{
		Use:   "exec [ID] CMD",
		Short: "Run a command in a sandbox, without syncing first",
		Long: "Run a command in a sandbox as it is, in the project's root, and stream its output.\n" +
			"CMD is one shell line, or an argument list after --.\n\n" + exitCodesHelp,
		Example:           "  sandbar exec 'npm test | tail'\n  sandbar exec shop --background -- npm run dev",
		ValidArgsFunction: a.completeSandboxes,
	}
	cmd.RunE = a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) (err error) {
		query := ""
		if dash := cmd.ArgsLenAtDash(); dash > 0 || dash < 0 && len(args) > 1 {
			query, args = args[0], args[1:]
		}
		if options.Command, err = a.commandLine(cmd, args); err != nil {
			return err
		}
		row, err := eng.Find(query)
		if errors.Is(err, engine.ErrUnknownSandbox) && query != "" && cmd.ArgsLenAtDash() < 0 {
			return fmt.Errorf("%w. If it begins the command, quote the command or put it after --", err)
		} else if err != nil {
			return err
		}
		output := a.jobOutput()
		options.Output = output.writer()
		ctx, options.Interrupt = attend(ctx)
		view, err := eng.Exec(ctx, row.Ref, options)
		if output.finish(); err != nil {
			return a.leftBehind(row, view, err)
		}
		if err := a.endOfExec(row, view, options, view); err != nil {
			return err
		}
		return jobExit(view, ownFailure)
	})
	execFlags(cmd, &options)
	return cmd
}

func (a *app) endOfExec(row model.Row, view model.JobView, options engine.ExecOptions, value any) error {
	if !a.json && options.Background {
		return a.print(view.Job.ID)
	}
	if !a.json && view.State.Status == model.JobRunning {
		a.carriesOn(row, view.Job)
	}
	return a.endOfJob(view, value)
}

func (a *app) carriesOn(row model.Row, job model.Job) {
	a.notice("the job carries on; follow it with `sandbar job %s %s --follow`", row.ID, job.ID)
}

// leftBehind tells of a job whose client was closed, and returns the error to end with.
func (a *app) leftBehind(row model.Row, view model.JobView, err error) error {
	closedPipe := errors.Is(err, syscall.EPIPE)
	if view.Job.ID != "" && !a.json && (closedPipe || errors.Is(err, context.Canceled)) {
		a.carriesOn(row, view.Job)
	}
	if closedPipe {
		return exitStatus(128 + int(syscall.SIGPIPE))
	}
	return err
}
