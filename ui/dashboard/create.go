package dashboard

import (
	"context"
	"strings"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/widget"
)

const none, newest = "none", "newest"

func (p *panel) askToCreate() {
	name := &widget.Field{Label: "Name", Placeholder: "after the project"}
	purpose := &widget.Field{Label: "Purpose", Placeholder: "optional"}
	lifetime := &widget.Field{Label: "Lifetime", Placeholder: "the default", Help: "Minutes, or a time such as 2h or 1h30m."}
	environment := &widget.Field{Label: "Environment", Value: none, Hidden: true, Help: "A named layer of sandbox settings."}
	snapshot := &widget.Field{Label: "Snapshot", Value: newest, Choices: []string{newest, none}, Hidden: true, Help: "The setup snapshot to start from."}
	form := &widget.Form{Title: "New sandbox", Verb: "create", Fields: []*widget.Field{name, purpose, lifetime, environment, snapshot}}
	if account := p.account.summary; account.Name != "" {
		form.Title += " on " + account.Name
		form.Intro = "Charged to " + account.ChargedTo + "."
		lifetime.Help += " At most " + model.ShortDuration(model.Minutes(account.Limits.MaxLifetimeMinutes)) + "."
	}
	form.Submit = func() bool {
		options := engine.CreateOptions{Name: name.Text(), Purpose: purpose.Text()}
		if environment.Value != none {
			options.Environment = environment.Value
		}
		if snapshot.Value != newest {
			options.Snapshot = snapshot.Value
		}
		if lifetime.Text() != "" {
			options.Lifetime, form.Problem = model.ParseMinutes(lifetime.Text())
		}
		if form.Problem == nil {
			p.create(options)
		}
		return true
	}
	p.dialog = form
	eng := p.eng.As(p.caller(model.Row{}, nil))
	p.background(func() func() {
		// A configuration that cannot be read is reported by the create itself.
		environments := eng.Environments()
		snapshots, _ := eng.Snapshots(p.ctx)
		return func() {
			environment.Choices, environment.Hidden = append([]string{none}, environments...), len(environments) == 0
			offerSnapshots(snapshot, snapshots)
		}
	})
}

func (p *panel) create(options engine.CreateOptions) {
	p.start(&task{doing: strings.TrimSpace("creating a sandbox " + options.Name), work: func(ctx context.Context, eng *engine.Engine) (func(), error) {
		row, err := eng.Create(ctx, options)
		if err != nil {
			return nil, err
		}
		return func() {
			if p.list.adopt(row); !p.options.Sidebar {
				// A provider's reply to a create may lack the size, and so the price.
				p.refreshProviders(false)
			}
			p.say(success, "Created "+row.Name+"; "+p.keyFor(keys.Sync)+" syncs, "+p.keyFor(keys.Run)+" runs")
		}, nil
	}})
}
