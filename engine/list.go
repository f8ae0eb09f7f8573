package engine

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

// Scope says which sandboxes a list covers.
type Scope struct {
	// AllProjects widens the list from this checkout to every record.
	AllProjects bool
	// Gone keeps sandboxes that exist no more.
	Gone bool
}

// Listing is the sandboxes in a scope, newest first.
type Listing struct {
	Rows []model.Row
	// Elsewhere counts the live sandboxes outside the scope that may be billing.
	Elsewhere int
	// Problems name the files that could not be read.
	Problems []error
}

// List reads the records, and calls no provider. It is cheap to call again.
func (e *Engine) List(scope Scope) (Listing, error) {
	stored, err := e.store.All()
	if err != nil {
		return Listing{}, err
	}
	var listing Listing
	for _, corrupt := range stored.Corrupt {
		listing.Problems = append(listing.Problems, corrupt)
	}
	now := time.Now()
	notes := e.notedSandboxes()
	for _, record := range stored.Records {
		if record.State == model.Terminated && !scope.Gone {
			continue
		}
		row := e.bareRow(record)
		if notes[records.Name(record.Ref)] {
			if row.Note, _, err = e.note(record.Ref).Read(); err != nil {
				listing.Problems = append(listing.Problems, err)
			}
		}
		switch gone := row.Gone(now); {
		case gone && !scope.Gone:
		case scope.AllProjects || e.inCheckout(record.Project):
			listing.Rows = append(listing.Rows, row)
		case !gone && !row.OnThisMachine:
			listing.Elsewhere++
		}
	}
	model.SortRows(listing.Rows)
	return listing, nil
}

// Changes signals whenever List may give another result, until ctx ends.
func (e *Engine) Changes(ctx context.Context) <-chan struct{} { return e.store.Watch(ctx) }

// Row reads one sandbox's record.
func (e *Engine) Row(ref model.Ref) (model.Row, error) {
	record, err := e.store.Load(ref)
	if err != nil {
		return model.Row{}, err
	}
	return e.row(record), nil
}

// Capabilities says what a sandbox's provider can do, without asking it.
func (e *Engine) Capabilities(ref model.Ref) providers.Capabilities {
	definition, ok := e.catalog.Find(ref.Mode, ref.Provider)
	if !ok {
		return providers.Capabilities{}
	}
	return definition.Capabilities(providers.Account{Name: ref.Account, Mode: ref.Mode, Provider: ref.Provider})
}

func (e *Engine) bareRow(record *model.Sandbox) model.Row {
	caps := e.Capabilities(record.Ref)
	return model.Row{Sandbox: record, OnThisMachine: caps.OnThisMachine, DeletedAtExpiry: caps.Expiry == providers.ExpiryHard}
}

// row passes over an unreadable note, which List reports: the sandbox must stay
// usable and, above all, destroyable.
func (e *Engine) row(record *model.Sandbox) model.Row {
	row := e.bareRow(record)
	row.Note, _, _ = e.note(record.Ref).Read()
	return row
}

func (e *Engine) note(ref model.Ref) records.Document[model.Note] {
	return records.Document[model.Note](filepath.Join(e.paths.SandboxState(ref), "note.json"))
}

// notedSandboxes saves trying to open a note for each of Gitterm's records.
func (e *Engine) notedSandboxes() map[string]bool {
	entries, _ := os.ReadDir(filepath.Dir(e.paths.SandboxState(model.Ref{})))
	noted := make(map[string]bool, len(entries))
	for _, entry := range entries {
		noted[entry.Name()] = true
	}
	return noted
}
