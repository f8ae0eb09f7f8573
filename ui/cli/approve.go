package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/model"
)

func (a *app) approveCommand() *cobra.Command {
	var deny bool
	cmd := &cobra.Command{
		Use:   "approve",
		Short: "Answer the requests that agents are waiting on",
		Long: "Answer the requests that agents are waiting on. Approving needs a terminal and ignores --yes,\n" +
			"so that an agent cannot do it by running a command. With --json the requests are only listed.",
		Args: takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			open, err := eng.Inbox().Waiting()
			switch {
			case err != nil:
				return err
			case a.json && !deny:
				return emit(a, open)
			case !deny && !a.canPrompt():
				return errors.New("approving needs a terminal, and --yes does not apply: run `sandbar approve` in one, or open the panel")
			case len(open) == 0 && !a.json:
				return a.print("nothing is waiting for approval")
			}
			for _, waiting := range open {
				if err := a.answer(ctx, eng.Inbox(), waiting, deny); err != nil {
					return err
				}
			}
			return emit(a, open)
		}),
	}
	cmd.Flags().BoolVar(&deny, "deny", false, "deny every waiting request")
	return cmd
}

func (a *app) answer(ctx context.Context, inbox approval.Inbox, waiting approval.Waiting, deny bool) (err error) {
	decision := approval.Deny
	if !deny {
		fmt.Fprintln(a.Stderr, model.Printable(waiting.From+", in "+waiting.Project+", asks:"))
		if decision, err = a.decide(ctx, waiting.Request); err != nil {
			return err
		}
	}
	switch err := inbox.Answer(waiting.ID, decision); {
	case errors.Is(err, approval.ErrWithdrawn):
		a.notice("%v", err)
	case err != nil:
		return err
	case decision == approval.Deny:
		a.notice("denied: %s", waiting.Request.Question)
	default:
		a.notice("approved")
	}
	return nil
}
