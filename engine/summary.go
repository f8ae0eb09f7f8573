package engine

import (
	"cmp"
	"context"

	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/providers"
)

// AccountSummary describes an account, in the shape that Gitterm gives it.
type AccountSummary struct {
	Name              string              `json:"name"`
	Mode              model.Mode          `json:"mode"`
	Provider          string              `json:"provider"`
	Title             string              `json:"-"`
	OnThisMachine     bool                `json:"-"`
	Capabilities      AccountCapabilities `json:"capabilities"`
	Limitations       []string            `json:"limitations"`
	PinnedSnapshot    model.NullString    `json:"pinnedSnapshot"`
	Machine           model.NullString    `json:"machine"`
	CredentialSource  string              `json:"credentialSource"`
	CredentialPresent bool                `json:"credentialPresent"`
	ChargedTo         string              `json:"chargedTo"`
	Limits            model.Limits        `json:"limits"`
	ConfigFile        string              `json:"configFile"`
}

// AccountCapabilities is what an account's provider can do, in Gitterm's words.
type AccountCapabilities struct {
	Expiry    providers.Expiry       `json:"expiry"`
	Previews  providers.PreviewKind  `json:"previews"`
	Pause     providers.PauseKind    `json:"pause"`
	Snapshots providers.SnapshotKind `json:"snapshots"`
	// MaxLifetimeMs is nil for a provider with no cap.
	MaxLifetimeMs *int64 `json:"maxLifetimeMs"`
}

// Account describes the selected account. It calls no remote provider.
func (e *Engine) Account(ctx context.Context) (AccountSummary, error) {
	cfg, err := config.Load(e.sources())
	if err != nil {
		return AccountSummary{}, err
	}
	if err := cfg.Trusted(); err != nil {
		return AccountSummary{}, err
	}
	configured, err := cfg.Account(ctx, e.caller.Account)
	if err != nil {
		return AccountSummary{}, err
	}
	return unopened(cfg, configured).summary(), nil
}

func (a *account) summary() AccountSummary {
	var options struct {
		Snapshot model.NullString `json:"snapshot"`
		Size     model.NullString `json:"size"`
	}
	_ = providers.Decode(a.Account.Account, &options) // Both are text wherever they exist.
	summary := AccountSummary{
		Name: a.Name, Mode: a.Mode, Provider: a.Provider, Title: a.Definition.Title, OnThisMachine: a.caps.OnThisMachine,
		Capabilities: AccountCapabilities{
			Expiry:    cmp.Or(a.caps.Expiry, "none"),
			Previews:  cmp.Or(a.caps.Previews, "none"),
			Pause:     cmp.Or(a.caps.Pause, "none"),
			Snapshots: cmp.Or(a.caps.Snapshots, "none"),
		},
		Limitations:       a.limitations(),
		PinnedSnapshot:    options.Snapshot,
		Machine:           options.Size,
		CredentialSource:  cmp.Or(a.CredentialSource, "none needed"),
		CredentialPresent: a.HasCredential(),
		ChargedTo:         a.chargedTo(),
		Limits:            a.limits,
		ConfigFile:        a.File,
	}
	if a.caps.MaxLifetime > 0 {
		summary.Capabilities.MaxLifetimeMs = new(a.caps.MaxLifetime.Milliseconds())
	}
	return summary
}

// limitations words what a user of the account might not expect.
func (a *account) limitations() []string {
	var notes []string
	for _, note := range []struct {
		applies bool
		text    string
	}{
		{a.caps.OnThisMachine, "a sandbox shares a kernel with its host"},
		{!a.caps.Expiry.Bounded(), "the provider never ends a sandbox: it bills until it is destroyed"},
		{a.caps.Expiry == providers.ExpiryArchive, "an expired sandbox is stored until it is destroyed"},
		{a.caps.MaxLifetime > 0, "a sandbox lives at most " + model.ShortDuration(a.caps.MaxLifetime)},
		{a.caps.Previews == providers.PreviewsPublic, "previews are always public"},
		{!a.caps.Pause.KeepsFiles(), "a sandbox cannot be paused"},
		{a.caps.Snapshots == providers.SnapshotsNone, "there are no setup snapshots"},
		{a.caps.Secrets == providers.SecretsRefused, "secrets cannot be passed to jobs"},
	} {
		if note.applies {
			notes = append(notes, note.text)
		}
	}
	return notes
}
