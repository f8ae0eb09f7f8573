package source

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"sandbar/model"
)

// origin is how a path came to be listed.
type origin uint8

const (
	tracked origin = iota
	// sparse is tracked, and allowed to be absent.
	sparse
	emptySubmodule
	untracked
	nestedRepository
)

type candidate struct {
	path   string
	origin origin
	// indexed is a hash of what Git's index says of the path.
	indexed uint64
}

// listing is every path that Git or the include setting offers for a sync.
type listing struct {
	candidates   []candidate
	repositories []repository
}

func list(ctx context.Context, repo repository, rules rules) (listing, error) {
	var l listing
	if err := l.add(ctx, repo, rules); err != nil {
		return listing{}, err
	}
	slices.SortStableFunc(l.candidates, func(a, b candidate) int { return strings.Compare(a.path, b.path) })
	l.candidates = slices.CompactFunc(l.candidates, func(a, b candidate) bool { return a.path == b.path })
	return l, nil
}

func (l *listing) add(ctx context.Context, repo repository, rules rules) error {
	var others, included []string
	var submodules []repository
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		others, err = repo.untracked(groupCtx, rules)
		return err
	})
	group.Go(func() (err error) {
		included, err = repo.included(groupCtx, rules)
		return err
	})
	group.Go(func() (err error) {
		submodules, err = l.addIndex(groupCtx, repo)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	for _, path := range slices.Concat(others, included) {
		if folder, isRepository := strings.CutSuffix(path, "/"); isRepository {
			l.candidates = append(l.candidates, candidate{path: folder, origin: nestedRepository})
		} else {
			l.candidates = append(l.candidates, candidate{path: path, origin: untracked})
		}
	}
	l.repositories = append(l.repositories, repo)
	for _, submodule := range submodules {
		if rules.exclude.coversFolder(strings.TrimSuffix(submodule.prefix, "/")) {
			l.candidates = append(l.candidates, candidate{path: strings.TrimSuffix(submodule.prefix, "/"), origin: emptySubmodule})
		} else if err := l.add(ctx, submodule, rules); err != nil {
			return err
		}
	}
	return nil
}

// addIndex reads entries of the form "TAG MODE OBJECT STAGE\tPATH".
func (l *listing) addIndex(ctx context.Context, repo repository) (submodules []repository, err error) {
	output, _, err := repo.git(ctx, "", "ls-files", "-z", "-t", "--stage")
	if err != nil {
		return nil, err
	}
	l.candidates = slices.Grow(l.candidates, strings.Count(output, "\x00"))
	for entry := range strings.SplitSeq(output, "\x00") {
		facts, name, ok := strings.Cut(entry, "\t")
		if !ok {
			continue
		}
		found := candidate{path: repo.prefix + name, indexed: xxhash.Sum64String(facts)}
		switch {
		case !strings.HasSuffix(facts, " 0"):
			return nil, fmt.Errorf("%s has a merge conflict: resolve it and `git add` the file, or abort the merge", model.Printable(found.path))
		case strings.HasPrefix(facts[1:], " 160000"):
			if submodule, checkedOut := repo.submodule(name); checkedOut {
				submodules = append(submodules, submodule)
				continue
			}
			found.origin = emptySubmodule
		case facts[0] == 'S':
			found.origin = sparse
		}
		l.candidates = append(l.candidates, found)
	}
	return submodules, nil
}

// untracked fails where Git only warns. Without its ignore rules private files
// would be sent, and the files of an unreadable folder would count as deleted.
func (r repository) untracked(ctx context.Context, rules rules) ([]string, error) {
	output, warnings, err := r.git(ctx, "", "ls-files", "-z", "--others", "--exclude-standard")
	for warning := range strings.Lines(warnings) {
		warning = strings.TrimSpace(strings.TrimPrefix(warning, "warning: "))
		if rest, ok := strings.CutPrefix(warning, "could not open directory '"); ok {
			if folder, _, _ := strings.Cut(rest, "/': "); !rules.exclude.coversFolder(r.prefix + folder) {
				return nil, fmt.Errorf("git %s: make it readable, ignore it, or add it to the exclude setting", model.Printable(warning))
			}
		} else if strings.HasPrefix(warning, "unable to access '") && !r.concernsExcludedFolder(warning, rules) {
			return nil, fmt.Errorf("the ignore rules cannot be read, so nothing is sent: git is %s", model.Printable(warning))
		}
	}
	return r.split(output), err
}

func (r repository) concernsExcludedFolder(warning string, rules rules) bool {
	folder, _, ok := strings.Cut(strings.TrimPrefix(warning, "unable to access '"), "/.gitignore': ")
	return ok && rules.exclude.coversFolder(r.prefix+folder)
}

// included lists the ignored files that the include setting asks for. It enters
// an ignored folder only when a pattern names that folder.
func (r repository) included(ctx context.Context, rules rules) ([]string, error) {
	if len(rules.include) == 0 {
		return nil, nil
	}
	ignored, err := r.paths(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, top := range ignored {
		start := filepath.Join(r.dir, strings.TrimPrefix(top, r.prefix))
		err := filepath.WalkDir(start, func(at string, entry fs.DirEntry, err error) error {
			path := strings.TrimSuffix(top, "/") + at[len(start):]
			switch {
			case entry == nil:
				return nil
			case entry.IsDir() && (entry.Name() == ".git" || !rules.include.reachesInto(path)):
				return fs.SkipDir
			case !entry.IsDir() && rules.include.covers(path):
				paths = append(paths, path)
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("list the included files: %w", err)
		}
	}
	return paths, nil
}
