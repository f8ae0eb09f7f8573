// Package exedev is the adapter for exe.dev, whose API is one endpoint that
// takes a line of its own shell. A VM's name is its id and carries its owner.
package exedev

import (
	"cmp"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const (
	defaultAPI   = "https://exe.dev"
	defaultImage = "node:22-bookworm"
	maxRequest   = 64_000
	// maxPayload is what fits in a request as base64, beside the command that takes it.
	maxPayload = 45 << 10
	// maxCall leaves time for a kill and a reply within the 30 s of a request.
	maxCall = 25 * time.Second
	// maxDownload is what a slow link carries within maxCall.
	maxDownload = 4 << 20

	minPort, maxPort = 3000, 9999
)

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:        "exedev",
	Title:       "exe.dev",
	Mode:        model.Direct,
	KeyVariable: "EXE_TOKEN",
	Fields: []providers.Field{
		providers.UnboundedLifetimeField,
		{Name: "image", Kind: providers.StringField, Help: "Container image, in place of " + defaultImage + "."},
		{Name: "cpu", Kind: providers.IntegerField, Help: "Number of vCPUs."},
		{Name: "memory", Kind: providers.StringField, Help: "Memory, such as 8GB."},
		{Name: "disk", Kind: providers.StringField, Help: "Disk size, such as 20GB."},
		{Name: "apiUrl", Kind: providers.StringField, Help: "Address of the API, in place of " + defaultAPI + "."},
	},
	Capabilities: capabilities,
	Open:         open,
}

func capabilities(providers.Account) providers.Capabilities {
	return providers.Capabilities{
		Home:          "/home/exedev",
		Expiry:        providers.ExpiryNone,
		MaxLifetime:   24 * time.Hour,
		Pause:         providers.PauseKeepsAll,
		Resources:     true,
		Previews:      providers.PreviewsPrivate,
		MinPort:       minPort,
		MaxPort:       maxPort,
		StreamsOutput: true,
		// Even a file arrives as part of a command line.
		Secrets:   providers.SecretsRefused,
		MaxScript: maxPayload,
		MaxOutput: maxDownload,
		MaxWrite:  maxPayload,
		MaxRead:   maxDownload,
		MaxCall:   maxCall,
	}
}

type options struct {
	Image  string `json:"image"`
	CPU    int    `json:"cpu"`
	Memory string `json:"memory"`
	Disk   string `json:"disk"`
	APIURL string `json:"apiUrl"`
}

type adapter struct {
	options
	account string
	api     wire.API
	// starting holds when this process created or resumed a VM that has not yet answered.
	starting providers.Memo[time.Time]
	keys     providers.Memo[previewKey]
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
