// Package docker is the adapter for Docker.
package docker

import (
	"sandbar/model"
	"sandbar/providers"
)

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:         "docker",
	Title:        "Docker",
	Mode:         model.Direct,
	Capabilities: func(providers.Account) providers.Capabilities { return providers.Capabilities{} },
	Open:         func(providers.Account) (providers.Provider, error) { return nil, providers.ErrUnsupported },
}
