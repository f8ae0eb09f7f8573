package config

import (
	"cmp"
	"slices"

	"sandbar/engine/config/jsonc"
	"sandbar/model"
)

// Panel holds the panel's options.
type Panel struct {
	// Keys replaces the keys of the actions that it names. An empty list unbinds one.
	Keys                 map[string][]string
	Mouse, Notifications bool
	// Theme is one of themes.
	Theme string
}

var themes = []string{"auto", "light", "dark"}

func isTheme(_ *Config, _ *source, value jsonc.Node) error {
	theme, err := value.Text()
	if err == nil && !slices.Contains(themes, theme) {
		return value.Errorf("unknown theme; %s", model.Suggest(theme, themes))
	}
	return err
}

// LoadPanel reads the panel's options from the user's file alone, given the names
// of the panel's actions. With an error it returns the defaults.
func LoadPanel(sources Sources, actions []string) (Panel, error) {
	defaults := Panel{Notifications: true, Theme: themes[0]}
	from, err := sources.readOwn(sources.UserFile(), false)
	if err != nil {
		return defaults, err
	}
	theme, _ := from.options.Get(themeOption).Text()
	panel := Panel{
		Keys:          map[string][]string{},
		Mouse:         from.options.Get(mouseOption).Kind() == 't',
		Theme:         cmp.Or(theme, defaults.Theme),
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
