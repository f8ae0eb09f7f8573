package dashboard

import (
	"context"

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
