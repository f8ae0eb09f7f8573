// Package local runs sandboxes on this machine, in Linux namespaces, with no
// install, root or daemon.
//
// A sandbox is a folder and two processes, both this same binary. The
// supervisor stays in the host's namespaces: it carries outbound traffic, ends
// the sandbox at its deadline and removes the folder. Its child is process 1 of
// the new namespaces: it builds the file system and starts scripts for the
// clients that connect to its socket.
package local

import (
	"fmt"
	"path/filepath"
	"slices"

	"sandbar/model"
	"sandbar/providers"
)

// The values of Options.Network.
const (
	NetworkPublic  = "public"
	NetworkPrivate = "private"
	NetworkNone    = "none"
)

const (
	defaultHome = "/home/user"
	// BlockedLog is the file in a sandbox that lists the connections it was refused.
	BlockedLog = "/run/sandbar/blocked"
	// maxScript stays under the kernel's bound on one argument.
	maxScript = 120 << 10
)

var networks = []string{NetworkPublic, NetworkPrivate, NetworkNone}

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:  "local",
	Title: "local",
	Mode:  model.Direct,
	Fields: []providers.Field{
		{Name: "network", Kind: providers.StringField, Choices: networks,
			Help: "What a sandbox may connect to: public addresses (the default), private ones too, or none."},
		{Name: "hostPorts", Kind: providers.IntegerListField,
			Help: "TCP ports of this machine's loopback that a sandbox reaches on its own localhost."},
	},
	Capabilities: func(providers.Account) providers.Capabilities { return New(Options{}).Capabilities() },
	Open:         open,
	Diagnose:     diagnose,
}

type accountFields struct {
	Network   string `json:"network"`
	HostPorts []int  `json:"hostPorts"`
}

func open(account providers.Account) (providers.Provider, error) {
	var fields accountFields
	if err := providers.Decode(account, &fields); err != nil {
		return nil, err
	}
	provider := New(Options{
		Dir:       filepath.Join(account.Host.StateDir, "local"),
		Account:   account.Name,
		Network:   fields.Network,
		HostPorts: fields.HostPorts,
		Host:      account.Host,
	})
	if err := provider.options.validate(); err != nil {
		return nil, fmt.Errorf("account %s: %w", account.Name, err)
	}
	return provider, nil
}

// Options configures a Provider.
type Options struct {
	// Dir holds the sandboxes and snapshots. Several accounts may share it.
	Dir     string
	Account string
	// Home is the writable home folder inside a sandbox; /home/user by default.
	Home string
	// Network is NetworkPublic by default.
	Network   string
	HostPorts []int
	// Host locates the user's toolchains. Without it only the system's are visible.
	Host providers.Host
}

func (o Options) validate() error {
	if !slices.Contains(networks, o.Network) {
		return fmt.Errorf("network is %q; use public, private or none", o.Network)
	}
	if len(o.HostPorts) >= maxFiles {
		return fmt.Errorf("hostPorts holds %d ports; the limit is %d", len(o.HostPorts), maxFiles-1)
	}
	for _, port := range o.HostPorts {
		if port < 1 || port > 65535 {
			return fmt.Errorf("hostPorts holds %d; a port is between 1 and 65535", port)
		}
	}
	if !filepath.IsAbs(o.Dir) {
		return fmt.Errorf("the state folder %q is not an absolute path", o.Dir)
	}
	return nil
}

// Capabilities declares what a local sandbox can do.
func (p *Provider) Capabilities() providers.Capabilities {
	return providers.Capabilities{
		Home:          p.options.Home,
		OnThisMachine: true,
		HostPrograms:  true,
		Expiry:        providers.ExpiryHard,
		Pause:         providers.PauseKeepsFiles,
		Networks:      networks,
		Snapshots:     providers.SnapshotsPause,
		Extends:       true,
		Mounts:        true,
		Proxy:         true,
		Terminal:      true,
		Usage:         true,
		Previews:      providers.PreviewsPrivate,
		MinPort:       1,
		MaxPort:       65535,
		StreamsInput:  true,
		StreamsOutput: true,
		Secrets:       providers.SecretsInEnv,
		MaxScript:     maxScript,
		BlockedLog:    BlockedLog,
	}
}
