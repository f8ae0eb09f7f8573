package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
)

func (a *app) listCommand() *cobra.Command {
	var scope engine.Scope
	var offline bool
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List this checkout's sandboxes",
		Args:    takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			unchecked := false
			if !offline {
				a.step("asking the providers")
				refreshed, err := eng.Refresh(ctx, scope)
				if err != nil {
					return err
				}
				unchecked = a.reportUnchecked(refreshed.Accounts)
				eng.ReconcileListed(ctx, scope, refreshed, false)
			}
			// Programs get terminated records too, as from Gitterm's command line.
			scope.Gone = a.json
			listing, err := eng.List(scope)
			if err != nil {
				return err
			}
			// One failing account leaves the others usable, but here it was the only one.
			if err := a.emitListing(listing, scope, unchecked); err != nil || !unchecked || a.account == "" {
				return err
			}
			return exitStatus(1)
		}),
	}
	cmd.Flags().BoolVar(&scope.AllProjects, "all", false, "list every project and account")
	cmd.Flags().BoolVar(&offline, "offline", false, "read the records only, and call no provider")
	return cmd
}

// reportUnchecked names the accounts that failed, and reports whether any did.
func (a *app) reportUnchecked(checks []engine.AccountCheck) (failed bool) {
	for _, check := range checks {
		if check.Err != nil {
			failed = true
			a.notice("could not check %s: %v", check.Account, check.Err)
		}
	}
	return failed
}

func (a *app) emitListing(listing engine.Listing, scope engine.Scope, unchecked bool) error {
	for _, problem := range listing.Problems {
		a.notice("%v", problem)
	}
	now := time.Now()
	sandboxes := []*model.Sandbox{}
	cells := [][]string{{"ID", "NAME", "ACCOUNT", "STATE", "TIME", "DETAIL"}}
	if scope.AllProjects {
		cells[0] = append(cells[0], "PROJECT")
	}
	for _, row := range listing.Rows {
		if a.account != "" && row.Account != a.account {
			continue
		}
		sandboxes = append(sandboxes, row.Sandbox)
		line := []string{row.ID, row.Name, row.Account, row.Standing(now), cmp.Or(row.TimeLeft(now), "-"), row.Activity()}
		cells = append(cells, append(line, cmp.Or(string(row.Project), "-"))[:len(cells[0])])
	}
	if listing.Elsewhere > 0 {
		a.notice("%s outside this checkout may be billing; see `sandbar list --all`", model.Count(listing.Elsewhere, "sandbox"))
	}
	if len(sandboxes) == 0 && !a.json {
		if !unchecked {
			a.notice("no sandboxes here; make one with `sandbar create` or `sandbar run CMD`")
		}
		return nil
	}
	return emit(a, sandboxes, table(cells...)...)
}
