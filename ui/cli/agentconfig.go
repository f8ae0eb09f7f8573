package cli

import (
	"context"
	"encoding/json/jsontext"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/engine/agents"
	"sandbar/engine/agents/setup"
)

func (a *app) configCommand() *cobra.Command {
	var name string
	cmd := group("config", "Show what an agent's sandbox is provisioned with")
	agentFlag(cmd, &name)
	cmd.AddCommand(&cobra.Command{
		Use:       "agent [NAME]",
		Short:     "Print the merged config, and where each file goes",
		Args:      takes(0, 1),
		ValidArgs: engine.AgentNames(),
		RunE: a.withEngine(func(_ context.Context, eng *engine.Engine, args []string) error {
			if len(args) > 0 && name != "" && name != args[0] {
				return fmt.Errorf("both %s and --agent %s are named; keep one", args[0], name)
			} else if len(args) > 0 {
				name = args[0]
			}
			found, err := a.agentSetup(eng, name)
			if err != nil {
				return err
			}
			shown := agentConfigOf(found)
			return emit(a, shown, shown.lines(found)...)
		}),
	}, &cobra.Command{
		Use:   "home",
		Short: "Print where each file of the home: mappings goes",
		Args:  takes(0, 0),
		RunE: a.withEngine(func(_ context.Context, eng *engine.Engine, _ []string) error {
			found, err := a.agentSetup(eng, name)
			if err != nil {
				return err
			}
			mapped := homeConfig{slices.DeleteFunc(found.Files, func(file setup.File) bool { return file.Origin != setup.Mapping }), found.Hooks}
			if len(mapped.Files) == 0 {
				return emit(a, mapped, "No home: mappings.")
			}
			return emit(a, mapped, table(mapped.rows(nil)...)...)
		}),
	})
	return cmd
}

func (a *app) agentSetup(eng *engine.Engine, name string) (*setup.Setup, error) {
	found, err := eng.AgentSetup(name)
	if err != nil {
		return nil, err
	}
	for _, warning := range found.Warnings {
		a.notice("%s", warning)
	}
	return found, nil
}

// homeConfig is what goes into a sandbox's home.
type homeConfig struct {
	Files []setup.File  `json:"files"`
	Hooks []agents.Hook `json:"hooks"`
}

func (c homeConfig) rows(snippets []string) (rows [][]string) {
	for _, file := range c.Files {
		sources := []string{file.Source}
		if file.Origin == setup.Merge {
			sources = snippets
		}
		for _, source := range sources {
			rows = append(rows, []string{string(file.Origin), source + " → ~/" + file.Target})
		}
	}
	for _, hook := range c.Hooks {
		if hook.Root {
			hook.Target += ", as root"
		}
		rows = append(rows, []string{"hook", "~/" + hook.Target})
	}
	return rows
}

// agentConfig is a setup without the values of its variables.
type agentConfig struct {
	Agent    string         `json:"agent"`
	Snippets []string       `json:"snippets"`
	Merged   jsontext.Value `json:"merged"`
	homeConfig
	Env []string `json:"env"`
	// Secrets maps each one's name to its hosts.
	Secrets map[string][]string `json:"secrets"`
}

func agentConfigOf(found *setup.Setup) agentConfig {
	shown := agentConfig{Agent: found.Profile.Name, Snippets: found.Snippets, Merged: found.Shown, homeConfig: homeConfig{found.Files, found.Hooks}, Secrets: map[string][]string{}}
	for _, variable := range found.Env {
		shown.Env = append(shown.Env, variable.Name)
	}
	for _, secret := range found.Secrets {
		shown.Secrets[secret.Name] = secret.Hosts
	}
	return shown
}

func (c agentConfig) lines(found *setup.Setup) []string {
	lines := []string{"No snippets for " + c.Agent + ", so no merged config."}
	if c.Merged != nil {
		lines = append([]string{"Merged config of " + c.Agent + ":"}, strings.Split(strings.TrimSpace(string(c.Merged)), "\n")...)
	}
	rows := c.rows(c.Snippets)
	for _, name := range c.Env {
		rows = append(rows, []string{"variable", name})
	}
	for _, secret := range found.Secrets {
		rows = append(rows, []string{"secret", secret.Name + " for " + strings.Join(secret.Hosts, ", ")})
	}
	if rows == nil {
		return lines
	}
	return append(append(lines, ""), table(rows...)...)
}
