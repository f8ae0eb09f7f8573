package emulate

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"

	"sandbar/model"
	"sandbar/providers"
)

// Account is what points an adapter, or the built program, at an emulator.
type Account struct {
	// Mode is Direct when empty.
	Mode     model.Mode
	Provider string
	// Key is the apiKey field. It is empty where the credentials are in Fields or Env.
	Key model.Secret
	// Fields is a JSON object of the account's other fields.
	Fields jsontext.Value
	// Env holds the environment variables that the adapter needs.
	Env map[string]string
	// Secrets are credentials beside Key, which no error may show either.
	Secrets []model.Secret
}

// Fields returns a struct or a map as the value of Account.Fields.
func Fields[T any](fields T) jsontext.Value {
	data, err := json.Marshal(fields, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return data
}

// Named returns the account for Definition.Open, with scratch as the user's home
// and sandbar's state folder.
func (a Account) Named(name, scratch string) providers.Account {
	return providers.Account{
		Name: name, Mode: cmp.Or(a.Mode, model.Direct), Provider: a.Provider, Key: a.Key, Options: a.Fields,
		Host: providers.Host{Getenv: func(name string) string { return a.Env[name] }, Home: scratch, StateDir: scratch},
	}
}

// Config returns the account as a member of "accounts" in a config file.
func (a Account) Config() jsontext.Value {
	return Fields(struct {
		Provider string         `json:"provider,omitzero"`
		Key      string         `json:"apiKey,omitzero"`
		Fields   jsontext.Value `json:",embed"`
	}{a.Provider, a.Key.Reveal(), a.Fields})
}

// Environ returns Env as NAME=value pairs.
func (a Account) Environ() []string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		pairs = append(pairs, name+"="+a.Env[name])
	}
	return pairs
}
