package engine

import (
	"context"
	"errors"
)

// watch runs the command after every sync, cancelling the run before. It watches
// until attended ends; ctx lasts long enough to cancel the last run.
func (r *run) watch(ctx, attended context.Context) error {
	finished := r.Finished
	if finished == nil {
		finished = func(RunResult, error) {}
	}
	cancelRun := func() {}
	first := true
	err := r.WatchSync(attended, r.row.Ref, WatchOptions{
		Progress: r.Progress,
		Synced: func(result SyncResult, err error) {
			if err == nil {
				cancelRun()
				if !first {
					r.tellOf(result)
				}
				first = false
				err = r.setUp(ctx)
			}
			if err != nil {
				finished(RunResult{Sandbox: r.row}, err)
				return
			}
			cancelRun = r.runAside(ctx, finished)
		},
	})
	cancelRun()
	return err
}

// runAside runs the command in the background. Calling cancel ends the job, and
// waits until finished has been told.
func (r *run) runAside(ctx context.Context, finished func(RunResult, error)) (cancel func()) {
	superseded, cancelJob := context.WithCancel(context.WithoutCancel(ctx))
	options := r.ExecOptions
	options.Interrupt = superseded.Done()
	done := make(chan struct{})
	go func() {
		defer close(done)
		if result, err := r.execute(ctx, options); !errors.Is(err, context.Canceled) {
			finished(result, err)
		}
	}()
	return func() {
		if ctx.Err() == nil {
			cancelJob()
		}
		<-done
		cancelJob()
	}
}
