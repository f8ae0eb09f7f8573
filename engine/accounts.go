package engine

import (
	"context"
	"fmt"
	"time"

	"sandbar/engine/config"
	"sandbar/model"
)

// The types of the form that adds an account.
type (
	// AccountForm is what must be asked to set up an account with one provider.
	AccountForm = config.AccountForm
	// FormField is one question of an AccountForm.
	FormField = config.FormField
	// NewAccount is a filled AccountForm.
	NewAccount = config.NewAccount
)

const keyTestLimit = 30 * time.Second

// AccountEntry is one line of the list of accounts.
type AccountEntry struct {
	Name          string     `json:"name"`
	Mode          model.Mode `json:"mode"`
	Provider      string     `json:"provider"`
	Title         string     `json:"-"`
	OnThisMachine bool       `json:"onThisMachine"`
	Selected      bool       `json:"selected"`
	ChargedTo     string     `json:"chargedTo"`
	File          string     `json:"configFile,omitzero"`
	// Problem says why the account cannot be used, if it cannot.
	Problem string `json:"problem,omitzero"`
}

// Accounts lists the accounts that can be chosen here. It calls no remote provider.
func (e *Engine) Accounts(ctx context.Context) ([]AccountEntry, error) {
	cfg, err := config.Load(e.sources())
	if err != nil {
		return nil, err
	}
	if err := cfg.Trusted(); err != nil {
		e.notice("%v; going on with your own accounts", err)
	}
	selected, _ := cfg.Account(ctx, e.caller.Account)
	var entries []AccountEntry
	for _, name := range cfg.AccountNames() {
		configured, err := cfg.Account(ctx, name)
		entry := AccountEntry{
			Name: name, Mode: configured.Mode, Provider: configured.Provider, Title: configured.Definition.Title,
			File: configured.File, Selected: name == selected.Name,
		}
		if err == nil {
			acct := unopened(cfg, configured)
			entry.OnThisMachine, entry.ChargedTo = acct.caps.OnThisMachine, acct.chargedTo()
			err = configured.Obstacle(ctx)
		}
		if err != nil {
			entry.Problem = err.Error()
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// unopened is an account that can be described, but not called.
func unopened(cfg *config.Config, configured config.Account) *account {
	caps := configured.Definition.Capabilities(configured.Account)
	return &account{Account: configured, caps: caps, limits: cfg.LimitsFor(caps.OnThisMachine)}
}

// AccountForms returns the form of each provider.
func (e *Engine) AccountForms() []AccountForm { return e.sources().AccountForms() }

// AccountForm returns one provider's form.
func (e *Engine) AccountForm(provider string) (AccountForm, error) {
	return e.sources().AccountForm(provider)
}

// AddAccount tests an account by listing its sandboxes, and then saves it in the
// user's file.
func (e *Engine) AddAccount(ctx context.Context, added NewAccount) (summary AccountSummary, err error) {
	err = e.sources().AddAccount(ctx, added, func(cfg *config.Config, configured config.Account) error {
		e.step("testing the account %s", configured.Name)
		ctx, cancel := context.WithTimeout(ctx, keyTestLimit)
		defer cancel()
		if err := configured.Obstacle(ctx); err != nil {
			return err
		}
		acct, err := e.openAccount(cfg, configured)
		if err != nil {
			return err
		}
		if _, err := acct.client.List(ctx); err != nil {
			return fmt.Errorf("test the account with %s: %w", acct.Definition.Title, err)
		}
		summary = acct.summary()
		return nil
	})
	return summary, err
}

// HasOwnAccounts reports whether any of the user's own files defines an account.
func (e *Engine) HasOwnAccounts() bool {
	cfg, err := e.configAt("", &configCache{})()
	return err != nil || cfg.DefinesAccounts()
}
