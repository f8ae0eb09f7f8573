package dashboard

import (
	"context"
	"errors"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/ui/dashboard/widget"
)

func (p *panel) askToSaveSnapshot(row model.Row) {
	eng := p.eng.As(p.caller(row, nil))
	label := &widget.Field{Label: "Label", Value: "setup", Help: "What it holds. This project's new sandboxes start from the newest snapshot."}
	notes := &widget.Field{Label: "Note", Placeholder: "optional"}
	replace := &widget.Field{Label: "Replace", Value: none, Choices: []string{none}, Hidden: true, Help: "A snapshot to delete once this one is saved."}
	form := &widget.Form{Title: "Save a snapshot of " + row.Name, Verb: "save", Fields: []*widget.Field{label, notes, replace}}
	if p.eng.Capabilities(row.Ref).Snapshots == providers.SnapshotsStop {
		form.Title, form.Verb = "Stop "+row.Name+" for good, and save it", "stop and save"
	}
	form.Submit = func() bool {
		options := engine.SnapshotOptions{Label: label.Text(), Note: notes.Text()}
		if replace.Value != none {
			options.Replace = replace.Value
		}
		if options.Label == "" {
			form.Problem = errors.New("give it a label that says what it holds")
		} else {
			p.saveSnapshot(row, options)
		}
		return true
	}
	p.dialog = form
	fetch(p.ctx, p, func() (engine.Snapshots, error) { return eng.ForSandbox(row).Snapshots(p.ctx) }, func(found engine.Snapshots, err error) {
		// A configuration that cannot be read is reported by the save itself.
		if err == nil && !found.Enabled {
			form.Problem = errors.New("setup snapshots are off: " + found.Reason)
		}
		offerSnapshots(replace, found)
	})
}

func (p *panel) saveSnapshot(row model.Row, options engine.SnapshotOptions) {
	p.start(&task{doing: "saving a snapshot of " + row.Name, row: row, work: func(ctx context.Context, eng *engine.Engine) (func(), error) {
		saved, err := eng.SaveSnapshot(ctx, row.Ref, options)
		return p.succeeded(err, func() string { return "Saved the snapshot " + saved.Record.Label }), err
	}})
}

// offerSnapshots adds them to a field's choices, by label where that tells them apart.
func offerSnapshots(field *widget.Field, found engine.Snapshots) {
	uses := map[string]int{none: 1, newest: 1}
	for _, offered := range found.Offered {
		uses[offered.Record.Label]++
	}
	for _, offered := range found.Offered {
		name := offered.Record.Label
		if uses[name] > 1 || name == "" {
			name = offered.Record.SnapshotID
		}
		field.Choices, field.Hidden = append(field.Choices, name), false
	}
}
