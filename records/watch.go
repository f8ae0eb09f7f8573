package records

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

// pollInterval applies only while the system refuses to watch the folder.
const pollInterval = time.Second

// Watch signals whenever a record may have changed, until ctx ends.
func (s *Store) Watch(ctx context.Context) <-chan struct{} {
	return WatchFolder(ctx, s.dir)
}

// WatchFolder signals whenever a JSON file in dir may have changed, until ctx
// ends, and then closes the channel. A signal only prompts a re-read: signals
// merge, and one is sent as soon as watching has begun. The folder need not
// exist, and may be deleted and made again.
func WatchFolder(ctx context.Context, dir string) <-chan struct{} {
	changed := make(chan struct{}, 1)
	go func() {
		defer close(changed)
		signal := func() {
			select {
			case changed <- struct{}{}:
			default:
			}
		}
		for ctx.Err() == nil {
			if err := watchUntilMoved(ctx, dir, signal); err != nil {
				signal()
				select {
				case <-ctx.Done():
				case <-time.After(pollInterval):
				}
			}
		}
	}()
	return changed
}

// watchUntilMoved watches dir, or its nearest ancestor that exists, until the
// watch has to be placed anew.
func watchUntilMoved(ctx context.Context, dir string, signal func()) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	watched := nearestFolder(dir)
	if err := watcher.Add(watched); err != nil && nearestFolder(dir) == watched {
		return err
	}
	if nearestFolder(dir) != watched {
		return nil
	}
	signal()
	// Moving an ancestor away raises no event on the folder itself.
	recheck := time.NewTicker(5 * time.Second)
	defer recheck.Stop()
	identity, _ := os.Stat(watched)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-watcher.Errors: //nolint:errcheck // Whatever the error, events were lost, perhaps the folder's removal too.
			return nil
		case <-recheck.C:
			if now, err := os.Stat(nearestFolder(dir)); err != nil || !os.SameFile(now, identity) {
				return nil
			}
		case event := <-watcher.Events:
			switch {
			case event.Name == watched || watched != dir && nearestFolder(dir) != watched:
				return nil
			case watched == dir && strings.HasSuffix(event.Name, recordSuffix):
				signal()
			}
		}
	}
}

func nearestFolder(dir string) string {
	for {
		if info, err := os.Stat(dir); err == nil && info.IsDir() || dir == filepath.Dir(dir) {
			return dir
		}
		dir = filepath.Dir(dir)
	}
}
