package engine

import (
	"context"
	"time"

	"sandbar/model"
)

// Overview is a listing, with what counts against each account's limit.
type Overview struct {
	Listing
	// LiveOn counts the sandboxes of every project, by the name of their account.
	LiveOn map[string]int
}

// Overview reads the records, and calls no provider. It leaves out what is gone.
func (e *Engine) Overview(scope Scope) (Overview, error) {
	everything, err := e.List(Scope{AllProjects: true})
	overview := Overview{Listing{Rows: everything.Rows[:0], Problems: everything.Problems}, map[string]int{}}
	for _, row := range everything.Rows {
		overview.LiveOn[row.Account]++
		if scope.AllProjects || e.inCheckout(row.Project) {
			overview.Rows = append(overview.Rows, row)
		} else if !row.OnThisMachine {
			overview.Elsewhere++
		}
	}
	return overview, err
}

// Cost sums the estimates of the listed sandboxes, and counts those that have none.
func (l Listing) Cost(now time.Time) (usd float64, unknown int) {
	for _, row := range l.Rows {
		estimate, known := row.EstimatedUSD(now)
		if usd += estimate; !known {
			unknown++
		}
	}
	return usd, unknown
}

// Cost sums the estimates of the leftovers, and counts those that have none.
func (l Leftovers) Cost() (usd float64, unknown int) {
	for _, item := range l.Items {
		if item.EstimatedUSD == nil {
			unknown++
		} else {
			usd += *item.EstimatedUSD
		}
	}
	return usd, unknown
}

// ForSandbox returns the engine working in a sandbox's own project, so that a list
// of all projects syncs each sandbox from its own checkout. For a sandbox with no
// project, or none any more, it returns e.
func (e *Engine) ForSandbox(row model.Row) *Engine {
	if row.Sandbox == nil || row.Project == "" || e.inCheckout(row.Project) {
		return e
	}
	if there, err := e.In(string(row.Project)); err == nil {
		return there
	}
	return e
}

// Mirrors reports whether a sandbox is a copy of this checkout that may be synced
// without being asked for. An agent's holds work of its own.
func (e *Engine) Mirrors(row model.Row) bool {
	return e.checkout.IsGit && e.inCheckout(row.Project) && !row.IsAgent()
}

// Launch starts a job as a panel does, and returns at once. A sandbox that Mirrors
// the checkout is synced and set up first; for the zero Row one is found or made.
func (e *Engine) Launch(ctx context.Context, row model.Row, options RunOptions) (model.Ref, model.Job, error) {
	if row.Sandbox != nil && !e.Mirrors(row) {
		job, err := e.StartJob(ctx, row.Ref, options.JobOptions)
		return row.Ref, job, err
	}
	if options.Background = true; row.Sandbox != nil {
		options.Sandbox = row.ID
	}
	result, err := e.Run(ctx, options)
	if err != nil {
		return model.Ref{}, model.Job{}, err
	}
	return result.Sandbox.Ref, result.View.Job, nil
}
