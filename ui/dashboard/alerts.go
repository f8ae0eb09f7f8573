package dashboard

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
)

// tick is the clock's only work: the frame that follows it shows the new time.
func (p *panel) tick() {
	now := p.now()
	p.warnOfDeadlines()
	if slices.ContainsFunc(p.list.Rows, func(row model.Row) bool { return row.Gone(now) }) {
		p.readRecordsAgain()
	}
}

// endsSoon is the last five minutes of work, or the last quarter of a short life.
func endsSoon(row model.Row, now time.Time) bool {
	ends := row.WorkEnds()
	return row.Deadline().After(now) && ends.Sub(now) <= min(5*time.Minute, ends.Sub(row.CreatedAt.Time)/4)
}

func (p *panel) warnOfDeadlines() {
	now := p.now()
	for _, row := range p.list.Rows {
		if row.State != model.Running || !endsSoon(row, now) || p.warned[row.Ref].Equal(row.Deadline()) {
			continue
		}
		p.warned[row.Ref] = row.Deadline()
		text := row.Name + " has " + row.TimeLeft(now)
		if row.AwaitsFinalSnapshot(now) {
			text = row.Name + " stops for its final snapshot in " + model.ShortDuration(row.WorkEnds().Sub(now))
		}
		if p.cannotExtend(row) == "" {
			text += "; " + p.keyFor(keys.Extend) + " extends it"
		}
		p.say(warning, text)
		p.alert(text)
	}
}

// announceEnds compares records, so it also tells of the jobs of an agent or
// of another terminal.
func (p *panel) announceEnds(before []model.Row) {
	known := make(map[model.Ref]*model.Sandbox, len(before))
	for _, row := range before {
		known[row.Ref] = row.Sandbox
	}
	for _, row := range p.list.Rows {
		old := known[row.Ref]
		delete(known, row.Ref)
		if old == nil || old == row.Sandbox {
			continue
		}
		over := make(map[string]bool, len(old.Jobs))
		for _, job := range old.Jobs {
			over[job.ID] = job.Status != model.JobRunning
		}
		for _, job := range row.Jobs {
			if job.Status != model.JobRunning && !over[job.ID] {
				p.announce(row, job)
			}
		}
	}
	maps.DeleteFunc(p.started, func(ref jobRef, _ bool) bool { return known[ref.sandbox] != nil })
	for _, row := range before {
		if known[row.Ref] != nil && row.Gone(p.now()) {
			p.say(warning, row.Name+" reached the end of its lifetime")
		}
	}
}

func (p *panel) announce(row model.Row, job model.Job) {
	text := fmt.Sprintf("%s, %s: %s", row.Name, outcome(job), look.Cut(firstLine(job.Command), 40))
	tell := p.say
	if jobs := p.jobsPane(); jobs != nil && jobs.logID == job.ID {
		tell = p.record
	}
	switch job.Status {
	case model.JobCancelled:
		return
	case model.JobSucceeded:
		tell(success, text)
	default:
		tell(failure, text)
	}
	p.alert(text)
}
