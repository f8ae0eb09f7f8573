package keys

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"sandbar/model"
)

// Map is the table with the user's changes applied.
type Map []Binding

// Default is the table as shipped.
func Default() Map { return defaults() }

// Remap gives actions other keys. A key that the user assigns is taken from the
// action that had it by default. An error leaves the defaults in force.
func Remap(changes map[string][]string) (Map, error) {
	m := Default()
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		changed := m.binding(Action(name))
		if changed == nil {
			return Default(), fmt.Errorf("panel.keys: there is no action %q; %s", name, model.Suggest(name, m.actionNames()))
		}
		for _, key := range changes[name] {
			if !valid(key) {
				return Default(), fmt.Errorf(`panel.keys.%s: %q is not a key; write it like "x", "X", "ctrl+r", "space" or "f5" (ctrl+c always quits)`, name, key)
			}
		}
		changed.Keys = changes[name]
		for i := range m {
			other := &m[i]
			if other == changed || other.Scope != changed.Scope && (!other.Scope.Everywhere() || !changed.Scope.Everywhere()) {
				continue
			}
			taken := func(key string) bool { return slices.Contains(changed.Keys, key) }
			if theirs, assigned := changes[string(other.Action)]; !assigned {
				other.Keys = slices.DeleteFunc(other.Keys, taken)
			} else if at := slices.IndexFunc(theirs, taken); at >= 0 {
				return Default(), fmt.Errorf("panel.keys: %q is given to both %s and %s", theirs[at], name, other.Action)
			}
		}
	}
	return m, nil
}

func valid(key string) bool {
	name := key
	for _, modifier := range []string{"ctrl+", "alt+", "shift+"} {
		name = strings.TrimPrefix(name, modifier)
	}
	if r, size := utf8.DecodeRuneInString(name); size == len(name) && size > 0 {
		// A terminal reports shift+x as X.
		return unicode.IsGraphic(r) && r != ' ' && key != "ctrl+c" && !strings.HasPrefix(key, "shift+")
	}
	if number, isFunction := strings.CutPrefix(name, "f"); isFunction {
		n, err := strconv.Atoi(number)
		return err == nil && n >= 1 && n <= 20
	}
	return slices.Contains(strings.Fields("up down left right home end pgup pgdown enter esc tab space backspace delete insert"), name)
}

func (m Map) actionNames() (names []string) {
	for _, binding := range m {
		names = append(names, string(binding.Action))
	}
	return names
}

func (m Map) binding(action Action) *Binding {
	if i := slices.IndexFunc(m, func(b Binding) bool { return b.Action == action }); i >= 0 {
		return &m[i]
	}
	return nil
}

// Action returns what a key does in a scope, or "".
func (m Map) Action(scope Scope, key string) Action {
	var found Action
	for _, b := range m {
		if slices.Contains(b.Keys, key) && b.Scope == scope {
			return b.Action
		} else if slices.Contains(b.Keys, key) && b.Scope.Everywhere() {
			found = b.Action
		}
	}
	return found
}

// Key returns the first key of an action, or "" when it has none.
func (m Map) Key(action Action) string {
	if keys := m.binding(action).Keys; len(keys) > 0 {
		return keys[0]
	}
	return ""
}

// Label returns the footer's word for an action.
func (m Map) Label(action Action) string { return m.binding(action).Label }

// Groups splits the table by scope, in its order.
func (m Map) Groups() []Map {
	var groups []Map
	for i, b := range m {
		if i == 0 || m[i-1].Scope != b.Scope {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], b)
	}
	return groups
}
