package config

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"

	"sandbar/engine/config/jsonc"
	"sandbar/model"
	"sandbar/providers"
)

// Scope names a layer of settings.
type Scope string

// The scopes beside those of environments.
const (
	Global     Scope = "global"
	Repository Scope = "repo"
)

const environmentPrefix = "env:"

// Environment is the scope of a named environment.
func Environment(name string) Scope { return Scope(environmentPrefix + name) }

// EnvironmentName returns the name in an environment's scope.
func (s Scope) EnvironmentName() (name string, ok bool) {
	return strings.CutPrefix(string(s), environmentPrefix)
}

func (s Scope) check() error {
	if name, ok := s.EnvironmentName(); ok {
		if err := checkName(name); err != nil {
			return fmt.Errorf("environment %q: %w", name, err)
		}
	} else if s != Global && s != Repository {
		return fmt.Errorf("unknown scope %q; choose from %s, %s or %s", s, Global, Repository, Environment("NAME"))
	}
	return nil
}

// layer is one file's settings for one scope.
type layer struct {
	scope Scope
	node  jsonc.Node
}

// layers returns a scope's layers and those beneath it, lowest first.
func (c *Config) layers(scope Scope) []layer {
	var global, repository, environment []layer
	for _, from := range c.applied {
		if node := from.options.Get(settingsOption); node.Exists() && !from.project {
			global = append(global, layer{Global, node})
		} else if node.Exists() && scope != Global {
			repository = append(repository, layer{Repository, node})
		}
		if name, ok := scope.EnvironmentName(); ok {
			if node := from.options.Get(environmentsOption).Get(name); node.Exists() {
				environment = append(environment, layer{scope, node})
			}
		}
	}
	return slices.Concat(global, repository, environment)
}

// Environments lists the named environments.
func (c *Config) Environments() []string {
	var names []string
	for _, from := range c.applied {
		members, _ := from.options.Get(environmentsOption).Members()
		for _, member := range members {
			names = append(names, member.Key)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// effective is the value that a setting has, and where that is written.
type effective struct {
	value jsontext.Value
	scope Scope
	node  jsonc.Node
}

// resolution is the outcome of laying a scope over those beneath it.
type resolution struct {
	model.Settings
	// set holds what some layer sets, hidden settings included.
	set map[string]effective
	// problems are the broken rules, in the order in which they are checked.
	problems []error
}

// resolve lays the layers over each other. Hidden settings are neither checked nor applied.
func (c *Config) resolve(scope Scope, hidden func(setting) bool) resolution {
	r := resolution{Settings: model.DefaultSettings(), set: map[string]effective{}}
	layers := c.layers(scope)
	if len(layers) == 0 {
		return r
	}
	for _, layer := range layers {
		r.problems = append(r.problems, layer.unknownKeys()...)
	}
	applied := map[string]jsontext.Value{}
	for _, s := range slices.SortedStableFunc(slices.Values(settings), func(a, b setting) int { return cmp.Compare(a.step, b.step) }) {
		for _, layer := range layers {
			node := layer.node.Get(s.name)
			if !node.Exists() {
				continue
			}
			value, err := s.read(node)
			switch {
			case err == nil && hidden(s):
				r.set[s.name] = effective{value, layer.scope, node}
			case err == nil:
				r.set[s.name], applied[s.name] = effective{value, layer.scope, node}, value
			case !hidden(s):
				r.problems = append(r.problems, err)
			}
		}
	}
	// Every value has just been checked against the type of its field.
	object, _ := json.Marshal(applied)
	_ = json.Unmarshal(object, &r.Settings)
	r.FinalSnapshotAsked = applied[buffer] != nil
	r.checkChildren()
	if !hidden(*findSetting(buffer)) {
		r.checkBuffer()
	}
	r.checkPorts()
	return r
}

func (l layer) unknownKeys() []error {
	members, err := l.node.Members()
	if err != nil {
		return []error{err}
	}
	var problems []error
	for _, member := range members {
		if findSetting(member.Key) == nil {
			problems = append(problems, member.Unknown("setting", SettingNames()))
		}
	}
	return problems
}

func findSetting(name string) *setting {
	if i := slices.IndexFunc(settings, func(s setting) bool { return s.name == name }); i >= 0 {
		return &settings[i]
	}
	return nil
}

func hiddenBy(caps providers.Capabilities) func(setting) bool {
	return func(s setting) bool { return s.hidden(caps) != "" }
}

// Settings resolves the layered settings for a named environment, or for "",
// leaving out those that the provider cannot honour.
func (c *Config) Settings(environment string, caps providers.Capabilities) (model.Settings, error) {
	scope := Repository
	if environment != "" {
		if err := CheckEnvironment(environment, c.Environments()); err != nil {
			return model.Settings{}, err
		}
		scope = Environment(environment)
	}
	r := c.resolve(scope, hiddenBy(caps))
	r.Environment = environment
	return r.Settings, cmp.Or(r.problems...)
}

// CheckEnvironment refuses a name that is not among the known ones.
func CheckEnvironment(name string, known []string) error {
	if !slices.Contains(known, name) {
		return fmt.Errorf("unknown environment %q; %s", name, model.Suggest(name, known))
	}
	return nil
}
