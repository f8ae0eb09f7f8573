package keys

import (
	"strings"
	"testing"
)

func TestEveryDefaultKeyReachesItsAction(t *testing.T) {
	m := Default()
	for _, b := range m {
		for _, key := range b.Keys {
			if got := m.Action(b.Scope, key); got != b.Action || !valid(key) || key == "ctrl+a" || key == "ctrl+b" {
				t.Errorf("%s of %s gives %s, or cannot be pressed in tmux", key, b.Action, got)
			}
		}
	}
}

func TestAnAssignedKeyIsTakenFromItsDefaultAction(t *testing.T) {
	m, err := Remap(map[string][]string{"sync": {"n", "ctrl+s"}})
	if err != nil || m.Action(General, "n") != Sync || m.Key(New) != "" || m.Action(General, "s") != "" || m.Action(Log, "n") != NextMatch {
		t.Errorf("n is %s, and new has %q; error %v", m.Action(General, "n"), m.Key(New), err)
	}
}

func TestBadChangesLeaveTheDefaults(t *testing.T) {
	for want, changes := range map[string]map[string][]string{
		`did you mean "destroy"`: {"destroi": {"D"}},
		`"Ctrl-R" is not a key`:  {"run": {"Ctrl-R"}},
		`"ctrl+c" is not a key`:  {"run": {"ctrl+c"}},
		"both run and sync":      {"run": {"v"}, "sync": {"v"}},
	} {
		if m, err := Remap(changes); err == nil || !strings.Contains(err.Error(), want) || m.Key(Run) != "x" {
			t.Errorf("%v gives %v", changes, err)
		}
	}
}
