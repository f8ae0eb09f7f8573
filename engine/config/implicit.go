package config

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"

	"sandbar/model"
	"sandbar/providers"
)

// keyless reports whether a direct provider takes no key, as on this machine.
func keyless(definition providers.Definition) bool {
	return definition.Mode == model.Direct && definition.KeyVariable == ""
}

// bare is a provider's account with nothing set.
func (s Sources) bare(definition providers.Definition) Account {
	account := Account{Definition: definition,
		Name: definition.Name, Mode: definition.Mode,
		Host: providers.Host{Getenv: s.Getenv, Home: s.Paths.Home, StateDir: s.Paths.State}}
	if definition.Mode == model.Direct {
		account.Provider = definition.Name
	} else {
		account.CredentialSource = "your " + definition.Title + " login"
	}
	return account
}

// offers reports whether a provider has an account without any file.
func (s Sources) offers(definition providers.Definition) bool {
	if definition.Mode == model.Managed {
		return s.bare(definition).HasCredential()
	}
	return keyless(definition) || strings.TrimSpace(s.Getenv(definition.KeyVariable)) != ""
}

// implicit makes the account that a provider's name stands for.
func (s Sources) implicit(definition providers.Definition) (Account, error) {
	account := s.bare(definition)
	switch {
	case s.offers(definition):
	case definition.Mode == model.Managed:
		return account, fmt.Errorf("%w: %s; sign in with `sandbar login`", ErrNoAccount, definition.Name)
	default:
		return account, fmt.Errorf("%w: %s; set %s, or run `sandbar account add %[2]s`", ErrNoAccount, definition.Name, definition.KeyVariable)
	}
	if definition.KeyVariable == "" {
		return account, nil
	}
	account.Key = model.Secret(strings.TrimSpace(s.Getenv(definition.KeyVariable)))
	account.CredentialSource = "the variable " + definition.KeyVariable
	fields := map[string]string{}
	for _, field := range definition.Fields {
		if field.Variable == "" {
			continue
		}
		if value, err := s.variable(field.Variable); err == nil {
			fields[field.Name] = value
		} else if field.Required {
			return account, fmt.Errorf("%s needs %s beside its key: set %s, or run `sandbar account add %s`", definition.Title, field.Name, field.Variable, definition.Name)
		}
	}
	var err error
	account.Options, err = json.Marshal(fields, json.Deterministic(true))
	return account, err
}

// machineDefault is the first provider on this machine that can run here.
func (c *Config) machineDefault(ctx context.Context) (Account, error) {
	advice := []string{"no account is configured, and no sandbox can run on this machine"}
	for _, definition := range c.sources.Catalog {
		account := c.sources.bare(definition)
		if !keyless(definition) || !definition.Capabilities(account.Account).OnThisMachine {
			continue
		}
		obstacle := account.Obstacle(ctx)
		if obstacle == nil {
			return account, nil
		}
		advice = append(advice, definition.Name+": "+obstacle.Error())
	}
	advice = append(advice, "Or use a cloud provider: `sandbar account add`")
	return Account{}, errors.New(strings.Join(advice, "\n  "))
}

// Obstacle returns what keeps the account's provider from running here, if anything does.
func (a Account) Obstacle(ctx context.Context) error {
	if a.Definition.Diagnose == nil {
		return nil
	}
	for _, obstacle := range a.Definition.Diagnose(ctx, a.Account) {
		if obstacle.Fatal {
			return fmt.Errorf("%s. Fix: %s", strings.TrimSuffix(obstacle.Problem, "."), obstacle.Fix)
		}
	}
	return nil
}

// HasCredential is false for a managed account whose user has not signed in. Any
// other account that resolves has its key, or needs none.
func (a Account) HasCredential() bool {
	return a.Mode == model.Direct || a.Definition.Credential != nil && a.Definition.Credential(a.Account) != ""
}
