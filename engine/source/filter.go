package source

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandbar/model"
)

// Filter judges paths that a scan has not listed, and that need not exist.
type Filter struct {
	rules rules
	top   repository
}

// NewFilter returns the filter of a checkout.
func NewFilter(options Options) (Filter, error) {
	rules, err := parseRules(options)
	return Filter{rules: rules, top: openRepository(options.Root, options.Getenv)}, err
}

// Keep returns the paths that a sync would send if they were new files, and the
// folders, given with a final slash, that could hold such files.
func (f Filter) Keep(ctx context.Context, paths []string) ([]string, error) {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		if folder, ok := strings.CutSuffix(path, "/"); ok {
			return !model.IsTreePath(folder) || f.rules.exclude.coversFolder(folder)
		}
		return f.rules.refuse(candidate{path: path}) != ""
	})
	ignored, err := f.Ignored(ctx, paths)
	return slices.DeleteFunc(paths, func(path string) bool {
		if folder, ok := strings.CutSuffix(path, "/"); ok {
			return ignored[path] && !f.rules.include.reachesInto(folder)
		}
		return ignored[path] && !f.rules.include.covers(path)
	}), err
}

// Ignored says which of the paths Git's ignore rules match.
func (f Filter) Ignored(ctx context.Context, paths []string) (map[string]bool, error) {
	repositories := map[string]*repository{"": &f.top}
	asked := map[*repository][]string{}
	for _, path := range paths {
		if repo := f.owner(path, repositories); repo != nil {
			asked[repo] = append(asked[repo], path)
		}
	}
	ignored := map[string]bool{}
	for repo, paths := range asked {
		matched, err := repo.ignored(ctx, paths)
		if err != nil {
			return nil, err
		}
		for _, path := range matched {
			ignored[path] = true
		}
	}
	return ignored, nil
}

// owner finds the repository whose rules apply to a path, remembering that of
// each folder. Beyond a link there is none: Git refuses to look there.
func (f Filter) owner(path string, known map[string]*repository) *repository {
	repo := known[""]
	for parent := range model.Parents(path) {
		inner, ok := known[parent]
		if !ok {
			inner = repo
			if info, err := os.Lstat(filepath.Join(f.top.dir, parent)); err == nil && info.Mode()&os.ModeSymlink != 0 {
				inner = nil
			} else if submodule, ok := repo.submodule(strings.TrimPrefix(parent, repo.prefix)); ok {
				inner = &submodule
			}
			known[parent] = inner
		}
		if inner == nil {
			return nil
		}
		if len(parent) < len(path)-1 {
			repo = inner
		}
	}
	return repo
}
