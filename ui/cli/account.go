package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
)

func (a *app) accountCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "account",
		Short: "Show the account in use: who is charged, its limits and its file",
		Args:  takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			summary, err := eng.Account(ctx)
			if err != nil {
				return err
			}
			return emit(a, summary, accountLines(summary)...)
		}),
	}
	cmd.AddCommand(a.accountAddCommand(), &cobra.Command{
		Use:   "list",
		Short: "List the accounts that can be used here",
		Args:  takes(0, 0),
		RunE:  a.withEngine(a.listAccounts),
	})
	return cmd
}

func accountLines(summary engine.AccountSummary) []string {
	limits, caps := summary.Limits, summary.Capabilities
	minutes := func(n int) string { return model.ShortDuration(model.Minutes(n)) }
	jobs := "until the sandbox ends"
	if limits.MaxJobMinutes > 0 {
		jobs = "up to " + minutes(limits.MaxJobMinutes)
	}
	key := summary.CredentialSource
	if !summary.CredentialPresent {
		key = "missing: run `sandbar login`"
	}
	rows := [][]string{
		{"Account", summary.Name},
		{"Provider", fmt.Sprintf("%s (%s)", cmp.Or(summary.Provider, "the server's default"), summary.Mode)},
		{"Charged to", summary.ChargedTo},
		{"Key", key},
		{"File", cmp.Or(summary.ConfigFile, "none")},
		{"Limits", fmt.Sprintf("%d at once; lifetime %s, at most %s; jobs run %s",
			limits.MaxSandboxes, minutes(limits.DefaultLifetimeMinutes), minutes(limits.MaxLifetimeMinutes), jobs)},
		{"Capabilities", fmt.Sprintf("expiry %s; previews %s; pause %s; snapshots %s", caps.Expiry, caps.Previews, caps.Pause, caps.Snapshots)},
	}
	if len(summary.Limitations) > 0 {
		rows = append(rows, []string{"Limitations", strings.Join(summary.Limitations, "; ")})
	}
	return table(rows...)
}

func (a *app) listAccounts(ctx context.Context, eng *engine.Engine, _ []string) error {
	entries, err := eng.Accounts(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"", "ACCOUNT", "PROVIDER", "CHARGED TO", "FILE"}}
	for _, entry := range entries {
		mark, charged := "", entry.ChargedTo
		if entry.Selected {
			mark = "*"
		}
		if entry.Problem != "" {
			charged = "cannot be used"
			a.notice("%s: %s", entry.Name, entry.Problem)
		}
		rows = append(rows, []string{mark, entry.Name, entry.Title, charged, entry.File})
	}
	return emit(a, entries, table(rows...)...)
}
