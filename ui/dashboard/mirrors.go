package dashboard

import (
	"context"
	"maps"

	"sandbar/model"
)

// mirrorKey includes the sandbox's state, so that resuming starts a mirror afresh.
type mirrorKey struct {
	jobRef
	state model.State
}

// mirror keeps the local copy of one job's log filled, and records its end.
type mirror struct {
	stop  context.CancelFunc
	size  int64
	done  bool
	hints []string
	err   error
}

// settleMirrors follows the job on screen and those started here, and no other.
func (p *panel) settleMirrors() {
	wanted := map[mirrorKey]bool{}
	for ref := range p.started {
		row, listed := p.list.find(ref.sandbox)
		if !listed {
			continue
		}
		if job := row.Jobs.Find(ref.id); job != nil && job.Status != model.JobRunning {
			delete(p.started, ref)
		} else if p.mayDisturb(row, true) {
			wanted[mirrorKey{ref, row.State}] = true
		}
	}
	jobs := p.jobsPane()
	if jobs != nil {
		if jobs.settle(); jobs.log != nil && jobs.lingered && p.mayDisturb(jobs.row, jobs.entered) {
			wanted[jobs.mirrorKey()] = true
		}
	}
	for key, m := range p.mirrors {
		if !wanted[key] {
			m.stop()
			delete(p.mirrors, key)
		}
	}
	for key := range wanted {
		if p.mirrors[key] == nil {
			p.mirrors[key] = p.startMirror(key.jobRef)
		}
	}
	if jobs != nil && jobs.log != nil && p.mirrors[jobs.mirrorKey()] != nil {
		jobs.log.Grown(p.mirrors[jobs.mirrorKey()].size)
	}
}

func (p *panel) startMirror(ref jobRef) *mirror {
	ctx, stop := context.WithCancel(p.ctx)
	m := &mirror{stop: stop}
	eng := p.eng.As(p.caller(model.Row{Sandbox: &model.Sandbox{Ref: ref.sandbox}}, nil))
	fetch(ctx, p, func() (model.JobView, error) {
		return eng.MirrorJob(ctx, ref.sandbox, ref.id, func(size int64) {
			p.mail.postLatest(m, func() { m.size = size })
		})
	}, func(view model.JobView, err error) {
		m.done, m.hints, m.err = true, view.Hints, err
		for _, hint := range m.hints {
			p.record(warning, hint)
		}
	})
	return m
}

func (p *panel) retryMirrors() {
	maps.DeleteFunc(p.mirrors, func(_ mirrorKey, m *mirror) bool {
		if m.err != nil {
			m.stop()
		}
		return m.err != nil
	})
}
