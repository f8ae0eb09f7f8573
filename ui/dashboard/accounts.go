package dashboard

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sandbar/engine"
	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

// accountState is the account on which new sandboxes are made.
type accountState struct {
	// chosen is "" for the configured one.
	chosen  string
	summary engine.AccountSummary
	err     error
}

func (p *panel) loadAccount() {
	chosen := p.account.chosen
	eng := p.eng.As(engine.Caller{Account: chosen})
	fetch(p.ctx, p, func() (engine.AccountSummary, error) { return eng.Account(p.ctx) }, func(summary engine.AccountSummary, err error) {
		if chosen != p.account.chosen {
			return
		}
		if p.account.summary, p.account.err = summary, err; err != nil && !errors.Is(err, config.ErrUntrusted) {
			p.complain(err)
		}
	})
}

// describeAccount is the header's name for the account, and who bills it.
func (p *panel) describeAccount() (name, billing string) {
	switch a := p.account; {
	case errors.Is(a.err, config.ErrUntrusted):
		return p.theme.Warn.On("not trusted"), ""
	case a.err != nil:
		return look.Bad.On(model.Printable(cmp.Or(a.chosen, "account")) + " unusable"), ""
	case a.summary.Name == "":
		return "", ""
	case a.summary.OnThisMachine:
		return model.Printable(a.summary.Name), look.Muted.On(", on this machine")
	default:
		return model.Printable(a.summary.Name), look.Muted.On(", billed by " + model.Printable(a.summary.Title))
	}
}

func (p *panel) useAccount(name string) {
	p.account = accountState{chosen: name}
	p.loadAccount()
	p.say(note, "New sandboxes are made on "+name)
}

func (p *panel) switchAccount() {
	picker := &widget.Picker{Title: "Make new sandboxes on", Placeholder: "an account", Verb: "switch"}
	picker.SetItems(nil)
	p.dialog = picker
	eng := p.eng.As(engine.Caller{Account: p.account.chosen})
	fetch(p.ctx, p, func() ([]engine.AccountEntry, error) { return eng.Accounts(p.ctx) }, func(entries []engine.AccountEntry, err error) {
		if err != nil {
			p.complain(err)
		}
		var items []widget.Item
		for _, entry := range entries {
			item := widget.Item{Text: entry.Name, Note: "billed by " + entry.Title, Also: entry.Provider, Pick: func() { p.useAccount(entry.Name) }}
			if entry.OnThisMachine {
				item.Note = "nothing billed"
			}
			if entry.Problem != "" {
				item.Note, item.Pick = "unusable", func() { p.dialog = nil; p.fail("Cannot use "+entry.Name, errors.New(entry.Problem)) }
			}
			if entry.Selected {
				item.Note = "in use · " + item.Note
			}
			items = append(items, item)
		}
		picker.SetItems(append(items, widget.Item{Text: p.keys.Label(keys.AddAccount) + "…", Pick: p.addAccount}))
	})
}

// addAccount asks for the provider, and then for the fields that it declares.
func (p *panel) addAccount() {
	picker := &widget.Picker{Title: "Add an account on", Placeholder: "a provider"}
	var items []widget.Item
	for _, form := range p.eng.AccountForms() {
		item := widget.Item{Text: form.Title, Also: form.Provider, Pick: func() { p.fillAccount(form) }}
		if slices.ContainsFunc(form.Fields, func(field engine.FormField) bool { return field.Secret && field.Suggested != "" }) {
			item.Note = "key found"
		}
		items = append(items, item)
	}
	picker.SetItems(items)
	p.dialog = picker
}

func (p *panel) fillAccount(spec engine.AccountForm) {
	const unset = "default"
	name := &widget.Field{Label: "name", Value: spec.Provider, Help: "What --account calls it."}
	byDefault := &widget.Field{Label: "use by default", Value: "no", Choices: []string{"no", "yes"}}
	form := &widget.Form{Title: "Add an account on " + spec.Title, Verb: "test and save", Fields: []*widget.Field{name}}
	for _, declared := range spec.Fields {
		field := &widget.Field{Label: declared.Name, Value: declared.Suggested, Help: declared.Help, Secret: declared.Secret, Placeholder: "optional"}
		if declared.Required {
			field.Placeholder = "required"
		}
		if len(declared.Choices) > 0 {
			field.Value, field.Choices = cmp.Or(field.Value, unset), append([]string{unset}, declared.Choices...)
		}
		form.Fields = append(form.Fields, field)
	}
	form.Fields = append(form.Fields, byDefault)
	form.Submit = func() bool {
		account := engine.NewAccount{Name: name.Text(), Provider: spec.Provider, Values: map[string]string{}, Default: byDefault.Value == "yes"}
		for _, field := range form.Fields[1 : len(form.Fields)-1] {
			if field.Choices == nil || field.Value != unset {
				account.Values[field.Label] = field.Text()
			}
		}
		p.submit(form, "testing the account", func(ctx context.Context, eng *engine.Engine) (func(), error) {
			added, err := eng.AddAccount(ctx, account)
			return func() { p.useAccount(added.Name) }, err
		})
		return false
	}
	p.dialog = form
}

// submit keeps a form open while its work runs, so that an error costs no typing.
// What the work returns follows only a success.
func (p *panel) submit(form *widget.Form, doing string, work func(context.Context, *engine.Engine) (func(), error)) {
	form.Busy = doing
	p.start(&task{doing: doing, work: func(ctx context.Context, eng *engine.Engine) (func(), error) {
		then, err := work(ctx, eng)
		return func() {
			if form.Busy, form.Problem = "", err; err == nil {
				p.close(form)
				then()
			} else if p.dialog != widget.Dialog(form) {
				p.fail("Failed "+doing, err)
			}
		}, nil
	}})
}
