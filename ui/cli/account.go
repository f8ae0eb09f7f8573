package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/providers"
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
		{"Sandboxes", capabilityWords(caps)},
	}
	if len(summary.Limitations) > 0 {
		rows = append(rows, []string{"Limitations", strings.Join(summary.Limitations, "; ")})
	}
	return table(rows...)
}

// capabilityWords says what a provider can do. What it cannot is among the limitations.
func capabilityWords(caps engine.AccountCapabilities) string {
	words := []string{
		map[providers.Expiry]string{
			providers.ExpiryHard: "deleted at the deadline", providers.ExpiryArchive: "stopped at the deadline",
			providers.ExpiryIdle: "paused when idle", providers.ExpiryNone: "run until destroyed",
		}[caps.Expiry],
		map[providers.PreviewKind]string{providers.PreviewsPrivate: "private previews", providers.PreviewsEither: "private or public previews"}[caps.Previews],
		map[providers.PauseKind]string{providers.PauseKeepsAll: "a pause keeps processes", providers.PauseKeepsFiles: "a pause keeps files"}[caps.Pause],
		map[providers.SnapshotKind]string{providers.SnapshotsPause: "snapshots", providers.SnapshotsStop: "a snapshot stops one"}[caps.Snapshots],
	}
	return cmp.Or(strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "; "), "-")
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
