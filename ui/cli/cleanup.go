package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/model"
)

// cleanupReport is the JSON of cleanup.
type cleanupReport struct {
	Leftovers []cleanupItem      `json:"leftovers"`
	Unchecked []uncheckedAccount `json:"unchecked"`
}

type cleanupItem struct {
	model.Leftover
	// Result is "kept", "would destroy", "destroyed" or "failed".
	Result string `json:"result"`
	Error  string `json:"error,omitzero"`
}

type uncheckedAccount struct {
	Account string `json:"account"`
	Error   string `json:"error"`
}

type cleanupOptions struct {
	dryRun, healthy, unknown bool
}

func (a *app) cleanupCommand() *cobra.Command {
	var options cleanupOptions
	cmd := &cobra.Command{
		Use:   "cleanup",
		Short: "Find what is still billing in every account, and destroy what is due",
		Long: "Find what is still billing or storing in every account, and destroy the sandboxes made from this\n" +
			"machine that are overdue, archived or broken. Agent sandboxes and snapshots are only listed.",
		Args: takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			return a.cleanUp(ctx, eng, options)
		}),
	}
	cmd.Flags().BoolVar(&options.dryRun, "dry-run", false, "list, and destroy nothing")
	cmd.Flags().BoolVar(&options.healthy, "all", false, "also destroy this machine's healthy sandboxes")
	cmd.Flags().BoolVar(&options.unknown, "unknown", false, "also destroy sandboxes that were only found at the provider")
	return cmd
}

func (a *app) cleanUp(ctx context.Context, eng *engine.Engine, options cleanupOptions) error {
	a.step("asking every account")
	found, err := eng.Leftovers(ctx)
	if err != nil {
		return err
	}
	chosen := found.Swept(options.healthy, options.unknown)
	report := newCleanupReport(found, chosen)
	if !a.json {
		if err := a.print(report.lines(time.Now())...); err != nil {
			return err
		}
	}
	for _, problem := range found.Problems {
		a.notice("%v", problem)
	}
	failed := a.reportUnchecked(found.Accounts)
	if len(chosen) > 0 && !options.dryRun {
		if err := a.confirmCleanup(ctx, len(chosen)); err != nil {
			return err
		}
		failed = report.record(eng.ClearLeftovers(ctx, chosen, a.reportCleared)) || failed
	} else if len(chosen) == 0 && len(found.Items) > 0 && !a.json {
		a.notice("nothing is due; --all adds this machine's healthy sandboxes, and --unknown those made elsewhere")
	}
	if !options.dryRun {
		if err := eng.Prune(); err != nil {
			a.notice("prune old records: %v", err)
		}
	}
	if err := emit(a, report); err != nil || !failed {
		return err
	}
	return exitStatus(1)
}

func (a *app) confirmCleanup(ctx context.Context, count int) error {
	question := "Destroy " + model.Count(count, "sandbox") + "?"
	decision, err := a.ask(ctx, approval.Request{Question: question})
	if err == nil && decision == approval.Deny {
		err = fmt.Errorf("%w: nothing was destroyed", approval.ErrDenied)
	}
	return err
}

func (a *app) reportCleared(outcome engine.Cleared) {
	if outcome.Err != nil {
		a.notice("%v", outcome.Err)
	} else if !a.json {
		_ = a.print("destroyed " + outcome.Name + " (" + outcome.ID + ")")
	}
}

func newCleanupReport(found engine.Leftovers, chosen []model.Leftover) cleanupReport {
	var report cleanupReport
	for _, item := range found.Items {
		result := "kept"
		if slices.Contains(chosen, item) {
			result = "would destroy"
		}
		report.Leftovers = append(report.Leftovers, cleanupItem{Leftover: item, Result: result})
	}
	for _, check := range found.Accounts {
		if check.Err != nil {
			report.Unchecked = append(report.Unchecked, uncheckedAccount{check.Account, check.Err.Error()})
		}
	}
	return report
}

func (r cleanupReport) record(outcomes []engine.Cleared) (failed bool) {
	for _, outcome := range outcomes {
		item := &r.Leftovers[slices.IndexFunc(r.Leftovers, func(item cleanupItem) bool { return item.Leftover == outcome.Leftover })]
		if item.Result = "destroyed"; outcome.Err != nil {
			failed, item.Result, item.Error = true, "failed", outcome.Err.Error()
		}
	}
	return failed
}

func (r cleanupReport) lines(now time.Time) []string {
	if len(r.Leftovers) == 0 && len(r.Unchecked) > 0 {
		return []string{"no leftovers in the accounts that could be checked"}
	} else if len(r.Leftovers) == 0 {
		return []string{"no leftovers"}
	}
	cells := [][]string{{"ACTION", "ID", "NAME", "ACCOUNT", "AGE", "REASON", "COST (ESTIMATE)", "PROJECT"}}
	for _, item := range r.Leftovers {
		action := "destroy"
		if item.Result == "kept" {
			action = "keep"
		}
		cells = append(cells, []string{action, item.ID, item.Name, item.Account, item.Age(now), item.Reason, item.Cost(), cmp.Or(string(item.Project), "-")})
	}
	return table(cells...)
}
