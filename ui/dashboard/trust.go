package dashboard

import (
	"context"
	"path/filepath"
	"slices"

	"sandbar/engine"
	"sandbar/engine/config"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

// offerTrust asks once, at the start, about a project whose files are not trusted.
func (p *panel) offerTrust() { p.reviewTrust(p.eng, false, nil) }

// reviewTrust shows what a project's files would do. then, if set, follows a yes.
func (p *panel) reviewTrust(eng *engine.Engine, asked bool, then func()) {
	fetch(p.ctx, p, eng.ReviewTrust, func(review config.Review, err error) {
		switch {
		case err != nil && asked:
			p.fail("Failed reading the project's files", err)
		case err != nil:
			p.complain(err)
		case review.Pending():
			q := p.trustPrompt(eng, review, then)
			q.expected, q.deferred = asked, !asked && p.options.Sidebar
			p.prompts = append(p.prompts, q)
		case asked:
			p.say(note, "This project has no files that wait for trust")
		}
	})
}

func (p *panel) trustPrompt(eng *engine.Engine, review config.Review, then func()) *prompt {
	q := &prompt{}
	trust := func() {
		p.withdraw(q)
		p.start(&task{doing: "trusting the project", work: func(context.Context, *engine.Engine) (func(), error) {
			if err := eng.Trust(review); err != nil {
				return nil, err
			}
			return func() {
				p.say(success, "Trusted; a change to these settings asks again")
				if p.loadAccount(); then != nil {
					then()
				}
			}, nil
		}})
	}
	decline := func() {
		p.withdraw(q)
		p.say(note, "Not trusted; "+p.keyFor(keys.Trust)+" asks again")
	}
	q.Question = &widget.Question{
		Title: "Trust " + filepath.Base(eng.Checkout().Root) + "?", Tone: p.theme.Warn, Keys: p.keys,
		Answers: []widget.Answer{{Key: "y", Label: "trust", Do: trust}, {Key: "n", Label: "not now", Do: decline}},
		Body: func(width int) []string {
			lines := look.Wrap(look.Plain, "The project's own files would do this. Until you trust them, they do nothing.", width)
			for _, file := range review.Files {
				if !file.Trusted {
					lines = slices.Concat(lines, []string{""}, look.Wrap(look.Bold, p.shortPath(file.Path), width), drawDetails(file.Details, width))
				}
			}
			return lines
		},
	}
	return q
}
