package dashboard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

// cannotExtend says why, or is "".
func (p *panel) cannotExtend(row model.Row) string {
	switch caps := p.eng.Capabilities(row.Ref); {
	case row.Deadline().IsZero():
		return row.Name + " has no lifetime to extend"
	case caps.Expiry.Bounded() && !caps.Extends:
		return row.Provider + " cannot extend a sandbox"
	}
	return ""
}

func (p *panel) extend(row model.Row) {
	if why := p.cannotExtend(row); why != "" {
		p.say(warning, why)
		return
	}
	p.start(&task{doing: "extending " + row.Name, row: row, work: func(ctx context.Context, eng *engine.Engine) (func(), error) {
		extended, err := eng.Extend(ctx, row.Ref, 0)
		return p.succeeded(err, func() string { return row.Name + " has " + extended.TimeLeft(p.now()) }), err
	}})
}

// succeeded returns what says so on the screen, or nil after an error.
func (p *panel) succeeded(err error, text func() string) func() {
	if err != nil {
		return nil
	}
	return func() { p.say(success, text()) }
}

func (p *panel) pauseOrResume(row model.Row) {
	if row.State == model.Paused {
		p.start(&task{doing: "resuming " + row.Name, row: row, work: func(ctx context.Context, eng *engine.Engine) (func(), error) {
			resumed, err := eng.Resume(ctx, row.Ref)
			return p.succeeded(err, func() string {
				if !resumed.FilesKept {
					return "Resumed " + row.Name + " without its files; " + p.keyFor(keys.Sync) + " syncs them"
				}
				return "Resumed " + row.Name
			}), err
		}})
		return
	}
	pause := func() {
		p.start(&task{doing: "pausing " + row.Name, row: row, work: func(ctx context.Context, eng *engine.Engine) (func(), error) {
			_, err := eng.Pause(ctx, row.Ref)
			return p.succeeded(err, func() string { return "Paused " + row.Name }), err
		}})
	}
	lost := ""
	switch kind := p.eng.Capabilities(row.Ref).Pause; {
	case kind == providers.PauseNone:
		p.say(warning, row.Provider+" cannot pause a sandbox")
		return
	case kind == providers.PauseLosesFiles && row.Mode == model.Managed:
		lost = "its files"
	case kind == providers.PauseKeepsFiles && row.RunningJobs() > 0:
		lost = model.Count(row.RunningJobs(), "running job")
	default:
		pause()
		return
	}
	q := &prompt{expected: true}
	q.Question = &widget.Question{
		Title: "Pause " + row.Name + "?", Tone: p.theme.Warn, Keys: p.keys,
		Body: func(width int) []string {
			return look.Wrap(look.Plain, "On "+row.Provider+" it loses "+lost+".", width)
		},
		Answers: []widget.Answer{
			{Key: "y", Label: "pause", Do: func() { p.withdraw(q); pause() }},
			{Key: "n", Label: "keep running", Do: func() { p.withdraw(q) }},
		},
	}
	p.prompts = append(p.prompts, q)
}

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
				if item.Sweep == model.SweepUnknown {
					risks = append(risks, "not made here: it may be a teammate's")
				} else if item.Sweep == model.SweepNever {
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
