package cli

import "github.com/spf13/cobra"

func (a *app) mcpVerbs() []*cobra.Command {
	cmd := &cobra.Command{Use: "mcp", Short: "Serve the sandbox tools to a coding agent"}
	cmd.AddCommand(a.mcpInstallCommand())
	return []*cobra.Command{cmd}
}
