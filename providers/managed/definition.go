// Package managed is the adapter for Gitterm.
package managed

import (
	"sandbar/model"
	"sandbar/providers"
)

// Definition introduces the adapter.
var Definition = providers.Definition{
	Name:         "gitterm",
	Title:        "Gitterm",
	Mode:         model.Managed,
	Capabilities: func(providers.Account) providers.Capabilities { return providers.Capabilities{} },
	Open:         func(providers.Account) (providers.Provider, error) { return nil, providers.ErrUnsupported },
}
