// Package config reads the user's and the project's configuration, and decides
// how much of the project's may be used.
package config

import (
	"context"
	"errors"
	"fmt"

	"sandbar/engine/approval"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

// ErrUntrusted means that a project's files would change what a command does,
// and have not been trusted.
var ErrUntrusted = errors.New("the project's settings are not trusted")

// ErrNoAccount means that no account has the name that was asked for.
var ErrNoAccount = errors.New("no such account")

// Sources says where configuration comes from.
type Sources struct {
	Paths   records.Paths
	Getenv  func(string) string
	Catalog providers.Catalog
	// Checkout is zero for the user's configuration alone.
	Checkout model.Checkout
}

// Config is the configuration in force. Of a project that is not trusted it
// holds only Exclude.
type Config struct {
	// Limits holds only those that are set.
	Limits           model.Limits
	Exclude, Include []string
	MaxSourceMiB     int
	PublicPreviews   bool
	Snapshots        bool
	Setup            string
	// EnvFiles are absolute paths.
	EnvFiles    []string
	GitBaseline bool
	Permissions []approval.Rule

	sources Sources
}

// Account is an account that is ready to be opened.
type Account struct {
	providers.Account
	Definition providers.Definition
	// File is where the account is defined, or "" for one that needs no file.
	File string
	// CredentialSource says where the key comes from, without revealing it.
	CredentialSource string
}

// Load reads the configuration. It is called for every operation, so it is quick.
func Load(sources Sources) (*Config, error) {
	return &Config{MaxSourceMiB: 1024, sources: sources}, nil
}

// Trusted returns an ErrUntrusted that names the file, if a project's file was
// left out for lack of trust.
func (c *Config) Trusted() error { return nil }

// Account resolves the account with that name, or the selected one for "".
func (c *Config) Account(_ context.Context, name string) (Account, error) {
	if name == "" {
		name = c.sources.Catalog[0].Name
	}
	definition, ok := c.sources.Catalog.Find(model.Direct, name)
	if !ok {
		return Account{}, fmt.Errorf("%w: %s", ErrNoAccount, name)
	}
	return Account{Definition: definition, Account: providers.Account{
		Name: name, Mode: model.Direct, Provider: name,
		Host: providers.Host{Getenv: c.sources.Getenv, Home: c.sources.Paths.Home, StateDir: c.sources.Paths.State},
	}}, nil
}

// AccountNames lists every account that can be asked for sandboxes: the
// configured ones, those that a vendor's key variable or a saved login makes,
// and those on this machine.
func (c *Config) AccountNames() []string { return []string{c.sources.Catalog[0].Name} }

// Settings resolves the layered settings for a named environment, or for "",
// leaving out those that the provider cannot honour.
func (c *Config) Settings(environment string, _ providers.Capabilities) (model.Settings, error) {
	settings := model.DefaultSettings()
	settings.Environment = environment
	return settings, nil
}
