package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"sandbar/engine/jobs"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

var tailOfLog = jobs.Range{Offset: -1, Limit: 8192}

// JobLogPath is the local copy of a job's raw log. It only ever grows, may not
// exist yet, and outlives the sandbox.
func (e *Engine) JobLogPath(ref model.Ref, jobID string) string {
	return filepath.Join(e.paths.SandboxCache(ref), "logs", records.Sanitize(jobID)+".log")
}

// ReadOptions says which part of a log to read.
type ReadOptions struct {
	// Offset is where to begin; nil takes the end of the log.
	Offset *int64
	// Limit defaults to 8192 bytes.
	Limit int
	// Wait waits that long at most for the job to end.
	Wait time.Duration
}

func (o ReadOptions) part() (jobs.Range, error) {
	part := jobs.Range{Offset: tailOfLog.Offset, Limit: cmp.Or(o.Limit, tailOfLog.Limit)}
	if part.Limit < 0 || part.Limit > jobs.MaxRead {
		return part, fmt.Errorf("a limit must be between 1 and %d bytes, not %d; follow the job for its whole log", jobs.MaxRead, o.Limit)
	}
	if o.Offset != nil {
		if part.Offset = *o.Offset; part.Offset < 0 {
			return part, fmt.Errorf("an offset cannot be negative, as %d is", part.Offset)
		}
	}
	return part, nil
}

// ReadJob returns how a job stands, and a part of its log. For a sandbox that is
// paused or gone it answers from the record and the local copy.
func (e *Engine) ReadJob(ctx context.Context, ref model.Ref, jobID string, options ReadOptions) (model.JobView, error) {
	part, err := options.part()
	if err != nil {
		return model.JobView{}, err
	}
	_, job, err := e.recordedJob(ref, jobID)
	if err != nil {
		return model.JobView{}, err
	}
	if options.Wait > 0 && job.Status == model.JobRunning {
		waiting, stop := context.WithTimeout(ctx, options.Wait)
		defer stop()
		// Whatever went wrong goes wrong again in the read, or no longer matters.
		_, _ = e.follow(waiting, &follower{ref: ref, job: job})
	}
	return e.askJob(ctx, ref, job.ID, part, false)
}

// CancelJob ends a job's whole process group, and returns once it has ended.
func (e *Engine) CancelJob(ctx context.Context, ref model.Ref, jobID string) (model.JobView, error) {
	_, job, err := e.recordedJob(ref, jobID)
	if err != nil {
		return model.JobView{}, err
	}
	view, err := e.askJob(ctx, ref, job.ID, tailOfLog, true)
	if err == nil && (view.State.Status == model.JobRunning || view.State.ProcessAlive) {
		err = errors.New("its processes outlived even SIGKILL; try again, or destroy the sandbox")
	}
	if err != nil {
		return view, fmt.Errorf("cancel %s: %w", job.ID, err)
	}
	return view, nil
}

func (e *Engine) askJob(ctx context.Context, ref model.Ref, jobID string, part jobs.Range, cancel bool) (model.JobView, error) {
	local, err := jobs.OpenCopy(e.JobLogPath(ref, jobID))
	if err != nil {
		return model.JobView{}, err
	}
	defer local.Close()
	if state, ok := local.Sealed(); ok {
		return e.settle(ref, state, local, part, nil)
	}
	ask := jobs.Folder.Read
	if cancel {
		ask = jobs.Folder.Cancel
	}
	var state jobs.State
	var piece *jobs.Piece
	folder, err := e.jobFolder(ctx, ref, jobID)
	if err == nil {
		const attempts = 3
		for attempt := 1; ; attempt++ {
			piece = &jobs.Piece{Copy: local}
			state, err = ask(folder, ctx, part, local.Size(), jobs.Sink{Opened: piece.Open, Log: piece})
			if attempt == attempts || !worthReconnecting(err) || providers.Sleep(ctx, time.Duration(attempt)*5*firstPause) != nil {
				break
			}
		}
	}
	switch {
	case outOfReach(err) && (!cancel || !errors.Is(err, ErrPaused)):
		return e.viewOfCopy(ref, jobID, local, part, err)
	case err != nil:
		return model.JobView{}, err
	}
	return e.settle(ref, state, local, part, piece)
}

// settle records how a job stands, and returns its view. Without a piece, the part
// of the log comes from the local copy.
func (e *Engine) settle(ref model.Ref, state jobs.State, local *jobs.Copy, part jobs.Range, piece *jobs.Piece) (model.JobView, error) {
	row, err := e.recordStates(ref, state)
	if err != nil {
		return model.JobView{}, err
	}
	if state.Missing {
		return e.viewOfCopy(ref, state.ID, local, part, errors.New("the job's folder is not in the sandbox"))
	}
	local.Seal(state)
	if piece == nil {
		piece = &jobs.Piece{Copy: local, LogBytes: min(local.Size(), state.LogBytes)}
	}
	return e.view(row, state, piece, part)
}

// viewOfCopy is a job as this machine remembers it, since its sandbox cannot say.
func (e *Engine) viewOfCopy(ref model.Ref, jobID string, local *jobs.Copy, part jobs.Range, why error) (model.JobView, error) {
	row, job, err := e.recordedJob(ref, jobID)
	if err != nil {
		return model.JobView{}, err
	}
	state := jobs.State{JobState: job.State()}
	state.LogBytes = local.Size()
	if state.Status == model.JobRunning && outOfReach(why) && !errors.Is(why, ErrPaused) {
		// Gitterm leaves jobs running in the records of sandboxes that are gone.
		state.Status = model.JobLost
	}
	view, err := e.view(row, state, &jobs.Piece{Copy: local, LogBytes: state.LogBytes}, part)
	view.Hints = append(view.Hints, fmt.Sprintf("this is the local copy of the log, which may lack its end (%v)", why))
	return view, err
}

func (e *Engine) view(row model.Row, state jobs.State, piece *jobs.Piece, part jobs.Range) (model.JobView, error) {
	job, err := FindJob(row, state.ID)
	if err != nil {
		return model.JobView{}, err
	}
	log, err := piece.Text(part, state)
	log.Text = e.jobs.redact(log.Text)
	job.Status = state.Status
	return model.JobView{Job: job, State: state.JobState, Log: log, Hints: jobs.Explain(job, state, log.Text, e.Capabilities(row.Ref))}, err
}

const (
	// keepLimit is how long saving logs may put off a destroy.
	keepLimit = 3 * time.Second
	mostKept  = 8
)

// keepLogs copies what nobody has read of a sandbox's latest jobs, and records how
// they ended, before both are lost with it. It gives up quietly.
func (e *Engine) keepLogs(ctx context.Context, row model.Row) {
	if row.State != model.Running || row.Gone(time.Now()) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, keepLimit)
	defer cancel()
	var readers sync.WaitGroup
	defer readers.Wait()
	for _, job := range row.Jobs[max(0, len(row.Jobs)-mostKept):] {
		readers.Go(func() {
			for jobs.ValidID(job.ID) {
				rest := jobs.Range{Limit: jobs.MaxRead}
				if copied, err := os.Stat(e.JobLogPath(row.Ref, job.ID)); err == nil {
					rest.Offset = copied.Size()
				}
				view, err := e.askJob(ctx, row.Ref, job.ID, rest, false)
				if err != nil || len(view.Log.Raw) < rest.Limit/2 || ctx.Err() != nil {
					return
				}
			}
		})
	}
}
