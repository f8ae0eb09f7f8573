package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/engine/config"
	"sandbar/model"
)

func (a *app) configVerbs() []*cobra.Command {
	return []*cobra.Command{a.accountCommand(), a.settingsCommand(), a.trustCommand(), a.configCommand()}
}

func (a *app) trustCommand() *cobra.Command {
	var revoke bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Review what this project's settings would do, and allow them",
		Long: "Show what the project's configuration files would do, and ask whether to allow it. Until then they do\n" +
			"nothing but exclude files, and a change asks again. With --yes, they are shown and trusted without asking.",
		Args: takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			if revoke {
				if err := eng.Distrust(); err != nil {
					return err
				}
				return emit(a, config.Review{}, "this project's settings are no longer trusted")
			}
			return a.trust(ctx, eng)
		}),
	}
	cmd.Flags().BoolVar(&revoke, "revoke", false, "withdraw trust from this repository")
	return cmd
}

func (a *app) trust(ctx context.Context, eng *engine.Engine) error {
	review, err := eng.ReviewTrust()
	switch {
	case err != nil:
		return err
	case len(review.Files) == 0:
		return emit(a, review, "this project has no settings that need trust")
	case !review.Pending():
		return emit(a, review, review.Lines()...)
	case !a.yes && !a.canPrompt():
		return errors.Join(emit(a, review, review.Lines()...),
			fmt.Errorf("%w: run `sandbar trust` in a terminal, or `sandbar trust --yes`", config.ErrUntrusted))
	case !a.yes:
		// Beside the question, so that it is seen even when stdout is not.
		for _, line := range review.Lines() {
			fmt.Fprintln(a.Stderr, model.Printable(line))
		}
		if agreed, err := a.confirm(ctx, "Trust these settings?", false); err != nil {
			return err
		} else if !agreed {
			return config.ErrUntrusted
		}
	}
	if err := eng.Trust(review); err != nil {
		return err
	}
	var shown []string
	if a.yes {
		shown = review.Lines()
	}
	for i := range review.Files {
		review.Files[i].Trusted = true
	}
	return emit(a, review, append(shown, "trusted; a change to these settings will ask again")...)
}

// confirm asks a question whose empty answer is the given one.
func (a *app) confirm(ctx context.Context, question string, usually bool) (bool, error) {
	choices := " [y/N]"
	if usually {
		choices = " [Y/n]"
	}
	answer, err := a.prompt(ctx, question+choices)
	answer = strings.ToLower(answer)
	return answer == "y" || answer == "yes" || answer == "" && usually, err
}
