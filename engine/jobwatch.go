package engine

import (
	"slices"
	"sync"
	"time"

	"sandbar/model"
)

// JobWatch follows the jobs that a caller is not waiting for, so that each end is
// recorded when it happens and told once. The zero value is ready, and its
// following ends when the engine is closed.
type JobWatch struct {
	mu   sync.Mutex
	jobs []*watchedJob
	// claimed are the jobs that a call is waiting for, or whose end has been told.
	claimed map[string]bool
}

type watchedJob struct {
	ref       model.Ref
	id        string
	following bool
}

// EndedJob is a job that ended while nobody was waiting for it.
type EndedJob struct {
	model.Job
	Sandbox model.Ref
}

// Adopt watches whatever a sandbox's record shows as running, whoever started it.
func (w *JobWatch) Adopt(row model.Row) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, job := range row.Jobs {
		if job.Status == model.JobRunning && !w.claimed[job.ID] {
			w.add(row.Ref, job.ID)
		}
	}
}

func (w *JobWatch) add(ref model.Ref, id string) {
	if !slices.ContainsFunc(w.jobs, func(job *watchedJob) bool { return job.id == id }) {
		w.jobs = append(w.jobs, &watchedJob{ref: ref, id: id})
	}
}

// Claim leaves a job to a caller that waits for it, and tells of its end itself.
func (w *JobWatch) Claim(jobID string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.claim(jobID)
}

func (w *JobWatch) claim(id string) {
	if w.claimed == nil {
		w.claimed = map[string]bool{}
	}
	w.claimed[id] = true
}

// Release watches a claimed job whose end its caller did not see.
func (w *JobWatch) Release(ref model.Ref, jobID string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.claimed, jobID)
	w.add(ref, jobID)
}

// Forget drops the jobs of a sandbox that the caller itself has destroyed.
func (w *JobWatch) Forget(ref model.Ref) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.jobs = slices.DeleteFunc(w.jobs, func(job *watchedJob) bool { return job.ref == ref })
}

// EndedJobs returns the watched jobs that have ended since it was last called, from
// the records alone, and sees to it that the others are being followed.
func (e *Engine) EndedJobs(w *JobWatch) (ended []EndedJob) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.jobs = slices.DeleteFunc(w.jobs, func(watched *watchedJob) bool {
		if w.claimed[watched.id] {
			return true
		}
		row, job, err := e.recordedJob(watched.ref, watched.id)
		switch {
		case err != nil:
			return true
		case job.Status == model.JobRunning && !row.Gone(time.Now()):
			e.keepFollowing(w, watched, row)
			return false
		case job.Status == model.JobRunning:
			job.Status = model.JobLost
		}
		w.claim(job.ID)
		ended = append(ended, EndedJob{job, row.Ref})
		return true
	})
	return ended
}

// keepFollowing leaves out preview servers, which would hold a connection, and keep
// the sandbox awake, for its whole life.
func (e *Engine) keepFollowing(w *JobWatch, job *watchedJob, row model.Row) {
	isServer := slices.ContainsFunc(row.Previews, func(port model.Preview) bool { return string(port.JobID) == job.id })
	if job.following || isServer || row.State != model.Running {
		return
	}
	job.following = true
	quiet := e.As(Caller{Origin: e.caller.Origin, Account: e.caller.Account})
	e.background.Go(func() {
		// After a failure, the next EndedJobs follows again.
		_, _ = quiet.MirrorJob(e.open, job.ref, job.id, nil)
		w.mu.Lock()
		defer w.mu.Unlock()
		job.following = false
	})
}
