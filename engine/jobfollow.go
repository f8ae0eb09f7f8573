package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"sandbar/engine/jobs"
	"sandbar/engine/remote"
	"sandbar/model"
	"sandbar/providers"
)

// FollowJob writes a job's log to w from an offset until the job ends. It
// reconnects by itself, and never resumes a sandbox.
func (e *Engine) FollowJob(ctx context.Context, ref model.Ref, jobID string, offset int64, w io.Writer) (model.JobView, error) {
	_, job, err := e.recordedJob(ref, jobID)
	if err != nil {
		return model.JobView{}, err
	}
	return e.follow(ctx, &follower{ref: ref, job: job, output: w, next: max(0, offset)})
}

// MirrorJob keeps the copy at JobLogPath filled until the job ends, and calls grown
// with the copy's size at the start and whenever it has grown.
func (e *Engine) MirrorJob(ctx context.Context, ref model.Ref, jobID string, grown func(size int64)) (model.JobView, error) {
	_, job, err := e.recordedJob(ref, jobID)
	if err != nil {
		return model.JobView{}, err
	}
	return e.follow(ctx, &follower{ref: ref, job: job, grown: grown})
}

const (
	// A sandbox that does not answer is asked again for this long, time asleep not
	// counted. One that has never answered gets less.
	patience, firstPatience  = 10 * time.Minute, 20 * time.Second
	firstPause, longestPause = 20 * time.Millisecond, 5 * time.Second
)

var errWaited = errors.New("the wait is over")

// follower is one reader of a job, over any number of connections.
type follower struct {
	ref model.Ref
	job model.Job
	// start is set until the job is known to have started.
	start *jobStart
	// mayRun means that a request to start it had an unknown outcome.
	mayRun     bool
	background bool
	wait       time.Duration
	interrupt  <-chan struct{}

	output io.Writer
	// next is the offset that output is owed, and received that of the connection.
	next, received int64
	grown          func(size int64)
	copy           *jobs.Copy
	// failure is one of this machine, which no reconnecting mends.
	failure error

	opening jobs.State
	heardAt time.Time
	heard   func()
}

// WriteAt takes the log from a connection.
func (f *follower) WriteAt(p []byte, offset int64) (int, error) {
	// A full disk does not stop a log that has somewhere else to go.
	if _, err := f.copy.WriteAt(p, offset); f.output == nil {
		f.failure = err
	}
	f.received, f.heardAt = offset+int64(len(p)), time.Now()
	if f.output != nil && offset <= f.next && f.next < f.received {
		_, f.failure = f.output.Write(p[f.next-offset:])
		f.next = f.received
	}
	if f.grown != nil {
		f.grown(f.copy.Size())
		if f.received > jobs.MaxCopy {
			f.failure = fmt.Errorf("its log is over the %d GiB that are copied here; `sandbar job %s %s` shows its end", jobs.MaxCopy>>30, f.ref.ID, f.job.ID)
		}
	}
	return len(p), f.failure
}

// replay delivers what the local copy has, which others may be filling too.
func (f *follower) replay() error {
	if f.output == nil {
		f.next = f.copy.Size()
	} else {
		f.next, f.failure = f.copy.CopyTo(f.output, f.next)
	}
	if f.grown != nil {
		f.grown(f.copy.Size())
	}
	return f.failure
}

func (e *Engine) follow(ctx context.Context, f *follower) (model.JobView, error) {
	var err error
	if f.copy, err = jobs.OpenCopy(e.JobLogPath(f.ref, f.job.ID)); err != nil {
		if f.start != nil {
			e.forgetJob(f.start)
		}
		return model.JobView{}, err
	}
	defer f.copy.Close()
	state, err := e.followAttended(ctx, f)
	switch {
	case errors.Is(err, errWaited):
		return e.ReadJob(ctx, f.ref, f.job.ID, ReadOptions{})
	case err != nil && f.start != nil && !f.mayRun:
		e.forgetJob(f.start)
		return model.JobView{}, fmt.Errorf("start the job: %w", err)
	case outOfReach(err) && f.job.ExitCode != nil:
		return e.viewOfCopy(f.ref, f.job.ID, f.copy, tailOfLog, err)
	case errors.Is(err, ErrGone):
		return model.JobView{Job: f.job}, fmt.Errorf("the result of %s is unknown: %w", f.job.ID, err)
	case err != nil:
		return model.JobView{Job: f.job}, fmt.Errorf("follow %s: %w", f.job.ID, err)
	}
	view, err := e.settle(f.ref, state, f.copy, tailOfLog, nil)
	if err == nil && !f.background && f.copy.Size() < state.LogBytes {
		// The copy is at its limit or its disk is full, so the log's end is not in it.
		if whole, err := e.askJob(ctx, f.ref, f.job.ID, tailOfLog, false); err == nil {
			return whole, nil
		}
	}
	return view, err
}

// followAttended adds to followToEnd the wait's timer and the interrupt.
func (e *Engine) followAttended(ctx context.Context, f *follower) (jobs.State, error) {
	following, stop := context.WithCancelCause(ctx)
	var attendant sync.WaitGroup
	defer attendant.Wait()
	defer stop(nil)
	// The wait begins with the first answer, so that it never cuts off a start.
	var waited <-chan time.Time
	answered := make(chan struct{})
	f.heard = sync.OnceFunc(func() { close(answered) })
	attendant.Go(func() {
		for first, interrupt := answered, f.interrupt; following.Err() == nil; {
			select {
			case <-first:
				if first = nil; f.wait > 0 {
					waited = time.After(f.wait)
				}
			case <-waited:
				stop(errWaited)
			case <-interrupt:
				interrupt = nil
				e.step("cancelling %s", f.job.ID)
				if _, err := e.CancelJob(ctx, f.ref, f.job.ID); err != nil {
					stop(err)
				}
			case <-following.Done():
			}
		}
	})
	state, err := e.followToEnd(following, f)
	if err != nil && following.Err() != nil {
		err = context.Cause(following)
	}
	return state, err
}

func (e *Engine) followToEnd(ctx context.Context, f *follower) (jobs.State, error) {
	begun, pause, warned := time.Now(), firstPause, false
	for {
		state, sealed := f.copy.Sealed()
		if err := f.replay(); sealed || err != nil {
			return state, err
		}
		heardBefore := f.heardAt
		state, err := e.connect(ctx, f)
		if f.heardAt != heardBefore && !f.opening.Missing {
			// A silent job is no silent sandbox: the connection held until now.
			f.heardAt, pause, warned = time.Now(), firstPause, false
		}
		switch {
		case f.failure != nil:
			return state, f.failure
		case err == nil:
			if done, err := e.concluded(f, &state); done || err != nil {
				return state, err
			}
		case ctx.Err() != nil || !worthReconnecting(err):
			return state, err
		case f.heardAt.IsZero() && time.Since(begun) > firstPatience, !f.heardAt.IsZero() && time.Since(f.heardAt) > patience:
			return state, fmt.Errorf("%w. The job may be running: look again with `sandbar job %s %s`", err, f.ref.ID, f.job.ID)
		case !warned && pause > 10*firstPause:
			warned = true
			e.notice("%v; still trying to reach %s", err, f.job.ID)
		}
		if err := providers.Sleep(ctx, pause); err != nil {
			return state, err
		}
		pause = min(2*pause, longestPause)
	}
}

// connect follows for as long as one connection lasts.
func (e *Engine) connect(ctx context.Context, f *follower) (state jobs.State, err error) {
	folder := jobs.Folder{ID: f.job.ID}
	var spec *jobs.Spec
	if f.start != nil {
		folder.Box, spec = f.start.at.box, &f.start.spec
		// A pause since the first attempt was ordered after this job.
		folder.Box.Passive = folder.Box.Passive || f.mayRun
	} else if folder, err = e.jobFolder(ctx, f.ref, f.job.ID); err != nil {
		return state, err
	}
	connected, stop := e.untilStopped(ctx, f.ref)
	defer stop()
	opened := func(state jobs.State) {
		if f.start != nil {
			f.start.lock.release(true)
		}
		f.opening, f.start, f.heardAt = state, nil, time.Now()
		f.heard()
	}
	f.received = min(f.next, f.copy.Size())
	if !f.background {
		state, err = folder.Follow(connected, spec, f.received, jobs.Sink{Opened: opened, Log: f})
	} else if state, err = folder.Start(connected, *spec); err == nil {
		opened(state)
	}
	if err != nil && connected.Err() != nil && !outOfReach(err) {
		err = context.Cause(connected)
	}
	f.mayRun = f.mayRun || connected.Err() != nil && !outOfReach(err) || worthReconnecting(err)
	return state, err
}

// concluded reports whether a connection that ended well leaves nothing to ask for.
func (e *Engine) concluded(f *follower, state *jobs.State) (bool, error) {
	switch {
	case f.background:
		return true, nil
	case state.Missing:
		if _, err := e.recordStates(f.ref, *state); err != nil {
			return false, err
		}
		_, job, err := e.recordedJob(f.ref, f.job.ID)
		return job.Status != model.JobRunning, err
	case state.LogBytes < f.received:
		return false, errors.New("its log in the sandbox has been cut shorter than the local copy")
	case f.opening.Status != model.JobRunning && !f.opening.Missing && f.received >= f.opening.LogBytes:
		// What a daemon of the job still writes is not waited for.
		state.LogBytes = f.received
	}
	return state.Status != model.JobRunning && f.received >= state.LogBytes, nil
}

func worthReconnecting(err error) bool {
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		// Something in the sandbox, such as the job's own pkill, ended the follower.
		return exit.Code > 128 || exit.Code < 0
	}
	return errors.Is(err, errStopped) || errors.Is(err, providers.ErrUnavailable) || errors.Is(err, providers.ErrTimeout) ||
		errors.Is(err, providers.ErrBusy) || errors.Is(err, providers.ErrRateLimited)
}

func (e *Engine) jobFolder(ctx context.Context, ref model.Ref, jobID string) (jobs.Folder, error) {
	at, err := e.attach(ctx, ref, looking)
	if err != nil {
		return jobs.Folder{}, err
	}
	folder := jobs.Folder{Box: at.box, ID: jobID}
	e.buryAbandoned(ctx, ref, folder)
	return folder, nil
}
