package config_test

import (
	"errors"
	"testing"

	"sandbar/engine/config"
	"sandbar/model/testenv"
)

func (m *machine) add(added config.NewAccount) error {
	return m.AddAccount(m.t.Context(), added, func(_ *config.Config, account config.Account) error {
		if account.Key == "secret-revoked" {
			return errors.New("refused")
		}
		return nil
	})
}

func cloudWith(key string) config.NewAccount {
	return config.NewAccount{Provider: "cloud", Values: map[string]string{"apiKey": key}}
}

func TestOnlyAReferenceIsStored(t *testing.T) {
	for typed, stored := range map[string]string{"KEY": "{env:KEY}", "$KEY": "{env:KEY}", "{env:KEY}": "{env:KEY}", "~/key": "{file:home/key}"} {
		m := newMachine(t, "home/key", "secret-1\n")
		m.succeeds(m.add(cloudWith(typed)))
		m.holds(m.read(userFile), `"apiKey": "`+stored+`"`)
	}
}

func TestARefusedAccountChangesNothing(t *testing.T) {
	const text = `{"accounts": {"taken": {"provider": "crate"}}}`
	m := newMachine(t, userFile, text)
	m.env["OLD"] = "secret-revoked"
	for want, added := range map[string]config.NewAccount{
		"never the key":             cloudWith("secret-pasted"),
		"not saved: refused":        cloudWith("OLD"),
		"need apiKey":               cloudWith(""),
		"UNSET is not set":          cloudWith("{env:UNSET}"),
		"already defined":           {Name: "taken", Provider: "jail"},
		"starts with a letter":      {Name: "../x", Provider: "jail"},
		`did you mean "jail"?`:      {Provider: "jial"},
		`did you mean "network"?`:   {Provider: "jail", Values: map[string]string{"netwrk": "none"}},
		"ports[1]: must be a whole": {Provider: "cloud", Values: map[string]string{"apiKey": "KEY", "ports": "1,x"}},
		"need allowUnbounded":       {Provider: "teams", Values: map[string]string{"apiKey": "KEY", "teamId": "t"}},
	} {
		m.fails(m.add(added), want)
	}
	if m.read(userFile) != text {
		t.Errorf("the file became %s", m.read(userFile))
	}
}

func TestAddingChangesTheDefaultOnlyWhenAsked(t *testing.T) {
	for text, before := range map[string]string{
		``: "jail", `{"provider": "crate"}`: "crate", `{"accounts": {"only": {"provider": "crate"}}}`: "only", `{"account": "crate"}`: "crate",
	} {
		m := newMachine(t, userFile, text)
		m.succeeds(m.add(cloudWith("KEY")))
		if got := testenv.Must(m.account("")).Name; got != before {
			t.Errorf("%s: the default went from %s to %s", text, before, got)
		}
		m.succeeds(m.add(config.NewAccount{Name: "hosted", Provider: "gitterm", Values: map[string]string{"provider": "cloud"}, Default: true}))
		if got := testenv.Must(m.account("")); got.Name != "hosted" || got.Definition.Name != "gitterm" || got.Provider != "cloud" {
			t.Errorf("%s: the default is %s on %s", text, got.Name, got.Provider)
		}
	}
}
