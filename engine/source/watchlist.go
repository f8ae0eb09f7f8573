package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fsnotify/fsnotify"

	"sandbar/model"
)

// place watches every folder that could hold a file to send. It reports whether
// any was new, since changes there may have been missed.
func (w *Watcher) place(ctx context.Context, tree *Tree, filter Filter) (anyNew bool, err error) {
	if w.gitDir == "" {
		output, _, err := filter.top.git(ctx, "", "rev-parse", "--absolute-git-dir")
		if err != nil {
			return false, err
		}
		w.gitDir = strings.TrimSuffix(output, "\n")
	}
	if w.events == nil {
		if w.events, err = fsnotify.NewBufferedWatcher(1024); err != nil {
			return false, err
		}
	}
	folders, err := tree.foldersToWatch(ctx, filter)
	if err != nil {
		return false, err
	}
	watched := map[string]fs.FileInfo{}
	for _, folder := range append(folders, w.gitDir) {
		if info, err := os.Lstat(folder); err == nil {
			watched[folder] = info
		}
	}
	for folder, info := range w.previous {
		if !os.SameFile(info, watched[folder]) {
			_ = w.events.Remove(folder)
		}
	}
	// A new folder can get the number of a removed one, but not its watch.
	live := map[string]bool{}
	for _, folder := range w.events.WatchList() {
		live[folder] = true
	}
	for folder := range watched {
		if err := w.add(w.events, folder); err == nil {
			anyNew = anyNew || !live[folder]
		} else if !isAbsent(err) && !errors.Is(err, fs.ErrPermission) {
			return false, err
		}
	}
	w.watched, w.previous, w.muted = watched, watched, map[string]bool{}
	if anyNew {
		// Folders made in the new ones just now have had no event.
		w.watched = nil
	}
	return anyNew, nil
}

// foldersToWatch goes down a level at a time, so that it never enters an ignored folder.
func (t *Tree) foldersToWatch(ctx context.Context, filter Filter) ([]string, error) {
	var all []string
	for level := []string{""}; len(level) > 0; {
		var next, unknown []string
		for _, folder := range level {
			all = append(all, filepath.Join(t.Root, folder))
			entries, _ := os.ReadDir(filepath.Join(t.Root, folder))
			for _, entry := range entries {
				switch child := folder + entry.Name() + "/"; {
				case !entry.IsDir() || t.leftOut(folder+entry.Name()):
				case model.HasBelow(t.Files, folder+entry.Name()):
					next = append(next, child)
				default:
					unknown = append(unknown, child)
				}
			}
		}
		kept, err := filter.Keep(ctx, unknown)
		if err != nil {
			return nil, err
		}
		level = slices.Concat(next, kept)
	}
	return all, nil
}

func (t *Tree) leftOut(path string) bool {
	_, found := slices.BinarySearchFunc(t.Excluded, path, func(e model.Exclusion, path string) int { return strings.Compare(e.Path, path) })
	return found
}
