package source

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"sandbar/model"
	"sandbar/providers"
)

const (
	// A save is a few events, and ends quickly. More than that is a tool at work.
	quietAfterSave, quietAfterBurst = 15 * time.Millisecond, 150 * time.Millisecond
	burstEvents                     = 12
	longestBurst                    = 2 * time.Second
	// gitLockPatience passes over a lock that an editor or a crash keeps.
	gitLockPatience = 10 * time.Second
	pollInterval    = time.Second
	mostMuted       = 10_000
)

// Watcher tells when a checkout is worth scanning again. An event only prompts a
// scan; the scan is the truth. It is for one goroutine.
type Watcher struct {
	fallingBack func(cause error)

	events *fsnotify.Watcher
	// add is a field so that a test can run out of watches.
	add     func(*fsnotify.Watcher, string) error
	polling bool
	gitDir  string
	// watched has the identity of each watched folder, and is nil when the
	// folders or the ignore rules may have changed since.
	watched, previous map[string]fs.FileInfo
	// muted are ignored files, and doubtful the paths that may be.
	muted    map[string]bool
	doubtful []string
}

// NewWatcher returns a watcher, to be closed. When the system refuses to watch
// it polls, and tells fallingBack why.
func NewWatcher(fallingBack func(cause error)) *Watcher {
	return &Watcher{fallingBack: fallingBack, add: (*fsnotify.Watcher).Add}
}

// Close releases the watches.
func (w *Watcher) Close() {
	if w.events != nil {
		_ = w.events.Close()
		w.events = nil
	}
}

// Wait returns when the checkout may differ from the tree, which is its latest
// scan, or when ctx ends.
func (w *Watcher) Wait(ctx context.Context, tree *Tree) {
	filter := Filter{rules: tree.rules, top: tree.repositories[0]}
	unwatched := false
	if !w.polling && w.watched == nil {
		var err error
		if unwatched, err = w.place(ctx, tree, filter); err != nil && ctx.Err() == nil {
			w.Close()
			w.polling = true
			w.fallingBack(err)
		}
	}
	switch {
	case w.polling:
		_ = providers.Sleep(ctx, max(pollInterval, 20*tree.took))
	case !unwatched && ctx.Err() == nil:
		w.mute(ctx, tree, filter)
		w.gather(ctx, tree)
	}
	w.AwaitGit(ctx)
}

// AwaitGit returns when GitBusy is false, or when ctx ends.
func (w *Watcher) AwaitGit(ctx context.Context) {
	for w.GitBusy() && ctx.Err() == nil {
		_ = providers.Sleep(ctx, quietAfterSave)
	}
}

// GitBusy reports that Git is changing the checkout, so that a scan made now may
// be half of one branch and half of another.
func (w *Watcher) GitBusy() bool {
	info, err := os.Stat(filepath.Join(w.gitDir, "index.lock"))
	return w.gitDir != "" && err == nil && time.Since(info.ModTime()).Abs() < gitLockPatience
}

// gather waits for an event that matters, and then for quiet.
func (w *Watcher) gather(ctx context.Context, tree *Tree) {
	var quiet, limit <-chan time.Time
	for count := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-quiet:
			return
		case <-limit:
			return
		case <-w.events.Errors: //nolint:errcheck // Whatever the error, events may have been lost.
			w.watched = nil
		case event := <-w.events.Events:
			if !w.matters(event, tree) {
				continue
			}
		}
		if count++; count == 1 {
			limit = time.After(longestBurst)
		}
		if quiet = time.After(quietAfterSave); count > burstEvents {
			quiet = time.After(quietAfterBurst)
		}
	}
}

func (w *Watcher) matters(event fsnotify.Event, tree *Tree) bool {
	if filepath.Dir(event.Name) == w.gitDir {
		// The index decides which ignored files are sent, and what is in conflict.
		if filepath.Base(event.Name) != "index" {
			return false
		}
		w.watched = nil
		return true
	}
	name := strings.TrimPrefix(event.Name, tree.Root+"/")
	if !model.IsTreePath(name) {
		return event.Name == tree.Root
	}
	if path.Base(name) == ".gitignore" || event.Has(fsnotify.Create) && isFolder(event.Name) {
		w.watched = nil
		return true
	}
	if !tree.Has(name) && !w.muted[name] && len(w.doubtful) < mostMuted {
		w.doubtful = append(w.doubtful, name)
	}
	return tree.Has(name) || !w.muted[name]
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// mute stops an ignored file, such as a log, from prompting a scan more than once.
func (w *Watcher) mute(ctx context.Context, tree *Tree, filter Filter) {
	slices.Sort(w.doubtful)
	doubtful := slices.DeleteFunc(slices.Compact(w.doubtful), func(name string) bool {
		_, deleted := slices.BinarySearch(tree.Deleted, name)
		return deleted || tree.Has(name) || tree.leftOut(name) || w.watched[filepath.Join(tree.Root, name)] != nil
	})
	w.doubtful = nil
	kept, err := filter.Keep(ctx, doubtful)
	if err != nil || len(w.muted) > mostMuted {
		return
	}
	for _, name := range doubtful {
		_, wanted := slices.BinarySearch(kept, name)
		w.muted[name] = !wanted
	}
}
