package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"sandbar/model"
	"sandbar/providers"
)

// AccountCheck is the outcome of asking one account for its sandboxes.
type AccountCheck struct {
	Account, Provider string
	// Err is why the account could not be checked, or not fully. Its sandboxes
	// then stay listed as they were last seen.
	Err error
}

// Refreshed is the outcome of a refresh.
type Refreshed struct {
	Accounts []AccountCheck
	// Next is how long to wait before a refresh that nobody asked for, to stay
	// well inside every provider's request budget.
	Next time.Duration
}

const (
	refreshInterval = 30 * time.Second
	lookupsAtOnce   = 8
)

// Refresh brings the records up to date with read-only calls, asking all accounts
// at once. For this checkout it asks the selected account and those of its
// records; for all projects, every account that can be reached.
func (e *Engine) Refresh(ctx context.Context, scope Scope) (Refreshed, error) {
	listing, err := e.List(Scope{AllProjects: true, Gone: true})
	if err != nil {
		return Refreshed{}, err
	}
	survey := e.planSurvey(ctx, scope, listing.Rows)
	refreshed := Refreshed{Accounts: make([]AccountCheck, len(survey.accounts)), Next: refreshInterval}
	var wg sync.WaitGroup
	for i, acct := range survey.accounts {
		refreshed.Next = max(refreshed.Next, acct.unaskedInterval())
		wg.Go(func() {
			refreshed.Accounts[i] = AccountCheck{acct.Name, acct.Provider, e.reconcile(ctx, acct, survey)}
		})
	}
	wg.Wait()
	e.pruneOccasionally()
	refreshed.Accounts = append(refreshed.Accounts, survey.unreachable...)
	return refreshed, ctx.Err()
}

// reconcile records what one account lists, and looks up what it should have listed.
func (e *Engine) reconcile(ctx context.Context, acct *account, s *survey) error {
	// Read before listing: a create that ends in between leaves a record instead.
	intents, err := e.intents(acct)
	if err != nil {
		return err
	}
	listed, err := acct.client.List(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(lookupsAtOnce)
	seen := map[model.Ref]bool{}
	for _, info := range listed {
		ref := acct.ref(info)
		seen[ref] = true
		group.Go(func() error { return e.recordListed(ctx, acct, ref, info, intents, s) })
	}
	now := time.Now()
	for _, row := range s.expected[acct.key()] {
		if !seen[row.Ref] {
			group.Go(func() error {
				_, err := e.look(ctx, row.owner, row.Ref)
				if errors.Is(err, ErrUnconfirmed) && row.Gone(now) {
					return nil
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	intents.dropAbandoned(listed)
	return nil
}

func (e *Engine) recordListed(ctx context.Context, acct *account, ref model.Ref, info providers.Info, intents intentList, s *survey) error {
	before, recorded := s.recorded[ref]
	now, err := e.Row(ref)
	switch {
	case err != nil && (info.State == model.Terminated || recorded):
		return nil
	case err == nil && info.Unclaimed && now.State == model.Terminated:
		// The user has said, by forgetting it, that it is somebody else's.
		return nil
	case err == nil && now.State != info.State && (now.State == model.Terminated || !recorded || now.State != before.State):
		// Lists lag and flap, and the record may have moved on meanwhile.
		_, err = e.look(ctx, owner{acct, true}, ref)
	default:
		made := intents.thatMade(info)
		if err != nil {
			made = cmp.Or(s.twinOf(ref, info), made)
		}
		_, err = e.observe(acct, ref, info, made)
	}
	return err
}

// twinOf returns what to record of a sandbox that has the token of a recorded one, or nil.
func (s *survey) twinOf(ref model.Ref, info providers.Info) *intent {
	if info.Token == "" {
		return nil
	}
	for _, first := range s.recorded {
		if first.Ref != ref && info.MadeWith(first.Note.Token) {
			return &intent{
				Record: model.Sandbox{Name: first.Name + " (twin)", Project: first.Project, PublicPreviews: first.PublicPreviews},
				Note:   model.Note{Origin: model.FromCreate, Token: first.Note.Token, Deadline: first.Note.Deadline, Twin: true},
			}
		}
	}
	return nil
}
