package cli

import (
	"context"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/providers"
)

func (a *app) loginVerbs() []*cobra.Command {
	var server string
	login := &cobra.Command{
		Use:   "login",
		Short: "Sign in to Gitterm, for managed sandboxes",
		Long: "Sign in to Gitterm with a code that you enter in a browser, on this machine or another.\n" +
			"The login lasts 30 days and is shared with Gitterm's own tools.",
		Args: takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			result, err := eng.Login(ctx, server, func(prompt providers.LoginPrompt) {
				a.notice("open %s and enter the code %s", prompt.URL, prompt.Code)
				a.step("waiting for the code to be approved")
			})
			if err != nil {
				return err
			}
			if a.Getenv("GITTERM_API_TOKEN") != "" {
				a.notice("GITTERM_API_TOKEN is set, and is used in place of this login")
			}
			line := "Logged in to " + result.Server
			if result.User != "" {
				line += " as " + result.User
			}
			return emit(a, result, line, "Saved in "+result.File)
		}),
	}
	login.Flags().StringVar(&server, "server", "", "sign in to the self-hosted server at `URL`")
	return []*cobra.Command{login}
}
