package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/providers"
)

// survey is who is to be asked about what.
type survey struct {
	accounts    []*account
	unreachable []AccountCheck
	// expected are the unfinished records that each account should know.
	expected map[accountKey][]ownedRow
	recorded map[model.Ref]model.Row
}

const selectedAccountName = "the default account"

type accountKey struct {
	name, provider, fingerprint string
}

func (a *account) key() accountKey {
	return accountKey{a.Name, a.Definition.Name, a.fingerprint}
}

type ownedRow struct {
	model.Row
	owner owner
}

func (s *survey) ask(acct *account) {
	if _, known := s.expected[acct.key()]; !known {
		s.expected[acct.key()] = nil
		s.accounts = append(s.accounts, acct)
	}
}

func (s *survey) cannotAsk(name, provider string, err error) {
	// The selected account is known by its name only once a record gives it.
	i := slices.IndexFunc(s.unreachable, func(c AccountCheck) bool {
		return (c.Account == name || c.Account == selectedAccountName) && c.Err.Error() == err.Error()
	})
	if i < 0 {
		s.unreachable = append(s.unreachable, AccountCheck{name, provider, err})
	} else {
		s.unreachable[i] = AccountCheck{name, provider, err}
	}
}

func (e *Engine) planSurvey(ctx context.Context, scope Scope, rows []model.Row) *survey {
	s := &survey{expected: map[accountKey][]ownedRow{}, recorded: make(map[model.Ref]model.Row, len(rows))}
	configs := &configCache{}
	projects := map[string]bool{e.checkout.Dir: true}
	e.askConfigured(ctx, s, e.checkout.Dir, configs, scope.AllProjects)
	if scope.AllProjects {
		e.askConfigured(ctx, s, "", configs, true)
	}
	now := time.Now()
	for _, row := range rows {
		s.recorded[row.Ref] = row
		if e.ofOtherAccount(row.Sandbox) || !scope.AllProjects && !e.inCheckout(row.Project) {
			continue
		}
		if project := string(row.Project); scope.AllProjects && project != "" && !projects[project] {
			projects[project] = true
			e.askConfigured(ctx, s, project, configs, true)
		}
		if row.State == model.Terminated {
			continue
		}
		switch own, err := e.ownerOf(ctx, row, configs); {
		case err == nil:
			s.ask(own.account)
			s.expected[own.key()] = append(s.expected[own.key()], ownedRow{row, own})
		case row.Gone(now):
		case errors.Is(err, config.ErrUntrusted) && e.inCheckout(row.Project):
			// The notice above has named the files.
			s.cannotAsk(row.Account, row.Provider, config.ErrUntrusted)
		default:
			s.cannotAsk(row.Account, row.Provider, err)
		}
	}
	return s
}

// askConfigured adds the selected account of a folder's configuration, or all of
// them if told to or if none is selected.
func (e *Engine) askConfigured(ctx context.Context, s *survey, dir string, configs *configCache, all bool) {
	cfg, err := e.configAt(dir, configs)()
	if err == nil && cfg.Trusted() != nil && dir == e.checkout.Dir {
		e.notice("%v; going on with your own accounts", cfg.Trusted())
	} else if err == nil && cfg.Trusted() != nil {
		s.cannotAsk("accounts of "+dir, "", cfg.Trusted())
	}
	if err != nil {
		if !errors.Is(err, config.ErrNoAccount) {
			s.cannotAsk("accounts of "+cmp.Or(dir, "the user"), "", err)
		}
		return
	}
	names := []string{e.caller.Account}
	if (all || cfg.SelectsNone()) && e.caller.Account == "" {
		names = cfg.AccountNames()
	}
	for _, name := range names {
		configured, err := cfg.Account(ctx, name)
		var acct *account
		if err == nil {
			acct, err = e.openAccount(cfg, configured)
		}
		switch {
		case err == nil && (name == "" || e.worthAsking(ctx, acct)):
			s.ask(acct)
		case err != nil && (dir == e.checkout.Dir || !errors.Is(err, config.ErrNoAccount)):
			s.cannotAsk(cmp.Or(name, selectedAccountName), configured.Provider, err)
		}
	}
}

// worthAsking passes over a provider that this machine cannot run at all. Its
// records, if it has any, still cause it to be asked.
func (e *Engine) worthAsking(ctx context.Context, acct *account) bool {
	if acct.Definition.Diagnose == nil || acct.File != "" || e.caller.Account != "" {
		return true
	}
	return !slices.ContainsFunc(acct.Definition.Diagnose(ctx, acct.Account.Account), func(o providers.Obstacle) bool { return o.Fatal })
}
