package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
)

// createFlags gives a verb the flags that describe a new sandbox.
func createFlags(cmd *cobra.Command, options *engine.CreateOptions) {
	flags := cmd.Flags()
	flags.StringVar(&options.Name, "name", "", "call the sandbox `NAME` (default: the checkout's name)")
	flags.StringVar(&options.Purpose, "purpose", "", "say in `TEXT` what the sandbox is for")
	flags.Var((*minutes)(&options.Lifetime), "lifetime", "end the sandbox after `MIN` minutes")
	flags.BoolVar(&options.Public, "public", false, "let anyone with the address open its previews")
	flags.StringVar(&options.Snapshot, "snapshot", "", "start from the setup snapshot `ID`, or from none")
	flags.StringVar(&options.Environment, "environment", "", "use the settings of the environment `NAME`")
	flags.BoolVar(&options.WaitForSlot, "wait-for-slot", false, "at the sandbox limit, wait instead of failing")
}

func (a *app) createCommand() *cobra.Command {
	var options engine.CreateOptions
	cmd := &cobra.Command{
		Use:   "create [--name NAME]",
		Short: "Create a sandbox and print its id",
		Args:  takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			row, err := eng.Create(ctx, options)
			if err != nil {
				return err
			}
			if !a.json {
				a.notice("created %s on %s, %s", row.Name, row.Account, row.TimeLeft(time.Now()))
			}
			if checkout := eng.Checkout(); !checkout.IsGit {
				a.notice("%s is not in a Git checkout, so nothing can be synced from it", checkout.Dir)
			}
			return emit(a, struct {
				*model.Sandbox
				StartedFrom model.NullString `json:"startedFrom"`
				ProjectDir  string           `json:"projectDir"`
			}{row.Sandbox, model.NullString(row.Note.StartedFrom), eng.Capabilities(row.Ref).Project()}, row.ID)
		}),
	}
	createFlags(cmd, &options)
	return cmd
}
