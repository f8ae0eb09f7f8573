package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sandbar/engine"
)

const apiKeyField = "apiKey"

type addFlags struct {
	name, keyEnv, keyFile string
	fields                []string
	asDefault             bool
}

func (a *app) accountAddCommand() *cobra.Command {
	var flags addFlags
	cmd := &cobra.Command{
		Use:   "add [PROVIDER]",
		Short: "Set up an account, test it, and save where its key is",
		Long: "Add an account to your own configuration file after testing it. Only the name of the variable or file\n" +
			"that holds the key is saved. In a terminal, what the flags leave open is asked; elsewhere the vendor's usual\n" +
			"variables are used.",
		Example: "  sandbar account add e2b --name work --key-env WORK_E2B_KEY --set template=node --default",
		Args:    takes(0, 1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return a.complete(providerNames)
		},
	}
	cmd.RunE = a.withEngine(func(ctx context.Context, eng *engine.Engine, args []string) error {
		added, err := flags.account(args)
		if err != nil {
			return err
		}
		if err := a.completeAccount(ctx, eng, &added, cmd.Flags().Changed("default")); err != nil {
			return err
		}
		summary, err := eng.AddAccount(ctx, added)
		if err != nil {
			return err
		}
		use := "use it with --account " + summary.Name
		if added.Default {
			use = "it is now your default"
		}
		return emit(a, summary, fmt.Sprintf("added the account %s to %s; %s", summary.Name, summary.ConfigFile, use))
	})
	cmd.Flags().StringVar(&flags.name, "name", "", "call the account `NAME` (default: the provider's name)")
	cmd.Flags().StringVar(&flags.keyEnv, "key-env", "", "read the key from `VARIABLE`")
	cmd.Flags().StringVar(&flags.keyFile, "key-file", "", "read the key from `FILE`")
	cmd.Flags().StringArrayVar(&flags.fields, "set", nil, "set an account field: `FIELD=VALUE` (repeatable)")
	cmd.Flags().BoolVar(&flags.asDefault, "default", false, "use it when no account is asked for (default: only if it is your first)")
	cmd.MarkFlagsMutuallyExclusive("key-env", "key-file")
	return cmd
}

func providerNames(eng *engine.Engine) (names []string) {
	for _, form := range eng.AccountForms() {
		names = append(names, form.Provider)
	}
	return names
}

func (f addFlags) account(args []string) (engine.NewAccount, error) {
	added := engine.NewAccount{Name: f.name, Provider: strings.Join(args, ""), Values: map[string]string{}, Default: f.asDefault}
	for _, field := range f.fields {
		name, value, ok := strings.Cut(field, "=")
		if !ok {
			return added, errors.New("--set takes FIELD=VALUE")
		}
		added.Values[name] = value
	}
	if f.keyEnv != "" {
		added.Values[apiKeyField] = "{env:" + f.keyEnv + "}"
	} else if f.keyFile != "" {
		path, err := filepath.Abs(f.keyFile)
		added.Values[apiKeyField] = "{file:" + path + "}"
		return added, err
	}
	return added, nil
}

// completeAccount fills what the flags left open: by asking, or with what would be offered.
func (a *app) completeAccount(ctx context.Context, eng *engine.Engine, added *engine.NewAccount, defaultChosen bool) (err error) {
	if added.Provider == "" {
		if added.Provider, err = a.chooseProvider(ctx, eng); err != nil {
			return err
		}
	}
	form, err := eng.AccountForm(added.Provider)
	if err != nil {
		return err
	}
	if added.Name == "" {
		if added.Name, err = a.askFor(ctx, "Name of the account", form.Provider); err != nil {
			return err
		}
	}
	for _, field := range form.Fields {
		if _, given := added.Values[field.Name]; !given && (field.Required || field.Suggested != "") {
			if added.Values[field.Name], err = a.askFor(ctx, fieldQuestion(field), field.Suggested); err != nil {
				return err
			}
		}
	}
	if defaultChosen {
		return nil
	}
	if added.Default = !eng.HasOwnAccounts(); a.asksQuestions() {
		added.Default, err = a.confirm(ctx, "Use it when no account is asked for?", added.Default)
	}
	return err
}

func fieldQuestion(field engine.FormField) string {
	question := field.Name + ". " + strings.TrimSuffix(field.Help, ".")
	if len(field.Choices) > 0 {
		question += " (" + strings.Join(field.Choices, ", ") + ")"
	}
	return question
}

// chooseProvider offers the first provider whose key is in the environment.
func (a *app) chooseProvider(ctx context.Context, eng *engine.Engine) (string, error) {
	question := "one of " + strings.Join(providerNames(eng), ", ")
	offered := ""
	for _, form := range eng.AccountForms() {
		if slices.ContainsFunc(form.Fields, func(field engine.FormField) bool { return field.Secret && field.Suggested != "" }) {
			a.notice("found a key for %s in the environment", form.Provider)
			offered = cmp.Or(offered, form.Provider)
		}
	}
	if !a.asksQuestions() {
		return "", fmt.Errorf("name the provider: %s", question)
	}
	return a.askFor(ctx, "Provider, "+question, offered)
}

func (a *app) asksQuestions() bool { return a.canPrompt() && !a.yes }

// askFor asks if it can, and takes the offer for an empty answer or none.
func (a *app) askFor(ctx context.Context, question, offered string) (string, error) {
	if !a.asksQuestions() {
		return offered, nil
	}
	if offered != "" {
		question += " [" + offered + "]"
	}
	typed, err := a.prompt(ctx, question+":")
	return cmp.Or(typed, offered), err
}
