// Package local is the adapter for local.
package local

import (
	"sandbar/model"
	"sandbar/providers"
)

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:         "local",
	Title:        "local",
	Mode:         model.Direct,
	Capabilities: func(providers.Account) providers.Capabilities { return providers.Capabilities{} },
	Open:         func(providers.Account) (providers.Provider, error) { return nil, providers.ErrUnsupported },
}
