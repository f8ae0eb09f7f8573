package dashboard

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sandbar/engine"
	"sandbar/engine/config"
	"sandbar/model"
)

// refreshState paces the calls that keep the records true.
type refreshState struct {
	busy  bool
	timer *time.Timer
	// failed holds, for each account that could not be asked, why.
	failed map[string]error
}

// retryRefresh is the wait after a refresh that could not even begin.
const retryRefresh = time.Minute

// refreshProviders makes only read-only calls, and sets the time of the next.
func (p *panel) refreshProviders(asked bool) {
	if p.refresh.busy {
		return
	}
	p.refresh.busy = true
	scope, rows := engine.Scope{AllProjects: p.list.all}, p.list.Rows
	eng := p.eng.As(engine.Caller{Origin: model.FromPanel})
	refresh := func(ctx context.Context, _ *engine.Engine) (func(), error) {
		refreshed, err := eng.Refresh(ctx, scope)
		eng.ReconcileListed(ctx, scope, refreshed, asked)
		for _, row := range rows {
			if row.State == model.Running && row.Note.Agent != nil && ctx.Err() == nil && refreshed.Reached(row) {
				// After a failure the last known cost is still shown.
				_, _ = eng.RefreshAgent(ctx, row.Ref, asked)
			}
		}
		return func() { p.refreshed(refreshed, err, asked) }, nil
	}
	if asked {
		p.start(&task{doing: "refreshing", work: refresh})
		return
	}
	p.background(func() func() {
		then, _ := refresh(p.ctx, eng)
		return then
	})
}

func (p *panel) refreshed(refreshed engine.Refreshed, err error, asked bool) {
	r := &p.refresh
	r.busy, r.failed = false, map[string]error{}
	if asked {
		p.messages.reported = nil
	}
	if err != nil && !errors.Is(err, context.Canceled) {
		p.complain(err)
	}
	for _, check := range refreshed.Accounts {
		if check.Err != nil {
			r.failed[check.Account] = check.Err
			// The header and the trust prompt already say that a project is not trusted.
			if asked || !errors.Is(check.Err, config.ErrUntrusted) {
				p.complain(fmt.Errorf("could not check %s: %w", check.Account, check.Err))
			}
		}
	}
	if asked && err == nil && len(r.failed) == 0 {
		p.say(success, "Up to date")
	}
	if r.timer != nil {
		r.timer.Stop()
	}
	if p.options.Sidebar {
		return
	}
	if refreshed.Next == 0 {
		refreshed.Next = retryRefresh
	}
	r.timer = p.after(refreshed.Next, func() { p.refreshProviders(false) })
	if row, ok := p.list.selected(); ok && row.RunningJobs() > 0 && p.attended() {
		p.detectPorts(row, false, nil)
	}
}

// refreshAll is the refresh key.
func (p *panel) refreshAll() {
	if p.screen != nil {
		p.screen.refresh(true)
		return
	}
	p.readRecordsAgain()
	p.loadAccount()
	p.loadPreferences()
	p.refreshProviders(true)
	p.retryMirrors()
	if p.pane != nil {
		p.pane.refresh(true)
	}
}

// lookAgain is for when the user comes back from another window, most likely an editor.
func (p *panel) lookAgain() {
	if p.pane != nil {
		p.pane.refresh(false)
	}
}
