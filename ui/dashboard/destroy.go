package dashboard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

func (p *panel) askToDestroyRows(rows []model.Row) {
	items := make([]model.Leftover, len(rows))
	for i, row := range rows {
		items[i] = row.Leftover(p.now())
	}
	p.askToDestroy(items, func() {
		clear(p.list.marks)
		p.destroy(items, nil)
	})
}

func nameOf(items []model.Leftover) string {
	switch {
	case len(items) == 1:
		return items[0].Name
	case slices.ContainsFunc(items, func(item model.Leftover) bool { return item.IsSnapshot }):
		return model.Count(len(items), "leftover")
	}
	return model.Count(len(items), "sandbox")
}

// askToDestroy names what would be lost. The targets are fixed from here on,
// whatever happens to the list behind the dialog.
func (p *panel) askToDestroy(items []model.Leftover, destroy func()) {
	p.dialog = &widget.Question{
		Title: "Destroy " + nameOf(items) + "?", Tone: look.Bad, Keys: p.keys,
		Answers: []widget.Answer{{Key: "y", Label: "destroy", Do: destroy}, {Key: "n", Label: "keep"}},
		Body: func(width int) (lines []string) {
			for _, item := range items {
				lines = append(lines, look.Cut(look.Bold.On(model.Printable(item.Name))+look.Muted.On(" on ")+model.Printable(item.Account), width))
				var risks []string
				if item.RunningJobs > 0 {
					risks = append(risks, "ends "+model.Count(item.RunningJobs, "running job"))
				}
				switch item.Sweep {
				case model.SweepUnknown:
					risks = append(risks, "not made here: it may be a teammate's")
				case model.SweepNever:
					risks = append(risks, "it holds work")
				}
				if len(risks) > 0 {
					lines = append(lines, look.Hang("  ", p.theme.Warn, strings.Join(risks, "; "), width)...)
				}
			}
			return append(append(lines, ""), look.Wrap(look.Muted, "Files not brought home are lost.", width)...)
		},
	}
}

// destroy goes on even if the panel is closed. each, when set, is told of every
// outcome in place of the dialog that would list the failures.
func (p *panel) destroy(items []model.Leftover, each func(engine.Cleared)) {
	t := &task{doing: "destroying " + nameOf(items)}
	if len(items) == 1 {
		t.row, _ = p.list.find(items[0].Ref)
	}
	t.work = func(ctx context.Context, eng *engine.Engine) (func(), error) {
		var failures []error
		for _, outcome := range eng.ClearLeftovers(context.WithoutCancel(ctx), items, func(outcome engine.Cleared) {
			if each != nil {
				p.mail.post(func() { each(outcome) })
			}
		}) {
			if outcome.Err != nil {
				failures = append(failures, outcome.Err)
			}
		}
		err := errors.Join(failures...)
		if err != nil && each != nil {
			return func() {
				p.say(failure, fmt.Sprintf("%d of %d could not be destroyed: %v", len(failures), len(items), err))
			}, nil
		}
		return p.succeeded(err, func() string { return "Destroyed " + nameOf(items) }), err
	}
	p.start(t)
}
