package engine

import (
	"context"
	"sync"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

const (
	// recheckLimit bounds a wait for a deadline, since timers stand still while a laptop sleeps.
	recheckLimit = time.Minute
	// rereadGap lets a burst of changes to the records cost one reading.
	rereadGap = time.Second
	retryGap  = 30 * time.Second
)

// KeepDeadlines takes the final snapshot of every project's sandboxes as each falls
// due, from after the delay until stop is called. Before one is due it calls no
// provider. stop waits for a snapshot under way, so as not to leave it unrecorded.
func (e *Engine) KeepDeadlines(delay time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(e.open)
	// The user's own settings gave the order, whichever face this process is.
	keeper := &deadlineKeeper{
		Engine: e.As(Caller{Report: func(notice Notice) {
			if !notice.Step {
				e.report(notice)
			}
		}}),
		tried: map[model.Ref]bool{},
	}
	keeper.working.Go(func() {
		if providers.Sleep(ctx, delay) == nil {
			keeper.watch(ctx)
		}
	})
	return func() {
		cancel()
		defer time.AfterFunc(time.Second, func() { e.notice("waiting for a final snapshot to be finished") }).Stop()
		keeper.working.Wait()
	}
}

type deadlineKeeper struct {
	*Engine
	working sync.WaitGroup

	mu sync.Mutex
	// tried holds the sandboxes that a goroutine is seeing to.
	tried map[model.Ref]bool
}

func (k *deadlineKeeper) watch(ctx context.Context) {
	changes := k.Changes(ctx)
	var next <-chan time.Time
	for {
		select {
		case <-changes:
		case <-next:
		}
		if ctx.Err() != nil {
			return
		}
		next = k.startDue(ctx)
		_ = providers.Sleep(ctx, rereadGap)
	}
}

// startDue returns when to look again, or nil if only a change can make anything due.
func (k *deadlineKeeper) startDue(ctx context.Context) <-chan time.Time {
	listing, err := k.List(Scope{AllProjects: true})
	now, wait, waiting := time.Now(), recheckLimit, err != nil
	for _, row := range listing.Rows {
		if !row.AwaitsFinalSnapshot(now) {
			continue
		}
		if waiting = true; !row.FinalSnapshotDue(now) {
			wait = min(wait, row.WorkEnds().Sub(now))
		} else if k.mark(row.Ref, true) {
			k.working.Go(func() {
				defer k.mark(row.Ref, false)
				k.seeTo(ctx, row)
			})
		}
	}
	if !waiting {
		return nil
	}
	return time.After(wait)
}

func (k *deadlineKeeper) mark(ref model.Ref, tried bool) (changed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	changed, k.tried[ref] = k.tried[ref] != tried, tried
	return changed
}

// seeTo tries again while the sandbox cannot be reached, or another process, which
// may die, is preserving it.
func (k *deadlineKeeper) seeTo(ctx context.Context, row model.Row) {
	for told := false; ctx.Err() == nil; {
		settled, err := k.takeFinalSnapshot(ctx, row.Ref)
		if settled || ctx.Err() != nil {
			return
		}
		pause := rereadGap
		if err != nil {
			if pause = retryGap; !told {
				k.notice("the final snapshot of %s is due, and will be tried again: %v", row.Name, err)
			}
			told = true
		}
		_ = providers.Sleep(ctx, pause)
	}
}
