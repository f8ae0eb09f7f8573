package approval

import "slices"

// ActionNames lists every guarded operation.
func ActionNames() []string {
	var names []string
	for _, action := range []Action{Provision, Public, Upload, Exec, Secret, Browser, Apply, Snapshot, Credentials, Discard} {
		names = append(names, string(action))
	}
	return names
}

// MatchesSomeAction is false for a rule about another program's tools.
func (r Rule) MatchesSomeAction() bool {
	return slices.ContainsFunc(ActionNames(), func(name string) bool { return matches(r.Action, name) })
}
