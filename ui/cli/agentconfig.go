package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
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
			found, err := eng.AgentSetup(name)
			if err != nil {
				return err
			}
			for _, warning := range found.Warnings {
				a.notice("%s", warning)
			}
			shown := agentConfigOf(found)
			return emit(a, shown, shown.lines(found)...)
		}),
	})
	return cmd
}

// agentConfig is a setup without the values of its variables.
type agentConfig struct {
	Agent    string         `json:"agent"`
	Snippets []string       `json:"snippets"`
	Merged   jsontext.Value `json:"merged"`
	Files    []setup.File   `json:"files"`
	Hooks    []agents.Hook  `json:"hooks"`
	Env      []string       `json:"env"`
	// Secrets maps each one's name to its hosts.
	Secrets map[string][]string `json:"secrets"`
}

func agentConfigOf(found *setup.Setup) agentConfig {
	shown := agentConfig{Agent: found.Profile.Name, Snippets: found.Snippets, Merged: found.Shown, Files: found.Files, Hooks: found.Hooks, Secrets: map[string][]string{}}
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
	var rows [][]string
	for _, file := range c.Files {
		sources := []string{file.Source}
		if file.Origin == setup.Merge {
			sources = c.Snippets
		}
		for _, source := range sources {
			rows = append(rows, []string{string(file.Origin), source + " → ~/" + file.Target})
		}
	}
	for _, hook := range c.Hooks {
		rows = append(rows, []string{"hook", "~/" + hook.Target})
	}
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
