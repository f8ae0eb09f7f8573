// Package daytona is the adapter for Daytona. Sandboxes are managed through its
// API, and used through the toolbox proxy that each of them names.
package daytona

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// Home is where Gitterm works, whatever the home folder of the image's user.
const Home = "/home/daytona"

const defaultImage = "node:22-bookworm-slim"

var targets = []string{"us", "eu"}

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:        "daytona",
	Title:       "Daytona",
	Mode:        model.Direct,
	KeyVariable: "DAYTONA_API_KEY",
	Fields: []providers.Field{
		{Name: "target", Kind: providers.StringField, Choices: targets, Variable: "DAYTONA_TARGET", Help: "The region; Daytona chooses by default."},
		{Name: "image", Kind: providers.StringField, Help: "The container image; " + defaultImage + " by default."},
		{Name: "snapshot", Kind: providers.StringField, Help: "A snapshot to start from, instead of image and resources."},
		{Name: "resources", Kind: providers.ObjectField, Help: "The size of a sandbox that starts from an image.", Fields: []providers.Field{
			{Name: "cpu", Kind: providers.IntegerField, Help: "Virtual CPUs; 1 by default."},
			{Name: "memory", Kind: providers.IntegerField, Help: "Memory in GiB; 1 by default."},
			{Name: "disk", Kind: providers.IntegerField, Help: "Disk in GiB; 3 by default."},
		}},
	},
	Capabilities: capabilities,
	Open:         open,
}

type fields struct {
	Target    string `json:"target"`
	Image     string `json:"image"`
	Snapshot  string `json:"snapshot"`
	Resources size   `json:"resources"`
}

// size is in whole CPUs and GiB.
type size struct {
	CPU    int `json:"cpu,omitzero"`
	Memory int `json:"memory,omitzero"`
	Disk   int `json:"disk,omitzero"`
}

func (f fields) validate() error {
	switch {
	case f.Target != "" && !slices.Contains(targets, f.Target):
		return fmt.Errorf("target is %q; use us or eu", f.Target)
	case f.Snapshot != "" && (f.Image != "" || f.Resources != size{}):
		return errors.New("a snapshot fixes the image and the size; remove either snapshot, or image and resources")
	case strings.ContainsFunc(f.Image, unicode.IsSpace):
		return fmt.Errorf("image is %q; give one name, such as %s", f.Image, defaultImage)
	case min(f.Resources.CPU, f.Resources.Memory, f.Resources.Disk) < 0:
		return errors.New("resources must be positive whole numbers")
	}
	return nil
}

func capabilities(account providers.Account) providers.Capabilities {
	var f fields
	_ = providers.Decode(account, &f) // Open reports it.
	return providers.Capabilities{
		Home:          Home,
		Expiry:        providers.ExpiryHard,
		MaxLifetime:   24 * time.Hour,
		Pause:         providers.PauseKeepsFiles,
		Snapshots:     providers.SnapshotsPause,
		Extends:       true,
		Terminal:      true,
		Usage:         true,
		Resources:     f.Snapshot == "",
		Previews:      providers.PreviewsEither,
		MinPort:       1,
		MaxPort:       65535,
		ReservedPorts: []int{2280, 22222, 33333},
		// Execute takes one request, where a session takes up to five and has no
		// variables. What must stream goes through a terminal.
		TextOutput: true,
		Secrets:    providers.SecretsInEnv,
		MaxScript:  120 << 10,
		MaxOutput:  8 << 20,
		MaxCall:    5 * time.Minute,
	}
}

type adapter struct {
	account string
	fields
	api wire.API
	// toolboxes holds the address of each sandbox's proxy, or "" if it named none.
	toolboxes providers.Memo[string]
}

func open(account providers.Account) (providers.Provider, error) {
	a := &adapter{account: account.Name}
	if err := providers.Decode(account, &a.fields); err != nil {
		return nil, err
	}
	if err := a.validate(); err != nil {
		return nil, fmt.Errorf("account %s: %w", account.Name, err)
	}
	getenv := account.Host.Getenv
	address := cmp.Or(getenv("DAYTONA_API_URL"), getenv("DAYTONA_SERVER_URL"), "https://app.daytona.io/api")
	var err error
	if a.api, err = wire.Bearer(account, "DAYTONA_API_URL", address, classifyAPI); err != nil {
		return nil, err
	}
	return a, nil
}
