package dashboard

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/ui/dashboard/keys"
)

// task is an operation that the user asked for and that is under way.
type task struct {
	// doing names it, as in "syncing shop".
	doing string
	// row is the sandbox that it acts on, or the zero Row.
	row model.Row
	// work returns what to do on the screen afterwards, even beside an error.
	work func(ctx context.Context, eng *engine.Engine) (then func(), err error)

	began    time.Time
	step     string
	progress *model.Progress
	cancel   context.CancelFunc
}

func (t *task) on(ref model.Ref) bool { return t.row.Sandbox != nil && t.row.Ref == ref }

// start runs a task, unless the same one is running already.
func (p *panel) start(t *task) {
	twin := func(other *task) bool {
		return other.doing == t.doing && (t.row.Sandbox == nil || other.on(t.row.Ref))
	}
	if slices.ContainsFunc(p.tasks, twin) {
		p.say(note, "Already "+t.doing)
		return
	}
	ctx, cancel := context.WithCancel(p.ctx)
	t.began, t.step, t.progress, t.cancel = p.now(), "", nil, cancel
	p.tasks = append(p.tasks, t)
	eng := p.eng.As(p.caller(t.row, func(step string) { t.step, t.progress = step, nil }))
	p.workers.Go(func() {
		p.guarded(func() func() {
			eng := eng.ForSandbox(t.row)
			then, err := t.work(ctx, eng)
			return func() {
				p.tasks = slices.DeleteFunc(p.tasks, func(other *task) bool { return other == t })
				if then != nil {
					then()
				}
				p.finished(t, eng, err, func() { p.start(t) })
				cancel()
			}
		})
	})
}

// finished deals with a task's error. again repeats the task once the project is trusted.
func (p *panel) finished(t *task, eng *engine.Engine, err error, again func()) {
	if err == nil {
		return
	}
	p.quitting = false
	switch {
	case errors.Is(err, config.ErrUntrusted):
		p.reviewTrust(eng, true, again)
	case errors.Is(err, approval.ErrDenied):
		p.say(warning, err.Error())
	case errors.Is(err, context.Canceled) && !joined(err):
		p.say(note, "Stopped "+t.doing)
	default:
		p.fail("Failed "+t.doing, err)
	}
}

// joined reports a second error, such as that of a clean-up after cancelling.
func joined(err error) bool {
	var several interface{ Unwrap() []error }
	return errors.As(err, &several) && len(several.Unwrap()) > 1
}

// caller is the panel as the engine sees it, acting on a sandbox or on none.
// showStep runs on the screen's goroutine.
func (p *panel) caller(row model.Row, showStep func(string)) engine.Caller {
	account := p.account.chosen
	if row.Sandbox != nil {
		account = row.Account
	}
	return engine.Caller{Origin: model.FromPanel, Account: account, Ask: p.ask, Report: func(notice engine.Notice) {
		if !notice.Step {
			p.mail.post(func() { p.say(warning, notice.Text) })
		} else if showStep != nil {
			p.mail.postLatest(&showStep, func() { showStep(notice.Text) })
		}
	}}
}

// progressOf is the callback through which a transfer moves a task's gauge.
func (p *panel) progressOf(t *task) func(model.Progress) {
	return func(progress model.Progress) {
		p.mail.postLatest(t, func() { t.progress = &progress })
	}
}

func (t *task) describe() string {
	if t.progress != nil && t.progress.TotalBytes > 0 {
		return t.doing + " " + size(t.progress.Bytes) + " of " + size(t.progress.TotalBytes)
	} else if t.step != "" {
		return t.step
	}
	return t.doing
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(0, bytes))) }

func (p *panel) taskOn(ref model.Ref) *task {
	for _, t := range slices.Backward(p.tasks) {
		if t.on(ref) {
			return t
		}
	}
	return nil
}

// quit lets the tasks finish first, so that a command typed just before closing a
// popup is still run. Asked again, it cancels them.
func (p *panel) quit() {
	if p.quitting {
		for _, t := range p.tasks {
			t.cancel()
		}
		p.tasks = nil
	} else if p.quitting = true; len(p.tasks) > 0 {
		p.say(note, "Quitting once done; "+p.keyFor(keys.Quit)+" again stops now")
	}
}
