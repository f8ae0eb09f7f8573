// Package e2b is the adapter for E2B. The control plane takes the account's key;
// commands and files go to envd, the daemon in each sandbox, with a token of its own.
package e2b

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// Home is the home folder of the base template's user.
const Home = "/home/user"

const (
	defaultDomain = "e2b.app"
	envdPort      = 49983
)

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:        "e2b",
	Title:       "E2B",
	Mode:        model.Direct,
	KeyVariable: "E2B_API_KEY",
	Fields: []providers.Field{
		{Name: "template", Kind: providers.StringField, Help: "The template to start from, which also sets the size; base by default."},
		{Name: "snapshot", Kind: providers.StringField, Help: "A snapshot to start from instead of the template."},
	},
	Capabilities: func(providers.Account) providers.Capabilities {
		return providers.Capabilities{
			Home:             Home,
			Expiry:           providers.ExpiryHard,
			MaxLifetime:      24 * time.Hour,
			PausesAtDeadline: true,
			Pause:            providers.PauseKeepsAll,
			Snapshots:        providers.SnapshotsPause,
			Extends:          true,
			Terminal:         true,
			Usage:            true,
			Previews:         providers.PreviewsEither,
			MinPort:          1,
			MaxPort:          65535,
			ReservedPorts:    []int{envdPort},
			// Input is left to files: envd takes it as base64, a request for each piece.
			StreamsOutput: true,
			Secrets:       providers.SecretsInEnv,
			MaxScript:     120 << 10,
		}
	},
	Open: open,
}

type adapter struct {
	account  string
	template string
	control  wire.API
	// domain is for sandboxes that name none; envdURL, when set, reaches them all.
	domain, envdURL string
	known           providers.Memo[handle]
}

func open(account providers.Account) (providers.Provider, error) {
	var fields struct {
		Template string `json:"template"`
		Snapshot string `json:"snapshot"`
	}
	if err := providers.Decode(account, &fields); err != nil {
		return nil, err
	}
	if account.Key == "" {
		return nil, fmt.Errorf("account %s: apiKey is missing", account.Name)
	}
	getenv := func(name string) string { return strings.TrimSpace(account.Host.Getenv(name)) }
	a := &adapter{
		account:  account.Name,
		template: cmp.Or(fields.Snapshot, fields.Template, "base"),
		domain:   cmp.Or(getenv("E2B_DOMAIN"), defaultDomain),
		envdURL:  getenv("E2B_SANDBOX_URL"),
	}
	base, err := wire.ParseOrigin(cmp.Or(getenv("E2B_API_URL"), "https://api."+a.domain))
	if err != nil {
		return nil, fmt.Errorf("E2B_API_URL: %w", err)
	}
	if _, err := wire.ParseOrigin(a.envdURL); err != nil && a.envdURL != "" {
		return nil, fmt.Errorf("E2B_SANDBOX_URL: %w", err)
	}
	a.control = wire.API{
		Base:     base,
		Header:   http.Header{"X-Api-Key": {account.Key.Reveal()}},
		Secrets:  []model.Secret{account.Key},
		Classify: classifyControl,
	}
	return a, nil
}
