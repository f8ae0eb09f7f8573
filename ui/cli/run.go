package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
)

// runReport is the JSON of run: a job's view, and what else the run did.
type runReport struct {
	model.JobView
	SandboxID string           `json:"sandboxId"`
	Pulled    []engine.Pulled  `json:"pulled,omitempty"`
	Artifacts []model.Artifact `json:"artifacts,omitempty"`
}

func (a *app) runCommand() *cobra.Command {
	var options engine.RunOptions
	cmd := &cobra.Command{
		Use:   "run CMD",
		Short: "Sync the working tree to a sandbox, and run a command there",
		Long: "Find or make a sandbox for this checkout, sync it, and run a command in its twin of the current folder.\n" +
			"CMD is one shell line, or an argument list after --.\n\n" + exitCodesHelp,
		Example: "  sandbar run -- pnpm test\n  sandbar run --watch 'go vet ./... && go test ./...'\n  sandbar run --rm --artifact 'dist/**' -- make",
	}
	cmd.RunE = a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) (err error) {
		if options.Command, err = a.commandLine(cmd, args); err != nil {
			return err
		}
		if cmd.Flags().Changed("id") && options.Sandbox == "" {
			return errors.New("the ID is empty; see `sandbar list`")
		}
		options.Unanswerable = !a.yes && !a.canPrompt()
		return a.run(ctx, eng.As(a.caller(model.FromRun)), options)
	})
	flags := cmd.Flags()
	flags.BoolVar(&options.Remove, "rm", false, "use a fresh sandbox, and destroy it afterwards")
	flags.BoolVar(&options.New, "new", false, "use a fresh sandbox, and keep it")
	flags.StringVar(&options.Sandbox, "id", "", "use the sandbox `ID`")
	flags.BoolVarP(&options.Watch, "watch", "w", false, "sync and run again after every change")
	flags.BoolVar(&options.Pull, "pull", false, "afterwards, bring home the files that changed in the sandbox")
	flags.StringArrayVar(&options.Artifacts, "artifact", nil, "afterwards, download the files that match `GLOB` (repeatable)")
	_ = cmd.RegisterFlagCompletionFunc("id", a.completeEverySandbox)
	execFlags(cmd, &options.ExecOptions)
	createFlags(cmd, &options.Create)
	return cmd
}

func (a *app) run(ctx context.Context, eng *engine.Engine, options engine.RunOptions) error {
	output, setupOutput := a.jobOutput(), a.outputTo(a.Stderr)
	options.Output, options.SetupOutput = output.writer(), setupOutput
	options.Started = func(model.Job) {
		setupOutput.finish()
		a.progress.clear()
	}
	options.Progress = a.transferProgress("copying")
	options.Synced = a.explainSync
	options.Finished = func(result engine.RunResult, err error) {
		output.finish()
		if err = errors.Join(a.endOfRun(result, options), err); err != nil {
			a.printError(err)
		} else if status := result.View.State.Status; !a.json && status != model.JobCancelled {
			a.notice("%s; waiting for changes", result.View.State.Outcome())
		}
	}
	work, interrupt := attend(ctx)
	options.Interrupt = interrupt
	result, err := eng.Run(work, options)
	output.finish()
	setupOutput.finish()
	switch {
	case options.Watch && err == nil:
		stop, _ := errors.AsType[interrupted](context.Cause(ctx))
		return exitStatus(128 + int(stop.signal))
	case errors.Is(err, engine.ErrNotRemoved) && result.View.State.Status == "":
		return err
	case result.View.State.Status == "" && options.Remove:
		return a.leftBehind(result.Sandbox, model.JobView{}, err)
	case result.View.State.Status == "":
		return a.leftBehind(result.Sandbox, result.View, err)
	}
	exit := jobExit(result.View, ownFailure)
	if err = errors.Join(a.endOfRun(result, options), err); err != nil && exit != nil {
		// The job's failure is the likely cause, and its code the one to pass on.
		a.printError(err)
	}
	return cmp.Or(exit, err)
}

// endOfRun reports what came back on stderr, since stdout is the job's.
func (a *app) endOfRun(result engine.RunResult, options engine.RunOptions) error {
	if result.View.State.Status == "" {
		return nil
	}
	err := a.endOfExec(result.Sandbox, result.View, options.ExecOptions, runReport{result.View, result.Sandbox.ID, result.Pulled, result.Artifacts})
	if !a.json {
		for _, artifact := range result.Artifacts {
			a.notice("downloaded %s to %s", artifact.RemotePath, artifact.LocalPath)
		}
		if len(result.Pulled) > 0 {
			a.notice("pulled:\n  %s", strings.Join(pulledLines(result.Pulled), "\n  "))
		}
	}
	return err
}
