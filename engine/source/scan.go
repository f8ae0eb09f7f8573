// Package source reads a working tree: which files a sync sends, what they hold,
// and when they change. It never writes to the checkout.
package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"sandbar/model"
)

// Options says what to scan.
type Options struct {
	// Root is the top level of a Git checkout, with links resolved.
	Root string
	// Files, when not nil, replaces the checkout and its rules: it maps each path
	// of the tree to a file anywhere on this machine.
	Files map[string]string
	// CacheDir is for this tree alone.
	CacheDir         string
	Exclude, Include []string
	MaxBytes         int64
	Getenv           func(string) string
	// Freeze names files that keep changing. The tree holds on to a copy of each.
	Freeze []string
}

// scanner is one scan. Its slices run in step with the candidates.
type scanner struct {
	options Options
	rules   rules
	listing
	entries []entry
	// reasons say why a path is left out. One that is absent has reasonAbsent.
	reasons []string

	mu     sync.Mutex
	frozen map[string]*os.File
}

const reasonAbsent = "absent"

// Scan reads the tree, hashing only the files that the cache cannot vouch for.
func Scan(ctx context.Context, options Options) (*Tree, error) {
	s := &scanner{options: options, frozen: map[string]*os.File{}}
	began := time.Now()
	var cached []entry
	var err error
	together(func() { cached = cache(options.CacheDir).loadEntries() }, func() { err = s.list(ctx) })
	if err != nil {
		return nil, err
	}
	s.entries, s.reasons = make([]entry, len(s.candidates)), make([]string, len(s.candidates))
	if err := s.inParallel(ctx, len(s.candidates), 256, s.stat); err != nil {
		return nil, err
	}
	if err := s.checkLimits(); err != nil {
		return nil, err
	}
	stale, took := s.reuse(cached), time.Since(began)
	if err := s.inParallel(ctx, len(stale), 1+len(stale)/256, func(in *inspector, i int) error { return s.read(ctx, in, stale[i]) }); err != nil {
		return nil, err
	}
	tree := s.tree(len(stale) > 0)
	tree.took = took
	return tree, nil
}

func (s *scanner) list(ctx context.Context) (err error) {
	if s.options.Files != nil {
		for _, path := range slices.Sorted(maps.Keys(s.options.Files)) {
			if !model.IsTreePath(path) {
				return fmt.Errorf("%q cannot be a path in a sandbox", path)
			}
			s.candidates = append(s.candidates, candidate{path: path, origin: untracked})
		}
		s.rules.include, err = parsePatterns("include", []string{"*"})
		return err
	}
	if s.rules, err = parseRules(s.options); err == nil {
		s.listing, err = list(ctx, openRepository(s.options.Root, s.options.Getenv), s.rules)
	}
	return err
}

// inParallel hands out the indexes below count, in runs of neighbours.
func (s *scanner) inParallel(ctx context.Context, count, run int, work func(*inspector, int) error) error {
	const mostWorkers = 8
	group, groupCtx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(runtime.GOMAXPROCS(0), mostWorkers, (count+run-1)/run) {
		group.Go(func() error {
			in := &inspector{root: s.options.Root, elsewhere: s.options.Files, cache: cache(s.options.CacheDir)}
			defer in.close()
			for groupCtx.Err() == nil {
				end := int(next.Add(int64(run)))
				if end-run >= count {
					return nil
				}
				for i := end - run; i < min(end, count); i++ {
					if err := work(in, i); err != nil {
						return err
					}
				}
			}
			return context.Cause(groupCtx)
		})
	}
	return group.Wait()
}

func (s *scanner) stat(in *inspector, i int) (err error) {
	c, e := s.candidates[i], &s.entries[i]
	if s.reasons[i] = s.rules.refuse(c); s.reasons[i] == reasonUnsupported {
		return nil
	}
	e.Path, e.indexed = c.path, c.indexed
	e.stamp, err = in.stat(c.path)
	e.Kind = model.KindOf(e.stamp.mode)
	switch {
	case c.origin == nestedRepository || c.origin == emptySubmodule && e.Kind == "":
	case isAbsent(err) || e.stamp.mode.IsDir():
		s.reasons[i] = reasonAbsent
	case s.reasons[i] != "":
	case err != nil:
		return unreadable(c.path, err)
	case e.Kind == "":
		s.reasons[i] = reasonIrregular
	}
	return nil
}

// reuse takes over the cached hashes that still stand, and returns the indexes
// of the files that must be read.
func (s *scanner) reuse(cached []entry) (stale []int) {
	for i := range s.entries {
		if s.reasons[i] != "" {
			continue
		}
		e := &s.entries[i]
		for len(cached) > 0 && cached[0].Path < e.Path {
			cached = cached[1:]
		}
		if len(cached) > 0 && cached[0].Path == e.Path && cached[0].stamp == e.stamp && cached[0].SHA256 != "" &&
			cached[0].traits&unsettled == 0 && !slices.Contains(s.options.Freeze, e.Path) {
			e.Size, e.SHA256, e.traits = cached[0].Size, cached[0].SHA256, cached[0].traits
			if cached[0].indexed == e.indexed {
				e.comparison = cached[0].comparison
			}
		} else {
			stale = append(stale, i)
		}
	}
	return stale
}

func (s *scanner) read(ctx context.Context, in *inspector, i int) (err error) {
	e := &s.entries[i]
	if e.Kind == model.Symlink || !slices.Contains(s.options.Freeze, e.Path) {
		err = in.inspect(ctx, e)
	} else if frozen, freezeErr := in.freeze(ctx, e); freezeErr != nil {
		err = freezeErr
	} else {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.frozen[e.Path] = frozen
	}
	switch {
	case isAbsent(err):
		s.reasons[i], e.SHA256 = reasonAbsent, ""
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return unreadable(e.Path, err)
	}
	return nil
}

func unreadable(path string, err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("read %s: %w; make it readable, or add it to the exclude setting", model.Printable(path), err)
	}
	return fmt.Errorf("read %s: %w", model.Printable(path), err)
}
