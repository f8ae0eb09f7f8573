package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"sandbar/engine"
	"sandbar/engine/config"
)

func (a *app) settingsCommand() *cobra.Command {
	var scope string
	get := a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
		return a.getSettings(ctx, eng, cmp.Or(config.Scope(scope), config.Repository), args)
	})
	change := func(unset bool) func(*cobra.Command, []string) error {
		return a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
			changes, err := settingChanges(args, unset)
			if err != nil {
				return err
			}
			return a.changeSettings(ctx, eng, cmp.Or(config.Scope(scope), config.Global), changes)
		})
	}
	cmd := &cobra.Command{
		Use:   "settings",
		Short: "Show and change ports, resources, timeouts and limits of new sandboxes",
		Args:  takes(0, 0),
		RunE:  get,
	}
	cmd.PersistentFlags().StringVar(&scope, "scope", "", "the `LAYER`: global, repo or env:NAME (default: repo to get, global to change)")
	_ = cmd.RegisterFlagCompletionFunc("scope", a.completeScopes)
	names := cobra.FixedCompletions(config.SettingNames(), cobra.ShellCompDirectiveNoFileComp)
	cmd.AddCommand(
		&cobra.Command{
			Use: "get [NAME]", Short: "Show each effective value and the layer that it comes from",
			Args: takes(0, 1), ValidArgsFunction: names, RunE: get,
		},
		&cobra.Command{
			Use: "set NAME VALUE [NAME VALUE]...", Short: "Set values in one layer, all or none",
			Example: "  sandbar settings set tunnelPorts 3000,5173 --scope repo\n" +
				"  sandbar settings set sandboxTimeoutMs 45m\n" +
				"  sandbar settings set cpuCores default --scope env:small",
			Args: takes(1, -1), ValidArgsFunction: names, RunE: change(false),
		},
		&cobra.Command{
			Use: "unset NAME...", Short: "Remove values from one layer, so that they inherit",
			Args: takes(1, -1), ValidArgsFunction: names, RunE: change(true),
		},
	)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && strings.ContainsAny(unknown.GetSpecifiedName(), "0123456789") && unknown.GetSpecifiedShortnames() != "" {
			return fmt.Errorf("no setting takes a negative number such as -%s", unknown.GetSpecifiedShortnames())
		}
		return usageError(cmd, err)
	})
	return cmd
}

func (a *app) completeScopes(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.complete(func(eng *engine.Engine) []cobra.Completion {
		scopes := []cobra.Completion{string(config.Global), string(config.Repository)}
		for _, name := range eng.Environments() {
			scopes = append(scopes, string(config.Environment(name)))
		}
		return scopes
	})
}

// settingChanges reads names, or with !unset, NAME VALUE and NAME=VALUE pairs.
func settingChanges(args []string, unset bool) ([]config.Change, error) {
	var changes []config.Change
	for i := 0; i < len(args); i++ {
		name, text, joined := strings.Cut(args[i], "=")
		if !unset && !joined {
			if i++; i == len(args) {
				return nil, fmt.Errorf("%q has no value; usage: sandbar settings set NAME VALUE", name)
			}
			text = args[i]
		}
		changes = append(changes, config.Change{Name: name, Text: text, Unset: unset})
	}
	return changes, nil
}

func (a *app) getSettings(ctx context.Context, eng *engine.Engine, scope config.Scope, args []string) error {
	view, err := eng.Settings(ctx, scope)
	if err != nil {
		return err
	}
	if name, ok := scope.EnvironmentName(); ok {
		if err := config.CheckEnvironment(name, view.Environments); err != nil {
			return err
		}
	}
	if view.Problem != "" {
		return errors.New(view.Problem)
	}
	if len(args) == 0 {
		return emit(a, view, settingLines(view)...)
	}
	value, ok := view.Find(args[0])
	if !ok {
		return config.CheckSetting(args[0])
	}
	a.noteHidden(value)
	return emit(a, value, value.Text)
}

func settingLines(view config.SettingsView) []string {
	rows := [][]string{{"SETTING", "VALUE", "FROM", "FILE"}}
	var notes []string
	for _, value := range view.Values {
		if value.Hidden == "" {
			rows = append(rows, []string{value.Name, cmp.Or(value.Text, "-"), settingOrigin(value), value.File})
		} else {
			notes = append(notes, value.Name+" is hidden: "+value.Hidden)
		}
	}
	if view.ReadOnly {
		notes = append(notes, view.File+" is read-only")
	}
	return slices.Concat(table(rows...), notes)
}

func settingOrigin(value config.SettingValue) string { return cmp.Or(string(value.From), "default") }

func (a *app) noteHidden(value config.SettingValue) {
	if value.Hidden != "" {
		a.notice("%s has no effect on this account: %s", value.Name, value.Hidden)
	}
}

func (a *app) changeSettings(ctx context.Context, eng *engine.Engine, scope config.Scope, changes []config.Change) error {
	if err := eng.ChangeSettings(ctx, scope, changes...); err != nil {
		return err
	}
	view, err := eng.Settings(ctx, scope)
	if err != nil {
		return err
	}
	here, _ := eng.Settings(ctx, config.Repository) // An untrusted project overrides nothing.
	var lines []string
	for _, change := range changes {
		value, ok := view.Find(change.Name)
		if !ok {
			continue
		}
		lines = append(lines, fmt.Sprintf("%s: %s (%s)", value.Name, cmp.Or(value.Text, "not set"), settingOrigin(value)))
		a.noteHidden(value)
		if over, _ := here.Find(change.Name); scope == config.Global && over.From == config.Repository {
			a.notice("in this repository, %s overrides %s", over.File, over.Name)
		}
	}
	if view.Problem != "" {
		a.notice("still to mend: %s", view.Problem)
	}
	return emit(a, view, append(lines, "saved in "+view.File)...)
}
