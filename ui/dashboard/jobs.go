package dashboard

import (
	"context"
	"slices"
	"time"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

type jobRef struct {
	sandbox model.Ref
	id      string
}

func outcome(job model.Job) string { return model.Printable(job.State().Outcome()) }

// pickCommand opens a picker of past commands and the project's scripts.
func (p *panel) pickCommand(picker *widget.Picker, row model.Row, use func(command string), first ...widget.Item) {
	picker.Typed = use
	picker.SetItems(first)
	p.dialog = picker
	fetch(p.ctx, p, func() ([]engine.Suggestion, error) { return p.eng.ForSandbox(row).Suggestions() }, func(found []engine.Suggestion, _ error) {
		for _, s := range found {
			first = append(first, widget.Item{Text: s.Command, Note: s.From, Pick: func() { use(s.Command) }})
		}
		picker.SetItems(first)
	})
}

// askToRun takes the zero Row for a sandbox that is yet to be found or made.
func (p *panel) askToRun(row model.Row) {
	picker := &widget.Picker{Title: "Run in a new sandbox", Placeholder: "a command", Verb: "run"}
	if row.Sandbox != nil {
		picker.Title = "Run in " + row.Name
	} else if len(p.list.Rows) > 0 {
		picker.Title = "Run"
	}
	p.pickCommand(picker, row, func(command string) { p.run(row, engine.JobOptions{Command: command}) })
}

func (p *panel) run(row model.Row, options engine.JobOptions) {
	doing := "starting " + look.Cut(model.Printable(options.Command), 40)
	t := &task{doing: doing, row: row}
	run := engine.RunOptions{JobOptions: options, Progress: p.progressOf(t)}
	run.Synced = func(row model.Row, result engine.SyncResult) {
		p.mail.post(func() {
			if t.row.Sandbox == nil {
				p.list.adopt(row)
			}
			// The setup job, if there is one, runs next.
			p.show(row.Ref, jobsTab)
			if t.progress, t.step = nil, ""; len(result.Changes) > 0 {
				p.synced(row, result)
			}
		})
	}
	t.work = func(ctx context.Context, eng *engine.Engine) (func(), error) {
		ref, job, err := eng.Launch(ctx, row, run)
		if err != nil {
			return nil, err
		}
		return func() {
			p.started[jobRef{ref, job.ID}] = true
			p.showJob(ref, job.ID)
		}, nil
	}
	p.start(t)
}

func (p *panel) showJob(ref model.Ref, id string) {
	p.wantedJob = jobRef{ref, id}
	p.show(ref, jobsTab)
	// A server is worth offering as soon as it listens.
	for _, delay := range []time.Duration{time.Second, 4 * time.Second, 12 * time.Second} {
		p.after(delay, func() {
			if row, ok := p.list.find(ref); ok && p.started[jobRef{ref, id}] {
				p.detectPorts(row, false, nil)
			}
		})
	}
}

// jobsPane is nil unless that tab is open.
func (p *panel) jobsPane() (jobs *jobsPane) {
	if p.pane != nil {
		jobs, _ = p.pane.pane.(*jobsPane)
	}
	return jobs
}

// jobInView is the job under the cursor of the Jobs tab, or else the latest.
func (p *panel) jobInView(row model.Row) (model.Job, bool) {
	if jobs := p.jobsPane(); jobs != nil {
		return jobs.selected()
	}
	if row.Sandbox == nil || len(row.Jobs) == 0 {
		return model.Job{}, false
	}
	return row.Jobs[len(row.Jobs)-1], true
}

// rerun replaces a job that is still running, as a watch does.
func (p *panel) rerun(row model.Row) {
	job, ok := p.jobInView(row)
	if !ok {
		p.askToRun(row)
		return
	}
	options := engine.JobOptions{Command: job.Command, Cwd: job.Cwd}
	if job.Status != model.JobRunning {
		p.run(row, options)
		return
	}
	p.cancelJob(row, job, func() { p.run(row, options) })
}

func (p *panel) cancelJob(row model.Row, job model.Job, then func()) {
	p.start(&task{doing: "cancelling the job", row: row, work: func(ctx context.Context, eng *engine.Engine) (func(), error) {
		if _, err := eng.CancelJob(ctx, row.Ref, job.ID); err != nil {
			return nil, err
		}
		return then, nil
	}})
}

// cancel stops the panel's own latest work on a sandbox, or else its job.
func (p *panel) cancel(row model.Row) {
	for _, t := range slices.Backward(p.tasks) {
		if t.row.Sandbox == nil || row.Sandbox != nil && t.on(row.Ref) {
			t.cancel()
			return
		}
	}
	job, ok := p.jobInView(row)
	if !ok || job.Status != model.JobRunning {
		p.say(note, "Nothing to cancel: choose a running job")
		return
	}
	p.cancelJob(row, job, func() { p.say(note, "Cancelled "+job.Command) })
}
