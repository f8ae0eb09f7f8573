// Package docker runs sandboxes as containers, through the Engine API that
// Docker, OrbStack, Colima and Podman serve.
package docker

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/distribution/reference"
	"github.com/moby/moby/client"

	"sandbar/model"
	"sandbar/providers"
)

const (
	defaultImage = "node:22-bookworm"
	networkNone  = "none"
	// Scripts run as root, so that a setup command can install packages.
	home = "/root"
	// maxScript stays under the kernel's bound on one argument.
	maxScript = 120 << 10
)

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:  "docker",
	Title: "Docker",
	Mode:  model.Direct,
	Fields: []providers.Field{
		{Name: "image", Kind: providers.StringField,
			Help: "The image that sandboxes start from; " + defaultImage + " by default. It needs bash and GNU coreutils."},
		{Name: "network", Kind: providers.StringField,
			Help: "The engine's network that sandboxes join, or none; its default one otherwise."},
	},
	Capabilities: capabilities,
	Open:         open,
	Diagnose:     diagnose,
	Credential: func(account providers.Account) model.Secret {
		at, _ := locate(account.Host)
		return model.Secret(at.address)
	},
}

func capabilities(account providers.Account) providers.Capabilities {
	fields := accountFields{Image: defaultImage}
	_ = providers.Decode(account, &fields) // Open reports it.
	return providers.Capabilities{
		Home:          home,
		OnThisMachine: true,
		Expiry:        providers.ExpiryHard,
		Pause:         providers.PauseKeepsAll,
		Snapshots:     providers.SnapshotsPause,
		Extends:       true,
		Mounts:        true,
		Image:         fields.Image,
		BuildsImages:  true,
		Terminal:      true,
		Usage:         true,
		Resources:     true,
		Networks:      []string{"private", networkNone},
		Previews:      providers.PreviewsPrivate,
		MinPort:       1,
		MaxPort:       65535,
		StreamsInput:  true,
		StreamsOutput: true,
		Secrets:       providers.SecretsInEnv,
		MaxScript:     maxScript,
	}
}

type accountFields struct {
	Image   string `json:"image"`
	Network string `json:"network"`
}

type provider struct {
	accountFields
	account string
	engine  *client.Client
	direct  *http.Transport
	at      endpoint
	// owned holds the containers that have been seen to be the account's.
	owned providers.Memo[struct{}]
}

var (
	_ providers.Pauser         = (*provider)(nil)
	_ providers.Extender       = (*provider)(nil)
	_ providers.Snapshotter    = (*provider)(nil)
	_ providers.Meter          = (*provider)(nil)
	_ providers.TerminalOpener = (*provider)(nil)
)

func open(account providers.Account) (providers.Provider, error) {
	p := &provider{account: account.Name, Image: defaultImage}
	if err := providers.Decode(account, &p.accountFields); err != nil {
		return nil, err
	}
	if _, err := reference.ParseAnyReference(p.Image); err != nil {
		return nil, fmt.Errorf("image %q is not a name such as %s: %w", p.Image, defaultImage, err)
	}
	if p.Network == "host" {
		return nil, fmt.Errorf("network %q would put a sandbox's ports on this machine's own; name another network, or leave it out", p.Network)
	}
	var err error
	if p.at, err = locate(account.Host); err == nil {
		p.engine, err = p.at.connect()
	}
	if err != nil {
		return nil, err
	}
	dial := p.engine.Dialer()
	p.direct = &http.Transport{
		DialContext:     func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
		IdleConnTimeout: time.Minute,
	}
	return p, nil
}
