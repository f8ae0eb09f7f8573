package engine

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

// account is a configured account with its provider opened.
type account struct {
	config.Account
	client *providers.Client
	caps   providers.Capabilities
	limits model.Limits
	// fingerprint tells apart keys that see different sandboxes.
	fingerprint string
}

// clientCache keeps adapters open, and so their connections and tokens warm.
type clientCache struct {
	mu   sync.Mutex
	open map[clientKey]*providers.Client
}

type clientKey struct {
	name, provider, options, fingerprint string
	mode                                 model.Mode
}

// selectedAccount opens the account that the caller or the configuration names.
func (e *Engine) selectedAccount(ctx context.Context, cfg *config.Config) (*account, error) {
	configured, err := cfg.Account(ctx, e.caller.Account)
	if err != nil {
		return nil, err
	}
	return e.openAccount(cfg, configured)
}

func (e *Engine) openAccount(cfg *config.Config, configured config.Account) (*account, error) {
	fingerprint, err := e.fingerprint(configured)
	if err != nil {
		return nil, err
	}
	key := clientKey{configured.Name, configured.Provider, string(configured.Options), fingerprint, configured.Mode}
	e.clients.mu.Lock()
	defer e.clients.mu.Unlock()
	client := e.clients.open[key]
	if client == nil {
		adapter, err := configured.Definition.Open(configured.Account)
		if err != nil {
			return nil, fmt.Errorf("account %s: %w", configured.Name, err)
		}
		client = providers.NewClient(adapter, configured.Definition.Capabilities(configured.Account))
		if e.clients.open == nil {
			e.clients.open = map[clientKey]*providers.Client{}
		}
		e.clients.open[key] = client
	}
	return &account{
		Account:     configured,
		client:      client,
		caps:        client.Capabilities,
		limits:      cfg.LimitsFor(client.Capabilities.OnThisMachine),
		fingerprint: fingerprint,
	}, nil
}

// fingerprint hashes what decides which sandboxes an account can see: its key,
// and the required fields that scope the key to a team or project.
func (e *Engine) fingerprint(configured config.Account) (string, error) {
	salt, err := e.salt()
	if err != nil {
		return "", err
	}
	parts := []string{salt, configured.Key.Reveal()}
	if credential := configured.Definition.Credential; credential != nil {
		parts = append(parts, credential(configured.Account).Reveal())
	}
	var fields map[string]jsontext.Value
	_ = json.Unmarshal(configured.Options, &fields) // An account may have none.
	for _, field := range configured.Definition.Fields {
		if field.Required && field.Kind == providers.StringField {
			parts = append(parts, string(fields[field.Name]))
		}
	}
	return model.HashText(strings.Join(parts, "\x00"))[:32], nil
}

func (p *process) loadSalt() (string, error) {
	document := records.Document[string](filepath.Join(p.paths.State, "salt.json"))
	if salt, found, err := document.Read(); found || err != nil {
		return salt, err
	}
	return document.Update(func(salt *string) error {
		if *salt != "" {
			return records.ErrUnchanged
		}
		*salt = model.RandomHex(32)
		return nil
	})
}

func (a *account) ref(info providers.Info) model.Ref {
	ref := model.Ref{Mode: a.Mode, Provider: a.Provider, Account: a.Name, ID: info.ID}
	if info.Provider != "" {
		ref.Provider = info.Provider
	}
	return ref
}

// covers reports whether a record is filed under this account's name.
func (a *account) covers(ref model.Ref) bool { return covers(a.Account, ref) }

func covers(configured config.Account, ref model.Ref) bool {
	// A managed account sees its user's sandboxes on every provider behind Gitterm.
	return configured.Name == ref.Account && configured.Mode == ref.Mode &&
		(ref.Mode == model.Managed || configured.Provider == ref.Provider)
}

func (a *account) chargedTo() string {
	switch {
	case a.caps.OnThisMachine:
		return "nobody: it runs on this machine"
	case a.Mode == model.Managed:
		return "your " + a.Definition.Title + " plan"
	}
	return "your " + a.Definition.Title + " account"
}

// AccountNames lists the accounts that can be chosen here, without opening any.
func (e *Engine) AccountNames() []string {
	cfg, err := config.Load(e.sources())
	if err != nil {
		return nil
	}
	return cfg.AccountNames()
}
