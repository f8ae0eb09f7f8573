// Package boat is the adapter for Boat, a REST API whose sandboxes are archived
// at their deadline and carry their owner in their name.
package boat

import (
	"cmp"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const (
	defaultAPI   = "https://boat.dev/api/v1"
	maxFileBytes = 5 << 20
	maxCall      = 10 * time.Minute
)

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:        "boat",
	Title:       "Boat",
	Mode:        model.Direct,
	KeyVariable: "BOAT_API_KEY",
	Fields: []providers.Field{
		{Name: "size", Kind: providers.StringField, Choices: []string{"small", "default", "large"}, Help: "Machine size: 2, 4 or 8 vCPUs."},
		{Name: "snapshot", Kind: providers.StringField, Help: "Saved snapshot to start from."},
		{Name: "apiUrl", Kind: providers.StringField, Help: "Address of the API, in place of " + defaultAPI + "."},
	},
	Capabilities: capabilities,
	Open:         open,
}

func capabilities(providers.Account) providers.Capabilities {
	return providers.Capabilities{
		Home:             "/home/user",
		Expiry:           providers.ExpiryArchive,
		MaxLifetime:      24 * time.Hour,
		PausesAtDeadline: true,
		Pause:            providers.PauseKeepsFiles,
		Snapshots:        providers.SnapshotsPause,
		Extends:          true,
		Resources:        true,
		Previews:         providers.PreviewsPrivate,
		StreamsOutput:    true,
		TextOutput:       true,
		// Boat may keep command text for 90 days, and has no per-command environment.
		Secrets:   providers.SecretsInFile,
		MaxScript: providers.MaxLineScript,
		MaxOutput: 8 << 20,
		MaxWrite:  maxFileBytes,
		MaxRead:   maxFileBytes,
		MaxCall:   maxCall,
	}
}

type options struct {
	Size     string `json:"size"`
	Snapshot string `json:"snapshot"`
	APIURL   string `json:"apiUrl"`
}

type adapter struct {
	options
	account string
	api     wire.API
	seen    providers.Memo[providers.Info]
}

func open(account providers.Account) (providers.Provider, error) {
	a := &adapter{account: account.Name}
	if err := providers.Decode(account, &a.options); err != nil {
		return nil, err
	}
	var err error
	if a.api, err = wire.Bearer(account, "apiUrl", cmp.Or(a.APIURL, defaultAPI), classify); err != nil {
		return nil, err
	}
	return a, nil
}
