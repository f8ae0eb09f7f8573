package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"sandbar/engine/config"
	"sandbar/model"
)

// owner is the account through which a recorded sandbox is reached.
type owner struct {
	*account
	// sure means that its key is known to see the sandbox, so that its "not
	// found" shows the sandbox to be gone.
	sure bool
}

// ownerOf finds the account of a record. Two projects may give different keys
// the same account name, so a key that is known to see the sandbox is preferred,
// then the account of the record's own project, then this checkout's.
func (e *Engine) ownerOf(ctx context.Context, row model.Row, configs *configCache) (owner, error) {
	var first *owner
	var failure error
	for _, candidate := range e.configsFor(row, configs) {
		cfg, err := candidate.load()
		var acct *account
		if err == nil {
			acct, err = e.accountFor(ctx, cfg, row.Ref)
		}
		if err != nil {
			if failure == nil || errors.Is(failure, config.ErrNoAccount) {
				failure = err
			}
			continue
		}
		known := row.Note.KeyFingerprint
		ownProject := known == "" && candidate.ownProject && cfg.Trusted() == nil && failure == nil
		if known == acct.fingerprint || ownProject {
			return owner{acct, true}, nil
		}
		if first == nil {
			first = &owner{account: acct}
		}
	}
	if acct := e.finderOf(ctx, row, configs); acct != nil {
		return owner{acct, true}, nil
	}
	if first == nil {
		return owner{}, failure
	}
	return *first, nil
}

// finderOf is for a sandbox with no project, which a refresh may have found with the
// account of any project that a record names. It returns that account, or nil.
func (e *Engine) finderOf(ctx context.Context, row model.Row, configs *configCache) *account {
	if row.Project != "" || row.Note.KeyFingerprint == "" {
		return nil
	}
	stored, err := e.store.All()
	if err != nil {
		return nil
	}
	tried := map[model.NullString]bool{"": true}
	for _, record := range stored.Records {
		if tried[record.Project] {
			continue
		}
		tried[record.Project] = true
		if cfg, err := e.configAt(string(record.Project), configs)(); err == nil {
			if acct, err := e.accountFor(ctx, cfg, row.Ref); err == nil && acct.fingerprint == row.Note.KeyFingerprint {
				return acct
			}
		}
	}
	return nil
}

// accountFor opens the account that a configuration has for a record.
func (e *Engine) accountFor(ctx context.Context, cfg *config.Config, ref model.Ref) (*account, error) {
	configured, err := cfg.Account(ctx, ref.Account)
	if errors.Is(err, config.ErrNoAccount) && cfg.Trusted() != nil {
		return nil, cfg.Trusted()
	} else if err != nil {
		return nil, err
	}
	if !covers(configured, ref) {
		return nil, fmt.Errorf("%w: the sandbox is on %s %s, and the account %s here is not", config.ErrNoAccount, ref.Mode, ref.Provider, ref.Account)
	}
	configured.Provider = ref.Provider
	return e.openAccount(cfg, configured)
}

// configCache reads each project's configuration once for one operation.
type configCache struct {
	mu    sync.Mutex
	byDir map[string]func() (*config.Config, error)
}

type configCandidate struct {
	load       func() (*config.Config, error)
	ownProject bool
}

func (e *Engine) configsFor(row model.Row, configs *configCache) []configCandidate {
	here := configCandidate{load: e.configAt(e.checkout.Dir, configs), ownProject: e.inCheckout(row.Project)}
	user := configCandidate{load: e.configAt("", configs)}
	if row.Project == "" || here.ownProject {
		return []configCandidate{here, user}
	}
	return []configCandidate{{load: e.configAt(string(row.Project), configs), ownProject: true}, here, user}
}

// configAt loads the configuration in force in a folder, or the user's for "".
func (e *Engine) configAt(dir string, configs *configCache) func() (*config.Config, error) {
	configs.mu.Lock()
	defer configs.mu.Unlock()
	if configs.byDir == nil {
		configs.byDir = map[string]func() (*config.Config, error){}
	}
	if configs.byDir[dir] == nil {
		configs.byDir[dir] = sync.OnceValues(func() (cfg *config.Config, err error) {
			sources := e.sources()
			if dir == "" {
				sources.Checkout = model.Checkout{}
			} else if dir != e.checkout.Dir {
				if sources.Checkout, err = findCheckout(dir); err != nil {
					return nil, fmt.Errorf("%w: its project %s is gone", config.ErrNoAccount, dir)
				}
			}
			return config.Load(sources)
		})
	}
	return configs.byDir[dir]
}
