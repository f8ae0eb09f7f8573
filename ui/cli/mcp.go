package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/ui/mcp"
)

func (a *app) mcpVerbs() []*cobra.Command {
	var options mcp.Options
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the sandbox tools to a coding agent",
		Long: "Serve the sandbox tools over the Model Context Protocol, on stdin and stdout.\n" +
			"An agent starts this itself, once `sandbar mcp install` has added it to the agent's configuration.",
		Args: takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			if a.yes {
				a.notice("--yes approves nothing for an agent; write permissions rules instead")
			}
			options.Version, options.Account, options.KeepDir = a.Version, a.account, a.dir != ""
			// A library's stray print must not reach the client.
			os.Stdout = a.Stderr
			// A client that has gone must not kill a call before it has cleaned up.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			return mcp.Serve(ctx, eng, &sdk.IOTransport{Reader: a.Stdin, Writer: a.Stdout}, options)
		}),
	}
	cmd.Flags().Var((*seconds)(&options.Patience), "approval-wait", "wait up to `SEC` seconds for an approval (default 50; 300 in the agent's own dialog)")
	cmd.AddCommand(a.mcpInstallCommand())
	return []*cobra.Command{cmd}
}
