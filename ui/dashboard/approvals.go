package dashboard

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/model"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

// prompt is a question that waits its turn to be the dialog.
type prompt struct {
	*widget.Question
	// inboxID is set for another process's request.
	inboxID string
	// expected means that it follows from the user's last key.
	expected bool
	// deferred prompts stay out of the way until they are asked for.
	deferred bool
}

// quietTime is how long the keyboard must rest before a question appears that the
// user does not expect, so that keys meant for something else never answer it.
const quietTime = 600 * time.Millisecond

func (p *panel) settlePrompts() {
	i := slices.IndexFunc(p.prompts, func(q *prompt) bool { return !q.deferred })
	if i < 0 || p.dialog != nil || p.typing != nil {
		return
	}
	if wait := quietTime - p.now().Sub(p.lastKey); wait > 0 && !p.prompts[i].expected {
		p.after(wait, func() {})
		return
	}
	p.dialog = p.prompts[i].Question
}

func (p *panel) withdraw(q *prompt) {
	p.prompts = slices.DeleteFunc(p.prompts, func(other *prompt) bool { return other == q })
	p.close(q.Question)
	for _, next := range p.prompts {
		next.expected = false
	}
}

// waitingApprovals leaves out the one that is on screen.
func (p *panel) waitingApprovals() (n int) {
	for _, q := range p.prompts {
		if p.dialog != widget.Dialog(q.Question) {
			n++
		}
	}
	return n
}

func (p *panel) reopenApprovals() {
	for _, q := range p.prompts {
		q.deferred, q.expected = false, true
	}
	if len(p.prompts) == 0 {
		p.say(note, "Nothing is waiting for approval")
	}
}

// ask is the engine's way to the user. It runs on the operation's goroutine.
func (p *panel) ask(ctx context.Context, request approval.Request) (approval.Decision, error) {
	answer := make(chan approval.Decision, 1)
	var q *prompt
	p.mail.post(func() {
		q = p.approvalPrompt("Approve", request, func(decision approval.Decision) { answer <- decision })
		// Work that has run for a while, such as a watch, asks out of the blue.
		q.expected = slices.ContainsFunc(p.tasks, func(t *task) bool { return !t.began.Before(p.lastKey) })
		if p.prompts = append(p.prompts, q); p.now().Sub(p.lastKey) > messageTime {
			p.alert(request.Question)
		}
	})
	select {
	case decision := <-answer:
		return decision, nil
	case <-ctx.Done():
		p.mail.post(func() { p.withdraw(q) })
		return approval.Deny, ctx.Err()
	case <-p.ctx.Done():
		// A destroy outlasts the panel, but its question cannot.
		return approval.Deny, p.ctx.Err()
	}
}

func (p *panel) approvalPrompt(title string, request approval.Request, decide func(approval.Decision)) *prompt {
	q := &prompt{}
	answer := func(key, label string, decision approval.Decision) widget.Answer {
		return widget.Answer{Key: key, Label: label, Do: func() {
			p.withdraw(q)
			decide(decision)
		}}
	}
	answers := []widget.Answer{answer("y", "approve", approval.Once)}
	if len(request.Always) > 0 {
		answers = []widget.Answer{answer("y", "once", approval.Once), answer("a", "always", approval.Always)}
	}
	details, always := slices.Clone(request.Details), strings.Join(request.Always, ", ")
	if request.Action == approval.Upload || request.Action == approval.Apply {
		// These name paths of this machine. A command must be shown to the letter.
		short := strings.NewReplacer(p.eng.Paths().Home+"/", "~/")
		always = short.Replace(always)
		for i := range details {
			details[i].Value = short.Replace(details[i].Value)
		}
	}
	q.Question = &widget.Question{
		Title: title, Tone: p.theme.Warn, Keys: p.keys, Answers: append(answers, answer("n", "deny", approval.Deny)),
		Body: func(width int) []string {
			lines := slices.Concat(look.Wrap(look.Bold, request.Question, width), []string{""}, drawDetails(details, width))
			if always != "" {
				lines = append(append(lines, ""), look.Wrap(look.Muted, "Always allows "+always+" in this project.", width)...)
			}
			return lines
		},
	}
	return q
}

// drawDetails lines the values up where there is room. A long list of items goes
// last, so that it buries no other fact.
func drawDetails(details []approval.Detail, width int) []string {
	const fewItems = 8
	column := 0
	for _, detail := range details {
		column = max(column, look.Width(detail.Label)+2)
	}
	var lines, long []string
	for _, detail := range details {
		label := model.Printable(detail.Label)
		if n := len(detail.Items); n > 0 && n <= fewItems && detail.Value == strconv.Itoa(n) {
			// So few need no count.
			names := make([]string, n)
			for i, item := range detail.Items {
				names[i] = model.Printable(item)
			}
			detail.Value, detail.Items = strings.Join(names, "\n"), nil
		}
		if column <= width/2 {
			lines = append(lines, look.Hang(look.Muted.On(look.Fit(label, column)), look.Plain, detail.Value, width)...)
		} else {
			lines = slices.Concat(lines, look.Wrap(look.Muted, label, width), look.Hang("  ", look.Plain, detail.Value, width))
		}
		items, indent := &lines, 2
		if column <= width/5 {
			indent = column
		}
		if len(detail.Items) > fewItems {
			long, items = append(long, "", look.Muted.On(label)), &long
		}
		for _, item := range detail.Items {
			*items = append(*items, look.Hang(look.Repeat(" ", indent), look.Plain, item, width)...)
		}
	}
	return append(lines, long...)
}

// followInbox shows the requests of agents that cannot ask for themselves.
func (p *panel) followInbox() {
	inbox := p.eng.Inbox()
	p.background(func() func() {
		for range inbox.Changes(p.ctx) {
			waiting, err := inbox.Waiting()
			p.mail.postLatest(inbox, func() {
				if p.inboxRead(waiting); err != nil {
					p.complain(err)
				}
			})
		}
		return nil
	})
}

func (p *panel) inboxRead(waiting []approval.Waiting) {
	open := map[string]bool{}
	for _, w := range waiting {
		if open[w.ID] = true; !p.inboxSeen[w.ID] {
			p.prompts = append(p.prompts, p.inboxPrompt(w))
			p.alert(w.From + " asks: " + w.Request.Question)
		}
	}
	p.inboxSeen = open
	for _, q := range slices.Clone(p.prompts) {
		if q.inboxID != "" && !open[q.inboxID] {
			p.withdraw(q)
		}
	}
}

func (p *panel) inboxPrompt(w approval.Waiting) *prompt {
	q := p.approvalPrompt(w.From+" asks, in "+filepath.Base(w.Project), w.Request, func(decision approval.Decision) {
		p.start(&task{doing: "answering " + w.ID, work: func(_ context.Context, eng *engine.Engine) (func(), error) {
			err := eng.Inbox().Answer(w.ID, decision)
			if errors.Is(err, approval.ErrWithdrawn) {
				return func() { p.say(warning, "Too late: "+err.Error()) }, nil
			}
			return nil, err
		}})
	})
	q.inboxID, q.Escape = w.ID, func() { q.deferred = true }
	return q
}
