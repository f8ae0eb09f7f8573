// Package managed is the adapter for sandboxes that Gitterm runs and bills, on
// its own machines or at another provider. It is the only way to AWS.
package managed

import (
	"cmp"
	"net/http"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:  "gitterm",
	Title: "Gitterm",
	Mode:  model.Managed,
	Fields: []providers.Field{
		{Name: "size", Kind: providers.StringField, Help: "Which machine to get. gitterm.dev offers small and medium; your own server names its profiles."},
		{Name: "machine", Kind: providers.StringField, Help: "Gitterm's older name for size."},
		{Name: "serverUrl", Kind: providers.StringField, Help: "Address of the Gitterm API. Default: " + serverVariable + ", else the saved login."},
		{Name: "token", Kind: providers.SecretField, Help: "Gitterm API token. Default: " + tokenVariable + ", else the saved login."},
	},
	Capabilities: func(account providers.Account) providers.Capabilities { return capabilities(account.Provider) },
	Open:         open,
	Credential:   credential,
	Login:        login,
}

type options struct {
	Size      string       `json:"size"`
	Machine   string       `json:"machine"`
	ServerURL string       `json:"serverUrl"`
	Token     model.Secret `json:"token"`
}

// commandServerPort is taken by Gitterm on providers that have no command API.
const commandServerPort = 8080

// capabilities are those of Gitterm's API, narrowed by the provider behind it.
func capabilities(provider string) providers.Capabilities {
	c := providers.Capabilities{
		Home:           "/home/user",
		Expiry:         providers.ExpiryHard,
		MaxLifetime:    24 * time.Hour,
		Pause:          providers.PauseKeepsFiles,
		Snapshots:      providers.SnapshotsPause,
		SleepsWhenIdle: true,
		Previews:       providers.PreviewsEither,
		TextOutput:     true,
		// Where a provider has no environment of its own, Gitterm exports a run's
		// variables in the command's text.
		Secrets:   providers.SecretsInFile,
		MaxScript: 64_000,
		MaxOutput: 1 << 20,
		MaxWrite:  6 << 20,
		MaxRead:   32 << 20,
		MaxCall:   2*time.Minute - killGrace,
	}
	switch provider {
	case "", "gitterm":
	case "e2b":
		c.Pause, c.Secrets = providers.PauseKeepsAll, providers.SecretsInEnv
	case "daytona":
		c.Home = "/home/daytona"
	case "vercel":
		c.Home, c.MaxLifetime, c.Secrets = "/home/vercel-sandbox", 5*time.Hour, providers.SecretsInEnv
		c.Snapshots, c.Previews = providers.SnapshotsStop, providers.PreviewsPublic
	case "boat":
		c.MaxWrite, c.MaxRead = 4<<20, 5<<20
	case "exedev":
		c.Home, c.Snapshots, c.Secrets = "/home/exedev", providers.SnapshotsNone, providers.SecretsRefused
		c.Pause, c.MinPort, c.MaxPort = providers.PauseKeepsAll, 3000, 9999
		c.MaxScript, c.MaxCall = 44_000, shortRun-killGrace
	case "railway", "aws":
		c.Home, c.Snapshots, c.Secrets = "/root", providers.SnapshotsNone, providers.SecretsInEnv
		c.Pause, c.Previews, c.ReservedPorts = providers.PauseLosesFiles, providers.PreviewsPrivate, []int{commandServerPort}
	default:
		// A provider that is newer than this list is promised nothing.
		c.Pause, c.Snapshots, c.Secrets = providers.PauseLosesFiles, providers.SnapshotsNone, providers.SecretsRefused
	}
	return c
}

type adapter struct {
	api wire.API
	// provider is empty for the server's default.
	provider string
	size     string
}

var (
	_ providers.Pauser      = (*adapter)(nil)
	_ providers.Snapshotter = (*adapter)(nil)
)

func open(account providers.Account) (providers.Provider, error) {
	var fields options
	if err := providers.Decode(account, &fields); err != nil {
		return nil, err
	}
	signedIn, err := resolve(fields, account.Host)
	if err != nil {
		return nil, err
	}
	return &adapter{api: signedIn.api(), provider: account.Provider, size: cmp.Or(fields.Size, fields.Machine)}, nil
}

func (s session) api() wire.API {
	return wire.API{
		Base:     root(s.server, "/trpc"),
		Header:   http.Header{"Authorization": {"Bearer " + s.token.Reveal()}},
		Secrets:  []model.Secret{s.token},
		Classify: classify,
	}
}
