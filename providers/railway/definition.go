// Package railway is the adapter for Railway.
package railway

import (
	"sandbar/model"
	"sandbar/providers"
)

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:         "railway",
	Title:        "Railway",
	Mode:         model.Direct,
	Capabilities: func(providers.Account) providers.Capabilities { return providers.Capabilities{} },
	Open:         func(providers.Account) (providers.Provider, error) { return nil, providers.ErrUnsupported },
}
