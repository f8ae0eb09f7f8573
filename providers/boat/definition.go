// Package boat is the adapter for Boat.
package boat

import (
	"sandbar/model"
	"sandbar/providers"
)

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:         "boat",
	Title:        "Boat",
	Mode:         model.Direct,
	Capabilities: func(providers.Account) providers.Capabilities { return providers.Capabilities{} },
	Open:         func(providers.Account) (providers.Provider, error) { return nil, providers.ErrUnsupported },
}
