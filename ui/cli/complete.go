package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
)

// completeSandboxes offers live sandboxes, this checkout's first, for a verb's
// first argument. Like all completion it reads the records only.
func (a *app) completeSandboxes(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return a.completeEverySandbox(cmd, args, typed)
}

func (a *app) completeEverySandbox(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.complete(func(eng *engine.Engine) (offers []cobra.Completion) {
		for _, scope := range []engine.Scope{{}, {AllProjects: true}} {
			listing, _ := eng.List(scope)
			for _, row := range listing.Rows {
				offer := completion(row.ID, row.Name+" · "+row.Detail(time.Now()))
				if !slices.Contains(offers, offer) && !slices.Contains(args, row.ID) {
					offers = append(offers, offer)
				}
			}
		}
		return offers
	})
}

// completeJobs offers a sandbox, and then its jobs, newest first.
func (a *app) completeJobs(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) != 1 {
		return a.completeSandboxes(cmd, args, typed)
	}
	return a.complete(func(eng *engine.Engine) (offers []cobra.Completion) {
		if row, err := eng.Find(args[0]); err == nil {
			for _, job := range slices.Backward(row.Jobs) {
				offers = append(offers, completion(job.ID, string(job.Status)+" · "+job.Command))
			}
		}
		return offers
	})
}

func (a *app) completeAccounts(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return a.complete(func(eng *engine.Engine) []cobra.Completion { return eng.AccountNames() })
}

func (a *app) complete(offers func(*engine.Engine) []cobra.Completion) ([]cobra.Completion, cobra.ShellCompDirective) {
	eng, err := a.open()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	defer eng.Close()
	return offers(eng), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func completion(word, description string) cobra.Completion {
	return cobra.CompletionWithDesc(model.Printable(word), model.Printable(description))
}
