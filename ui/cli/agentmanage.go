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
	var force, dryRun bool
	cmd := &cobra.Command{
		Use:   "stop",
		Short: "Let the agent end, and stop its sandbox; the home is kept",
		Args:  takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			row, err := eng.FindAgent(*name)
			switch {
			case err != nil:
				return err
			case dryRun:
				return emit(a, row.Sandbox, "would stop "+row.Name+" ("+row.ID+")")
			case force:
				return a.saveHome(ctx, eng, *name, kill)
			}
			if row, err = eng.StopAgent(ctx, row.Ref, kill); err != nil {
				return err
			}
			a.mentionUnpulled(*row.Note.Agent, row.ID)
			return emit(a, row.Sandbox, "stopped "+row.Name)
		}),
	}
	if kill {
		cmd.Use, cmd.Short = "kill", "End the agent at once, and stop its sandbox; the home is kept"
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "also destroy the sandbox, and keep the home on this machine")
	cmd.Flags().BoolVarP(&dryRun, "dry-run", "n", false, "name the sandbox, and stop nothing")
	return cmd
}

func (a *app) saveHome(ctx context.Context, eng *engine.Engine, name string, kill bool) error {
	home, err := eng.SaveAgentHome(ctx, name, kill)
	if err != nil {
		return err
	}
	a.mentionUnpulled(home.Agent, home.Sandbox.ID)
	return emit(a, home, "saved the home of "+home.Agent.Name+"; the next start lays it over a new sandbox")
}

func (a *app) mentionUnpulled(agent model.Agent, id string) {
	if agent.Unpulled != nil && *agent.Unpulled > len(agent.SideWork) {
		a.notice("it keeps %s to bring home: `sandbar pull %s`", model.Count(*agent.Unpulled-len(agent.SideWork), "change"), id)
	}
}

// withDiscardFlag is for a verb that can remove an agent's home.
func (a *app) withDiscardFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.discard, "discard", false, "give up an agent's unpulled work too, without asking")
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
	reset := &cobra.Command{
		Use: "reset", Short: "Remove the agent's home and sandbox, so that the next start is fresh", Args: takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			home, err := eng.ResetAgentHome(ctx, *name)
			if err != nil {
				return err
			}
			return emit(a, home, "removed the home of "+home.Agent.Name)
		}),
	}
	migrate := &cobra.Command{
		Use: "migrate", Short: "Have the next start move the agent's home to a new sandbox, made from the current image", Args: takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			return a.saveHome(ctx, eng, *name, false)
		}),
	}
	prune := &cobra.Command{
		Use: "prune", Short: "Remove the unused homes of projects that are gone", Args: takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			pruned, err := eng.PruneAgentHomes(ctx)
			if err != nil && len(pruned) == 0 {
				return err
			}
			return errors.Join(emit(a, pruned, homeLines(pruned, "nothing to prune")...), err)
		}),
	}
	edit := &cobra.Command{Use: "edit", Hidden: true, RunE: func(*cobra.Command, []string) error {
		return errors.New("there is no `volume edit`, since an agent has one home: change it in `sandbar agent shell`, or move it to a new sandbox with `sandbar agent volume migrate`")
	}}
	impliedFlag(reset, "rm", "")
	impliedFlag(migrate, "rm", "")
	cmd := &cobra.Command{Use: "volume", Short: "List, move, reset and prune the agents' homes", Args: cobra.NoArgs, RunE: list}
	cmd.AddCommand(
		&cobra.Command{Use: "list", Short: "List the homes of every project", Args: takes(0, 0), RunE: list},
		migrate, a.withDiscardFlag(reset), a.withDiscardFlag(prune), edit,
	)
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
