package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
)

func (a *app) pauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "pause [ID]",
		Short:             "Pause a sandbox",
		Args:              takes(0, 1),
		ValidArgsFunction: a.completeSandboxes,
		RunE: a.withSandbox(func(ctx context.Context, eng *engine.Engine, row model.Row) error {
			row, err := eng.Pause(ctx, row.Ref)
			if err != nil {
				return err
			}
			return emit(a, row.Sandbox, "paused "+row.Name)
		}),
	}
}

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "resume [ID]",
		Short:             "Resume a paused sandbox",
		Args:              takes(0, 1),
		ValidArgsFunction: a.completeSandboxes,
		RunE: a.withSandbox(func(ctx context.Context, eng *engine.Engine, row model.Row) error {
			resumed, err := eng.Resume(ctx, row.Ref)
			if err != nil {
				return err
			}
			if !resumed.FilesKept {
				a.notice("%v", engine.ErrFilesLost)
			}
			return emit(a, struct {
				*model.Sandbox
				FilesKept bool `json:"filesKept"`
			}{resumed.Sandbox, resumed.FilesKept}, "resumed "+resumed.Name)
		}),
	}
}

func (a *app) extendCommand() *cobra.Command {
	var more time.Duration
	cmd := &cobra.Command{
		Use:               "extend [ID] [--by MIN]",
		Short:             "Give a sandbox more time",
		Args:              takes(0, 1),
		ValidArgsFunction: a.completeSandboxes,
		RunE: a.withSandbox(func(ctx context.Context, eng *engine.Engine, row model.Row) error {
			row, err := eng.Extend(ctx, row.Ref, more)
			if err != nil {
				return err
			}
			return emit(a, row.Sandbox, row.Name+" has "+row.TimeLeft(time.Now()))
		}),
	}
	cmd.Flags().Var((*minutes)(&more), "by", "add `MIN` minutes (default: the default lifetime, or what the limits allow)")
	return cmd
}

func (a *app) destroyCommand() *cobra.Command {
	var forget bool
	cmd := &cobra.Command{
		Use:               "destroy ID",
		Aliases:           []string{"rm"},
		Short:             "Destroy a sandbox, and wait until its provider confirms it",
		Long:              "Destroy a sandbox, and wait until its provider confirms it. `sandbar cleanup --all` destroys many.",
		Args:              takes(1, 1),
		ValidArgsFunction: a.completeSandboxes,
		// An unset shell variable must not pick a sandbox.
		PreRunE: func(_ *cobra.Command, args []string) error {
			if args[0] == "" {
				return errors.New("the ID is empty; see `sandbar list`")
			}
			return nil
		},
		RunE: a.withSandbox(func(ctx context.Context, eng *engine.Engine, row model.Row) (err error) {
			done := "destroyed "
			if forget {
				done = "forgot "
				row, err = eng.Forget(row.Ref)
			} else {
				row, err = eng.Destroy(ctx, row.Ref)
			}
			if err != nil {
				return err
			}
			return emit(a, row.Sandbox, done+row.Name)
		}),
	}
	cmd.Flags().BoolVar(&forget, "forget", false, "only mark the record as gone, for a sandbox whose key is lost")
	return a.withDiscardFlag(cmd)
}
