package engine

import (
	"context"
	"os"
	"path/filepath"

	"sandbar/engine/jobs"
	"sandbar/model"
	"sandbar/records"
)

// A job is recorded before it is started. In between its client holds a lock on a
// mark, so a mark that is there and unlocked tells of a client that ended too soon.
func (e *Engine) launchMark(ref model.Ref, jobID string) string {
	return filepath.Join(e.paths.SandboxState(ref), "launching-"+jobID)
}

// launchLock is a launch mark that this process holds. The zero value holds none.
type launchLock struct {
	mark   string
	unlock func()
}

func (e *Engine) lockLaunch(ref model.Ref, jobID string) (launchLock, error) {
	mark := e.launchMark(ref, jobID)
	unlock, err := records.TryLock(mark)
	return launchLock{mark, unlock}, err
}

// release leaves the mark only if nobody knows whether the job has started.
func (l *launchLock) release(settled bool) {
	if l.unlock == nil {
		return
	}
	if settled {
		_ = os.Remove(l.mark) // One that stays costs a reader one request.
	}
	l.unlock()
	l.unlock = nil
}

// buryAbandoned ends a job whose client died before starting it.
func (e *Engine) buryAbandoned(ctx context.Context, ref model.Ref, folder jobs.Folder) {
	if _, err := os.Stat(e.launchMark(ref, folder.ID)); err != nil {
		return
	}
	if lock, _ := e.lockLaunch(ref, folder.ID); lock.unlock != nil {
		// After a failure the next reader tries again.
		lock.release(folder.Bury(ctx) == nil)
	}
}
