package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
)

func (a *app) agentStopCommand(name *string, kill bool) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop",
		Short: "Let the agent end, and stop its sandbox; the home is kept",
		Args:  takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			row, err := eng.FindAgent(*name)
			if err == nil {
				row, err = eng.StopAgent(ctx, row.Ref, kill)
			}
			if err != nil {
				return err
			}
			if unpulled := row.Note.Agent.Unpulled; unpulled != nil && *unpulled > 0 {
				a.notice("it keeps %s to bring home: `sandbar pull %s`", model.Count(*unpulled, "change"), row.ID)
			}
			return emit(a, row.Sandbox, "stopped "+row.Name)
		}),
	}
	if kill {
		cmd.Use, cmd.Short = "kill", "End the agent at once, and stop its sandbox; the home is kept"
	}
	return cmd
}

func (a *app) agentLimitCommand(name *string) *cobra.Command {
	var reset bool
	cmd := &cobra.Command{
		Use:   "limit [USD|none]",
		Short: "Show the agent's model cost, or change its limit for this sandbox",
		Args:  takes(0, 1),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			row, err := eng.FindAgent(*name)
			if err != nil {
				return err
			}
			agent := *row.Note.Agent
			if len(args) > 0 {
				if agent.LimitUSD, err = model.ParseCostLimit(args[0]); err != nil {
					return err
				}
			}
			if len(args) > 0 || reset {
				agent, err = eng.SetAgentLimit(ctx, row.Ref, agent.LimitUSD, reset)
			} else if latest, readErr := eng.RefreshAgent(ctx, row.Ref, true); !errors.Is(readErr, engine.ErrPaused) {
				agent, err = latest, readErr
			}
			if err != nil {
				return err
			}
			return emit(a, agent, row.Name+": model cost "+agent.Spend())
		}),
	}
	cmd.Flags().BoolVar(&reset, "reset", false, "count the cost from zero again")
	return cmd
}

func (a *app) agentVolumeCommand(name *string) *cobra.Command {
	list := a.withEngine(func(_ context.Context, eng *engine.Engine, _ []string) error {
		homes, err := eng.AgentHomes()
		return errors.Join(emit(a, homes, homeLines(homes, "no agent has a home yet; `sandbar agent run` makes one")...), err)
	})
	cmd := &cobra.Command{Use: "volume", Short: "List, reset and prune the agents' homes", Args: cobra.NoArgs, RunE: list}
	cmd.AddCommand(&cobra.Command{
		Use: "list", Short: "List the homes of every project", Args: takes(0, 0), RunE: list,
	}, &cobra.Command{
		Use: "reset", Short: "Remove the agent's home and sandbox, so that the next start is fresh", Args: takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			home, err := eng.ResetAgentHome(ctx, *name)
			if err != nil {
				return err
			}
			return emit(a, home, "removed the home of "+home.Agent.Name)
		}),
	}, &cobra.Command{
		Use: "prune", Short: "Remove the unused homes of projects that are gone", Args: takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			pruned, err := eng.PruneAgentHomes(ctx)
			if err != nil && len(pruned) == 0 {
				return err
			}
			return errors.Join(emit(a, pruned, homeLines(pruned, "nothing to prune")...), err)
		}),
	})
	return cmd
}

func homeLines(homes []engine.AgentHome, none string) []string {
	if len(homes) == 0 {
		return []string{none}
	}
	rows := [][]string{strings.Fields("AGENT STATE ACCOUNT USED COST UNPULLED PROJECT")}
	for _, home := range homes {
		unpulled := "?"
		if home.Agent.Unpulled != nil {
			unpulled = strconv.Itoa(*home.Agent.Unpulled)
		}
		used := fmt.Sprintf("%s ago", model.ShortDuration(time.Since(home.UsedAt.Time)))
		rows = append(rows, []string{home.Agent.Name, home.State, home.Sandbox.Account, used, home.Agent.Spend(), unpulled, home.Project})
	}
	return table(rows...)
}
