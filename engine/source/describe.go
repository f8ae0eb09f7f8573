package source

import (
	"context"
	"errors"
	"strings"

	"sandbar/model"
)

// comparison is how a tracked file stands to Git's index. It is cached, since
// asking Git about every file takes as long as the scan itself.
type comparison uint8

const (
	notCompared comparison = iota
	asIndexed
	unlikeIndexed
)

// Remember caches what the scan learnt, for the next one. It is apart from Scan
// so that it can run beside an upload.
func (t *Tree) Remember(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	err := t.compare(ctx)
	if t.unsaved {
		t.cache.saveEntries(t.entries)
		t.cache.pruneChunks(t.entries)
		t.unsaved = false
	}
	return err
}

func (t *Tree) compare(ctx context.Context) error {
	const mostNamed = 32
	var open []*entry
	for _, i := range t.entryOf {
		if e := &t.entries[i]; e.indexed != 0 && e.comparison == notCompared {
			open = append(open, e)
		}
	}
	unlike := map[string]bool{}
	for _, repo := range t.repositories {
		var named []string
		for _, e := range open {
			if name, ok := strings.CutPrefix(e.Path, repo.prefix); ok && len(named) <= mostNamed {
				named = append(named, ":(literal)"+name)
			}
		}
		if len(named) == 0 {
			continue
		} else if len(named) > mostNamed {
			named = nil
		}
		modified, err := repo.paths(ctx, append([]string{"ls-files", "-z", "--modified", "--"}, named...)...)
		if err != nil {
			return err
		}
		for _, path := range modified {
			unlike[path] = true
		}
	}
	for _, e := range open {
		if e.comparison, t.unsaved = asIndexed, true; unlike[e.Path] {
			e.comparison = unlikeIndexed
		}
	}
	return nil
}

// Describe returns the whole manifest of a checkout, with what only Git can tell.
func (t *Tree) Describe(ctx context.Context) (*model.Manifest, error) {
	var head string
	var headErr, err error
	together(
		func() { head, _, headErr = t.repositories[0].git(ctx, "", "rev-parse", "--verify", "--quiet", "HEAD") },
		func() { err = t.Remember(ctx) },
	)
	if err := errors.Join(headErr, err); err != nil {
		return nil, err
	}
	manifest := t.Manifest
	manifest.Head = model.NullString(strings.TrimSpace(head))
	for _, i := range t.entryOf {
		if e := &t.entries[i]; e.comparison == unlikeIndexed {
			manifest.Modified = append(manifest.Modified, e.Path)
		}
	}
	return &manifest, nil
}
