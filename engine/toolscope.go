package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/providers"
)

// outOfScope is a sandbox that exists, and that an agent's tools may not touch.
type outOfScope string

func (o outOfScope) Error() string { return string(o) }

// Is gives it the code of any other sandbox that is somebody else's.
func (outOfScope) Is(target error) bool { return target == providers.ErrForeign }

// FindForTools resolves the id that an agent gave. Unlike Find it takes no prefix or
// name, since a guess could destroy the wrong sandbox. It refuses those of other
// accounts, and agent sandboxes, which hold credentials.
func (e *Engine) FindForTools(ctx context.Context, id string) (model.Row, error) {
	cfg, err := config.Load(e.sources())
	if err != nil {
		return model.Row{}, err
	}
	selected, err := cfg.Account(ctx, e.caller.Account)
	if err != nil {
		return model.Row{}, err
	}
	found, err := e.store.WithID(id)
	if err != nil {
		return model.Row{}, err
	}
	if len(found) == 0 {
		return model.Row{}, fmt.Errorf("%w: none has the id %.80q; see `sandbar list`", ErrUnknownSandbox, id)
	}
	i := slices.IndexFunc(found, func(record *model.Sandbox) bool {
		return isOn(record.Ref, selected.Name, selected.Mode, selected.Provider)
	})
	if i < 0 {
		return model.Row{}, outOfScope(fmt.Sprintf("%s belongs to the account %s (%s), and these tools use only the account %s",
			id, found[0].Account, found[0].Provider, selected.Name))
	}
	row := e.row(found[i])
	if row.IsAgent() {
		return model.Row{}, outOfScope(id + " is an agent sandbox, which these tools leave alone; create a sandbox of your own")
	}
	return row, nil
}

// isOn allows for a managed account, whose server may choose the provider.
func isOn(ref model.Ref, account string, mode model.Mode, provider string) bool {
	return ref.Account == account && ref.Mode == mode && (mode == model.Managed || ref.Provider == provider)
}

// Inventory is what an agent's tools can reach.
type Inventory struct {
	Account AccountSummary
	// Rows are the account's sandboxes in every project, since all count against its limit.
	Rows      []model.Row
	Snapshots Snapshots
	// Problems say why Rows may be out of date.
	Problems []error
}

// Inventory asks the selected account for its sandboxes, and this checkout's
// sandboxes for their jobs.
func (e *Engine) Inventory(ctx context.Context) (found Inventory, err error) {
	cfg, err := config.Load(e.sources())
	if err != nil {
		return found, err
	}
	// A project that is not trusted must not hide what is billing.
	selected, err := cfg.Account(ctx, e.caller.Account)
	if err != nil {
		return found, err
	}
	found.Account = unopened(cfg, selected).summary()
	refreshed, err := e.Refresh(ctx, Scope{})
	if err != nil {
		return found, err
	}
	for _, check := range refreshed.Accounts {
		if check.Err != nil && check.Account == found.Account.Name {
			found.Problems = append(found.Problems, fmt.Errorf("the account could not be checked: %w", check.Err))
		}
	}
	listing, err := e.List(Scope{AllProjects: true})
	if err != nil {
		return found, err
	}
	found.Problems = append(found.Problems, listing.Problems...)
	found.Rows = slices.DeleteFunc(listing.Rows, func(row model.Row) bool {
		return row.IsAgent() || !isOn(row.Ref, found.Account.Name, found.Account.Mode, found.Account.Provider)
	})
	var asking sync.WaitGroup
	for i, row := range found.Rows {
		if row.RunningJobs() > 0 && e.inCheckout(row.Project) {
			asking.Go(func() {
				// A sandbox that does not answer is listed as it was last seen.
				_, _ = e.ReconcileJobs(ctx, row.Ref, false)
				if latest, err := e.Row(row.Ref); err == nil {
					found.Rows[i] = latest
				}
			})
		}
	}
	asking.Wait()
	// An account that cannot be opened is among the problems already.
	found.Snapshots, _ = e.Snapshots(ctx)
	return found, nil
}

// ProjectDir is the folder of a sandbox that syncs fill.
func (e *Engine) ProjectDir(ctx context.Context, ref model.Ref) (string, error) {
	at, err := e.attach(ctx, ref, looking)
	if err != nil {
		return "", err
	}
	return at.box.Project(), nil
}
