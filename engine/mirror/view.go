package mirror

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sandbar/model"
)

// Base is what a target held when it was last published to. The zero value is a
// target that never was.
type Base struct {
	Digest string
	Files  []model.File
	// Received are the sandbox's versions that the checkout has taken since.
	Received map[string]model.Version
}

// versionAt is the last version that both sides had.
func (b Base) versionAt(path string) model.Version {
	if version, ok := b.Received[path]; ok {
		return version
	}
	return model.VersionAt(b.Files, path)
}

// view is what the client believes of a target.
type view struct {
	token string
	// owned are the files that syncs have put there.
	owned []model.File
	// seen overrides owned. A path that was looked at and is missing has a zero sighting.
	seen map[string]sighting
	// foreign means that only the paths of owned are known, and that the ledger
	// is to be rebuilt.
	foreign bool
}

// absorb takes in a survey of the paths asked for, and of those that had drifted.
func (v *view) absorb(r reply, asked []string) error {
	found, err := r.sightings()
	if err != nil {
		return err
	}
	v.seen = make(map[string]sighting, len(found))
	for _, path := range slices.Concat(asked, r.paths("drift")) {
		v.seen[path] = found[path]
	}
	return nil
}

// cutOff reports whether a path's parent has become something else. Whatever was
// seen there was seen through a link.
func (v *view) cutOff(path string) bool {
	for parent := range model.Parents(path) {
		if s, ok := v.seen[parent]; ok && !s.isFolder {
			return true
		}
	}
	return false
}

// holdings returns the files that stand at the owned and the wanted paths.
func (v *view) holdings(wanted []model.File) []model.File {
	if len(v.seen) == 0 {
		return v.owned
	}
	var held []model.File
	for _, file := range v.owned {
		if _, ok := v.seen[file.Path]; !ok && !v.cutOff(file.Path) {
			held = append(held, file)
		}
	}
	for path, s := range v.seen {
		if s.Kind != "" && !v.cutOff(path) && (has(v.owned, path) || has(wanted, path)) {
			held = append(held, s.File)
		}
	}
	sortFiles(held)
	return held
}

func has(files []model.File, path string) bool {
	_, found := model.FindFile(files, path)
	return found
}

func sortFiles(files []model.File) {
	slices.SortFunc(files, func(a, b model.File) int { return cmp.Compare(a.Path, b.Path) })
}

// pathSet is a set of relative paths.
type pathSet map[string]struct{}

func (s pathSet) has(path string) bool {
	_, ok := s[path]
	return ok
}

// addParents relies on the set holding the parents of each of its folders.
func (s pathSet) addParents(path string) {
	for end := strings.LastIndexByte(path, '/'); end > 0 && !s.has(path[:end]); end = strings.LastIndexByte(path[:end], '/') {
		s[path[:end]] = struct{}{}
	}
}

func (s pathSet) sorted() []string { return slices.Sorted(maps.Keys(s)) }

func foldersOf(files []model.File) pathSet {
	folders := pathSet{}
	for i := range files {
		folders.addParents(files[i].Path)
	}
	return folders
}

// union returns the paths of all lists, sorted and without repeats.
func union(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// pathsOf lists the files and their folders, sorted.
func pathsOf(files []model.File) []string {
	paths := foldersOf(files)
	for i := range files {
		paths[files[i].Path] = struct{}{}
	}
	return paths.sorted()
}
