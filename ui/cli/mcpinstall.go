package cli

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/engine/config"
)

const programName = "sandbar"

func (a *app) mcpInstallCommand() *cobra.Command {
	var inProject bool
	cmd := &cobra.Command{
		Use:       "install opencode|opencode2|claude-code|pi",
		Short:     "Add this MCP server to a coding agent's configuration",
		Args:      takes(1, 1),
		ValidArgs: config.MCPAgents(),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) (err error) {
			// A project's file is shared, so it names no path of this machine.
			install := config.MCPInstall{Agent: args[0], Program: programName, InProject: inProject}
			if !inProject {
				if install.Program, err = lastingPath(); err != nil {
					return err
				}
			}
			installed, err := eng.InstallMCP(ctx, install)
			if err != nil {
				return err
			}
			if !installed.Changed {
				return emit(a, installed, installed.File+" has sandbar already")
			}
			return emit(a, installed, "added sandbar to "+installed.File+"; restart "+installed.Agent+" to use it")
		}),
	}
	cmd.Flags().BoolVar(&inProject, "project", false, "edit this checkout's configuration instead of your own")
	return cmd
}

// lastingPath is this program's path. The one on PATH is preferred, since it is
// often a link that an upgrade keeps.
func lastingPath() (string, error) {
	self, err := os.Executable()
	if found, _ := exec.LookPath(programName); filepath.IsAbs(found) {
		target, _ := filepath.EvalSymlinks(found)
		if resolved, _ := filepath.EvalSymlinks(self); resolved == target {
			return found, nil
		}
	}
	return self, err
}
