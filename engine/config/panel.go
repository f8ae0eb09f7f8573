package config

import (
	"slices"

	"sandbar/engine/config/jsonc"
)

// Panel holds the panel's options.
type Panel struct {
	// Keys replaces the keys of the actions that it names. An empty list unbinds one.
	Keys                 map[string][]string
	Mouse, Notifications bool
}

// LoadPanel reads the panel's options from the user's file alone, given the names
// of the panel's actions. With an error it returns the defaults.
func LoadPanel(sources Sources, actions []string) (Panel, error) {
	defaults := Panel{Mouse: true, Notifications: true}
	from, err := sources.readOwn(sources.UserFile(), false)
	if err != nil {
		return defaults, err
	}
	panel := Panel{
		Keys:          map[string][]string{},
		Mouse:         from.options.Get(mouseOption).Kind() != 'f',
		Notifications: from.options.Get(notifyOption).Kind() != 'f',
	}
	bindings, _ := from.options.Get(keysOption).Members()
	for _, binding := range bindings {
		if !slices.Contains(actions, binding.Key) {
			return defaults, binding.Unknown("action", actions)
		}
		if panel.Keys[binding.Key], err = readKeys(binding); err != nil {
			return defaults, err
		}
	}
	return panel, nil
}

func readKeys(binding jsonc.Node) ([]string, error) {
	if key, err := binding.Text(); err == nil {
		return []string{key}, nil
	}
	return binding.Texts()
}
