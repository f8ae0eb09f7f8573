// Package modal is the adapter for Modal, on Modal's own Go SDK.
package modal

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	sdk "github.com/modal-labs/modal-client/go"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const (
	defaultServer  = "https://api.modal.com:443"
	serverVariable = "MODAL_SERVER_URL"
)

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:        "modal",
	Title:       "Modal",
	Mode:        model.Direct,
	KeyVariable: "MODAL_TOKEN_SECRET",
	Fields: []providers.Field{
		{Name: "tokenId", Kind: providers.StringField, Required: true, Variable: "MODAL_TOKEN_ID", Help: "The id (ak-...) of the token whose secret is apiKey."},
		{Name: "environment", Kind: providers.StringField, Variable: "MODAL_ENVIRONMENT", Help: "Modal environment. Default: the workspace's."},
		{Name: "app", Kind: providers.StringField, Help: "Modal app that holds the sandboxes, created when missing. Default: sandbar."},
		{Name: "image", Kind: providers.StringField, Help: "Public registry image. Default: node:22-bookworm-slim."},
		{Name: "cpu", Kind: providers.NumberField, Help: "Physical cores to reserve. Default: Modal's."},
		{Name: "memoryMiB", Kind: providers.IntegerField, Help: "Memory to reserve. Default: Modal's."},
		{Name: "publicPorts", Kind: providers.IntegerListField, Help: "Ports that get a public address when public previews are approved. Default: 3000, 5173, 8000, 8080."},
	},
	Capabilities: func(providers.Account) providers.Capabilities {
		return providers.Capabilities{
			Home:          "/root",
			Expiry:        providers.ExpiryHard,
			MaxLifetime:   24 * time.Hour,
			Snapshots:     providers.SnapshotsPause,
			Terminal:      true,
			Resources:     true,
			Previews:      providers.PreviewsEither,
			StreamsOutput: true,
			Secrets:       providers.SecretsInEnv,
			// A command's arguments may total 65,536 bytes.
			MaxScript: 65_000,
			// Input is left to files, which travel side by side: a write to a command
			// waits for the one before it.
			MaxWrite: 2 << 20,
		}
	},
	Open: open,
}

type options struct {
	TokenID     string  `json:"tokenId"`
	Environment string  `json:"environment"`
	App         string  `json:"app"`
	Image       string  `json:"image"`
	CPU         float64 `json:"cpu"`
	MemoryMiB   int     `json:"memoryMiB"`
	PublicPorts []int   `json:"publicPorts"`
}

func (o options) check() error {
	switch {
	case o.TokenID == "":
		return errors.New("tokenId is missing: give the id (ak-...) of the token whose secret is apiKey")
	case o.CPU < 0 || o.MemoryMiB < 0:
		return errors.New("cpu and memoryMiB must be above zero")
	}
	for _, port := range o.PublicPorts {
		if port < 1 || port > 65535 {
			return fmt.Errorf("publicPorts holds %d: use 1 to 65535", port)
		}
	}
	return nil
}

type adapter struct {
	account string
	secret  model.Secret
	options options
	server  *url.URL
	// client is made on first use, so that an unused account costs nothing.
	client func() (*sdk.Client, error)
	apps   providers.Memo[*sdk.App]
	owned  providers.Memo[handle]
}

var (
	_ providers.Snapshotter    = (*adapter)(nil)
	_ providers.TerminalOpener = (*adapter)(nil)
)

func open(account providers.Account) (providers.Provider, error) {
	a := &adapter{account: account.Name, secret: account.Key, options: options{
		App: "sandbar", Image: "node:22-bookworm-slim", PublicPorts: []int{3000, 5173, 8000, 8080},
	}}
	if err := providers.Decode(account, &a.options); err != nil {
		return nil, err
	}
	err := a.options.check()
	if err != nil {
		return nil, err
	}
	if a.server, err = wire.ParseOrigin(cmp.Or(account.Host.Getenv(serverVariable), defaultServer)); err != nil {
		return nil, fmt.Errorf("%s: %w", serverVariable, err)
	}
	a.client = sync.OnceValues(a.connect)
	return a, nil
}
