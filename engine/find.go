package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sandbar/model"
)

var (
	// ErrUnknownSandbox means that no record answers to an id or name.
	ErrUnknownSandbox = errors.New("no such sandbox")
	// ErrAmbiguous means that several do.
	ErrAmbiguous = errors.New("more than one sandbox matches")
)

// shortestPrefix keeps a row number, or a word such as "cd", from picking a sandbox.
const shortestPrefix = 3

// Find resolves an id, a unique prefix of one, or a name. For "" it takes this
// checkout's only live sandbox. A caller's Account narrows the search.
func (e *Engine) Find(query string) (model.Row, error) {
	if query != "" {
		// The usual case in scripts and tools, without parsing every record.
		exact, err := e.store.WithID(query)
		if exact = slices.DeleteFunc(exact, e.ofOtherAccount); err == nil && len(exact) == 1 {
			return e.row(exact[0]), nil
		}
	}
	listing, err := e.List(Scope{AllProjects: query != "", Gone: query != ""})
	if err != nil {
		return model.Row{}, err
	}
	rows := slices.DeleteFunc(listing.Rows, func(row model.Row) bool { return e.ofOtherAccount(row.Sandbox) })
	if query == "" {
		if len(rows) == 0 {
			return model.Row{}, fmt.Errorf("%w: this checkout has none running; make one with `sandbar create` or `sandbar run`", ErrUnknownSandbox)
		}
		return only(rows, "this checkout")
	}
	now := time.Now()
	matches := func(row model.Row) bool {
		return row.Name == query || len(query) >= shortestPrefix && strings.HasPrefix(row.ID, query)
	}
	for _, preferred := range []func(model.Row) bool{
		func(row model.Row) bool { return row.ID == query },
		func(row model.Row) bool { return matches(row) && !row.Gone(now) && e.inCheckout(row.Project) },
		func(row model.Row) bool { return matches(row) && !row.Gone(now) },
		matches,
	} {
		if found := slices.DeleteFunc(slices.Clone(rows), func(row model.Row) bool { return !preferred(row) }); len(found) > 0 {
			return only(found, fmt.Sprintf("%q", query))
		}
	}
	unknown := fmt.Errorf("%w: nothing has the id or name %q; see `sandbar list --all`", ErrUnknownSandbox, query)
	return model.Row{}, errors.Join(append([]error{unknown}, listing.Problems...)...)
}

// FindByArtifact returns the sandbox that a staged file came from, gone or not.
func (e *Engine) FindByArtifact(localPath string) (model.Row, error) {
	listing, err := e.List(Scope{AllProjects: true, Gone: true})
	if err != nil {
		return model.Row{}, err
	}
	for _, row := range listing.Rows {
		if row.Artifacts.Find(localPath) != nil {
			return row, nil
		}
	}
	return model.Row{}, fmt.Errorf("no sandbox has the artifact %q: give the path that `sandbar artifact` printed", localPath)
}

func (e *Engine) ofOtherAccount(record *model.Sandbox) bool {
	return e.caller.Account != "" && record.Account != e.caller.Account
}

func only(rows []model.Row, what string) (model.Row, error) {
	if len(rows) == 1 {
		return rows[0], nil
	}
	var choices []string
	for _, row := range rows {
		choices = append(choices, fmt.Sprintf("%s (%s, on %s)", row.ID, row.Name, row.Account))
	}
	return model.Row{}, fmt.Errorf("%w %s: give the id of %s", ErrAmbiguous, what, strings.Join(model.Shorten(choices, 8), ", "))
}
