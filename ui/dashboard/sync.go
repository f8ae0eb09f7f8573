package dashboard

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

func (p *panel) sync(row model.Row) {
	t := &task{doing: "syncing " + row.Name, row: row}
	t.work = func(ctx context.Context, eng *engine.Engine) (func(), error) {
		err := p.syncAndSetUp(ctx, eng, t)
		return func() {
			if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, approval.ErrDenied) && !errors.Is(err, config.ErrUntrusted) {
				p.alert("Sync of " + row.Name + " failed")
			}
			if jobs := p.jobsPane(); err == nil && jobs != nil && jobs.row.Ref == row.Ref && len(jobs.row.Jobs) == 0 && p.focus == onList {
				// In place of an empty tab, show what was left out.
				p.showTab(syncTab)
			}
		}, err
	}
	p.start(t)
}

// syncAndSetUp is part of a task's work. The project's setup, if due, shows as a job.
func (p *panel) syncAndSetUp(ctx context.Context, eng *engine.Engine, t *task) error {
	result, err := eng.Sync(ctx, t.row.Ref, engine.SyncOptions{Progress: p.progressOf(t)})
	if err != nil {
		return err
	}
	p.mail.post(func() {
		t.progress = nil
		p.synced(t.row, result)
	})
	return eng.EnsureSetup(ctx, t.row.Ref, nil)
}

func (p *panel) synced(row model.Row, result engine.SyncResult) {
	text, tone := "Synced "+row.Name+": "+result.Summary(), success
	if result.News && len(result.Warnings) > 0 {
		text, tone = text+". "+strings.Join(result.Warnings, " "), warning
	}
	if n := len(result.HeldBack); n > 0 && result.News {
		text, tone = fmt.Sprintf("%s; %s held back, see tab %s", text, model.Count(n, "tracked file"), p.keyFor(keys.ShowSync)), warning
	}
	if n := len(result.SetAside); n > 0 {
		text, tone = fmt.Sprintf("%s; set aside the sandbox's %s, see tab %s", text, model.Count(n, "change"), p.keyFor(keys.ShowFiles)), warning
	}
	p.say(tone, text)
}

// watch is a sandbox to which saves are being sent.
type watch struct {
	command string
	failing bool
	stop    context.CancelFunc
}

func (p *panel) watchTag(w *watch) string {
	if w.failing {
		return look.Bad.On("↻ watch failing")
	}
	return p.theme.Accent.On("↻ watching")
}

func (p *panel) toggleWatch(row model.Row) {
	if w := p.watches[row.Ref]; w != nil {
		w.stop()
		delete(p.watches, row.Ref)
		p.say(note, "Stopped watching "+row.Name)
		return
	}
	picker := &widget.Picker{Title: "Watch, and on each save run", Placeholder: "a command", Verb: "watch"}
	p.pickCommand(picker, row, func(command string) { p.watch(row, command) },
		widget.Item{Text: "nothing", Note: "only sync", Pick: func() { p.watch(row, "") }})
}

func (p *panel) watch(row model.Row, command string) {
	ctx, stop := context.WithCancel(p.ctx)
	w := &watch{command: command, stop: stop}
	p.watches[row.Ref] = w
	synced := func(result engine.SyncResult, err error) {
		p.mail.post(func() {
			if w.failing = err != nil; w.failing {
				p.say(failure, err.Error())
				p.alert("Watching " + row.Name + ": " + err.Error())
			} else {
				p.synced(row, result)
			}
		})
	}
	options := engine.RunOptions{Sandbox: row.ID, Watch: true,
		Command: command,
		Synced:  func(_ model.Row, result engine.SyncResult) { synced(result, nil) },
		Finished: func(_ engine.RunResult, err error) {
			if err != nil && ctx.Err() == nil {
				synced(engine.SyncResult{}, err)
			}
		}}
	// Only the first run takes the user to its output.
	var first sync.Once
	options.Started = func(job model.Job) { first.Do(func() { p.mail.post(func() { p.showJob(row.Ref, job.ID) }) }) }
	eng := p.eng.As(p.caller(row, nil))
	p.background(func() func() {
		eng := eng.ForSandbox(row)
		var err error
		if command == "" {
			err = eng.WatchSync(ctx, row.Ref, engine.WatchOptions{Synced: func(result engine.SyncResult, err error) {
				if synced(result, err); err == nil {
					options.Finished(engine.RunResult{}, eng.EnsureSetup(ctx, row.Ref, nil))
				}
			}})
		} else {
			_, err = eng.Run(ctx, options)
		}
		return func() {
			if stop(); p.watches[row.Ref] != w {
				return
			}
			delete(p.watches, row.Ref)
			if errors.Is(err, engine.ErrGone) || errors.Is(err, engine.ErrPaused) {
				p.say(note, "Stopped watching "+row.Name+": "+err.Error())
			} else {
				p.finished(&task{doing: "watching " + row.Name}, eng, err, func() { p.watch(row, command) })
			}
		}
	})
}
