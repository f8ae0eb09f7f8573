package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/ui/dashboard"
)

func (a *app) panelCommand() *cobra.Command {
	var options dashboard.Options
	cmd := &cobra.Command{
		Use:   "sandbar",
		Short: "A terminal dashboard for development sandboxes",
		Long: "sandbar creates sandboxes, syncs your working tree into them, runs and tails jobs, opens previews\n" +
			"and destroys leftovers. With no verb it opens the panel.",
		SuggestionsMinimumDistance: 2,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return unknownVerb(cmd, args[0])
		},
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			if !isTerminal(a.Stdin) || !isTerminal(a.Stdout) {
				return errors.New("the panel needs a terminal; in a script use `sandbar list`, `sandbar run` or another verb from `sandbar --help`")
			}
			// The panel minds SIGINT itself: while a pager has the terminal, it is the pager's.
			signal.Reset(os.Interrupt)
			options.Account = a.account
			return dashboard.Run(ctx, eng, options)
		}),
	}
	cmd.Flags().BoolVar(&options.All, "all", false, "show the sandboxes of every project")
	cmd.Flags().BoolVar(&options.Sidebar, "sidebar", false, "show the list alone, and never call a provider unasked")
	return cmd
}
