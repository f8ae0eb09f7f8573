package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"sandbar/engine/approval"
	"sandbar/engine/source"
	"sandbar/model"
	"sandbar/records"
)

// WatchOptions adjusts WatchSync.
type WatchOptions struct {
	SyncOptions
	// Synced is told of the first sync, of each later one that changed anything,
	// and of each failure that watching survives. The next sync waits for it.
	Synced func(SyncResult, error)
}

// A failed sync is repeated after a wait that doubles, or at the next change.
const firstRetry, slowestRetry = time.Second, time.Minute

// WatchSync syncs now and after every change. It returns nil when ctx ends, and
// an error when the first sync fails or the sandbox is gone or paused.
func (e *Engine) WatchSync(ctx context.Context, ref model.Ref, options WatchOptions) error {
	w := &watch{Engine: e, ref: ref, options: options, consent: uploadConsent{standing: true}}
	w.watcher = source.NewWatcher(func(cause error) {
		e.notice("cannot watch the checkout (%v), so it is polled instead; on Linux, raising fs.inotify.max_user_watches helps", cause)
	})
	defer w.watcher.Close()
	err := w.run(ctx)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

type watch struct {
	*Engine
	ref     model.Ref
	options WatchOptions
	consent uploadConsent
	watcher *source.Watcher
	// tree is the latest scan, and last the latest sync.
	tree *source.Tree
	last SyncResult
	// declined is the digest of a tree that a question was answered no for.
	declined string
}

func (w *watch) run(ctx context.Context) (err error) {
	scan := w.options.Scan
	if scan == nil {
		if scan, err = w.ScanCheckout(ctx); err != nil {
			return err
		}
	}
	if err := w.publish(ctx, scan, acting); err != nil {
		return err
	}
	var retry time.Duration
	for failure := ""; ; {
		w.await(ctx, retry)
		switch err := w.round(ctx); {
		case ctx.Err() != nil || errors.Is(err, ErrGone) || errors.Is(err, ErrPaused) || errors.Is(err, records.ErrNoRecord):
			return err
		case err == nil:
			failure, retry = "", 0
		default:
			if retry = min(max(firstRetry, 2*retry), slowestRetry); err.Error() != failure {
				failure = err.Error()
				w.options.Synced(SyncResult{}, err)
			}
		}
	}
}

func (w *watch) await(ctx context.Context, limit time.Duration) {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	w.watcher.Wait(ctx, w.tree)
}

func (w *watch) round(ctx context.Context) error {
	scan, err := w.ScanCheckout(ctx)
	for w.watcher.GitBusy() && ctx.Err() == nil {
		w.watcher.AwaitGit(ctx)
		scan, err = w.ScanCheckout(ctx)
	}
	if err != nil {
		return err
	}
	w.tree = scan.tree
	if digest := scan.tree.Digest; digest == w.last.Manifest.Digest || digest == w.declined {
		return nil
	}
	// A save must not wake a sandbox that was paused on purpose.
	err = w.publish(ctx, scan, looking)
	if errors.Is(err, approval.ErrDenied) || errors.Is(err, approval.ErrNeeded) {
		w.declined = scan.tree.Digest
	}
	return err
}

func (w *watch) publish(ctx context.Context, scan *Scan, why purpose) error {
	options := w.options.SyncOptions
	options.Scan, w.tree = scan, scan.tree
	result, err := w.sync(ctx, w.ref, options, why, &w.consent)
	if err != nil {
		return err
	}
	result.News = !slices.Equal(result.HeldBack, w.last.HeldBack) || !slices.Equal(result.Warnings, w.last.Warnings)
	w.last, w.declined = result, ""
	w.options.Synced(result, nil)
	return nil
}
