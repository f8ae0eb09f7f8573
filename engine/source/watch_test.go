package source

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

// follow waits and scans until the tree satisfies done.
func (c *checkout) follow(w *Watcher, tree *Tree, done func(*Tree) bool) *Tree {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), time.Minute)
	defer cancel()
	for !done(tree) {
		if w.Wait(ctx, tree); ctx.Err() != nil {
			c.Fatal("the watcher missed a change")
		}
		tree = c.scan()
	}
	return tree
}

// settle follows until the watcher has nothing more to say.
func (c *checkout) settle(w *Watcher, tree *Tree) (_ *Tree, wakes int) {
	for ; ; wakes++ {
		if w.watched == nil {
			if unwatched, err := w.place(c.Context(), tree, Filter{tree.rules, tree.repositories[0]}); unwatched || err != nil {
				c.equal("error", err, nil)
				continue
			}
		}
		w.mute(c.Context(), tree, Filter{tree.rules, tree.repositories[0]})
		ctx, cancel := context.WithTimeout(c.Context(), 300*time.Millisecond)
		w.Wait(ctx, tree)
		quiet := ctx.Err() != nil
		if cancel(); quiet && w.watched != nil {
			return c.scan(), wakes
		}
		tree = c.scan()
	}
}

func TestTheWatcherSeesEveryKindOfSaveAndNoIgnoredTree(t *testing.T) {
	c := newCheckout(t, `put src/a node_modules/x/y/z logs/old.log; mkdir empty; printf 'node_modules\n*.log\n' >.gitignore`)
	w := NewWatcher(func(cause error) { t.Error(cause) })
	defer w.Close()
	tree, _ := c.settle(w, c.scan())
	var watched []string
	for _, folder := range slices.Sorted(slices.Values(w.events.WatchList())) {
		watched = append(watched, strings.TrimPrefix(folder, filepath.Dir(c.Root)))
	}
	c.equal("watches", watched, []string{"/shop", "/shop/.git", "/shop/empty", "/shop/logs", "/shop/src"})

	for _, step := range []struct{ script, file string }{
		{"put src/tmp; mv src/tmp src/renamed", "src/renamed"},
		{"put empty/f", "empty/f"},
		{"put new/deep/er/f", "new/deep/er/f"},
		{"put new/deep/er/g", "new/deep/er/g"},
		{"mv new moved", "moved/deep/er/g"},
		{"put moved/deep/er/h", "moved/deep/er/h"},
		{"rm -r src; put src/again", "src/again"},
		{"put src/more", "src/more"},
		{"git add -f logs/old.log", "logs/old.log"},
		{"echo '*.log' >.gitignore", "node_modules/x/y/z"},
		{"put node_modules/x/y/w", "node_modules/x/y/w"},
	} {
		c.sh(step.script)
		tree, _ = c.settle(w, c.follow(w, tree, func(tree *Tree) bool { return tree.Has(step.file) }))
	}

	c.sh("put noisy.log")
	for !w.muted["noisy.log"] {
		tree, _ = c.settle(w, tree)
	}
	c.sh("put noisy.log .git/FETCH_HEAD")
	_, wakes := c.settle(w, tree)
	c.equal("wakes for an ignored file", wakes, 0)
}

func TestRunningOutOfWatchesFallsBackToPolling(t *testing.T) {
	c := newCheckout(t, "put a")
	var causes []error
	w := NewWatcher(func(cause error) { causes = append(causes, cause) })
	defer w.Close()
	w.add = func(*fsnotify.Watcher, string) error { return syscall.ENOSPC }
	tree := c.scan()
	c.sh("put b")
	c.follow(w, tree, func(tree *Tree) bool { return tree.Has("b") })
	c.equal("told once", len(causes) == 1 && errors.Is(causes[0], syscall.ENOSPC), true)
}
