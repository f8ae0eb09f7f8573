package setup

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"sandbar/engine/config/jsonc"
	"sandbar/engine/source"
	"sandbar/model"
)

// Origin is how a file comes to be in the sandbox.
type Origin string

// The origins, lowest precedence first.
const (
	DropIn  Origin = "drop-in"
	Mirror  Origin = "mirror"
	Merge   Origin = "merged"
	Mapping Origin = "home"
)

// File is one file for the sandbox's home.
type File struct {
	Target string `json:"target"`
	// Source is on this machine, with links resolved. The merge has none.
	Source string `json:"source,omitzero"`
	Origin Origin `json:"origin"`
}

// collection is the files so far, by target.
type collection struct {
	*Setup
	files map[string]File
}

func (setup *Setup) collectFiles(s Sources, folders []string) (err error) {
	c := collection{setup, map[string]File{}}
	if setup.HostConfig {
		err = c.addDropIns(s)
	}
	for _, folder := range folders {
		for _, name := range setup.Profile.Folders {
			err = cmp.Or(err, c.addFolder(filepath.Join(folder, name)))
		}
	}
	if err != nil {
		return err
	}
	if err := setup.mergeSnippets(); err != nil {
		return err
	}
	if setup.Merged != nil {
		for _, target := range setup.reserved() {
			delete(c.files, target)
		}
		c.files[setup.Profile.Merged] = File{Target: setup.Profile.Merged, Origin: Merge}
	}
	if err := c.addMappings(); err != nil {
		return err
	}
	setup.Files = slices.SortedFunc(maps.Values(c.files), func(a, b File) int { return cmp.Compare(a.Target, b.Target) })
	setup.Files = slices.DeleteFunc(setup.Files, func(file File) bool {
		secret := slices.Contains([]string{secretFile, secretYAMLFile}, filepath.Base(file.Source))
		if secret {
			setup.warn("%s is left out: %s holds secrets, which stay off a sandbox's disk", file.Target, file.Source)
		}
		return secret
	})
	for _, file := range setup.Files {
		for parent := range model.Parents(file.Target) {
			if other, clash := c.files[parent]; clash {
				return fmt.Errorf("%s would be both a file (from %s) and a folder (for %s) in the sandbox; rename one", parent, other.Source, file.Source)
			}
		}
	}
	return nil
}

func (setup *Setup) reserved() (targets []string) {
	for _, name := range setup.Profile.Reserved {
		targets = append(targets, path.Join(setup.Profile.ConfigDir(), name))
	}
	return targets
}

// Shadows lists the paths that would compete with the merge, and must not exist.
func (setup *Setup) Shadows() []string {
	if setup.Merged == nil {
		return nil
	}
	return slices.DeleteFunc(setup.reserved(), setup.Provides)
}

// Provides reports whether a target is among Files.
func (setup *Setup) Provides(target string) bool {
	_, found := slices.BinarySearchFunc(setup.Files, target, func(file File, target string) int { return cmp.Compare(file.Target, target) })
	return found
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

func (c collection) addDropIns(s Sources) error {
	for _, dropIn := range c.Profile.DropIns {
		if host := s.hostPath(dropIn.Path); exists(host) {
			if err := c.add(host, dropIn.Path, DropIn, dropIn.Except); err != nil {
				return err
			}
		}
	}
	return nil
}

// addFolder sorts the entries of an agent's folder into snippets and the mirror.
func (c collection) addFolder(folder string) error {
	entries, err := os.ReadDir(folder)
	if jsonc.Missing(err) {
		return nil
	}
	for _, entry := range entries {
		name, host := entry.Name(), filepath.Join(folder, entry.Name())
		switch {
		case !entry.IsDir() && matchesAny(c.Profile.Snippets, name):
			c.Snippets = append(c.Snippets, host)
		case slices.Contains(c.Profile.Reserved, name):
			c.warn("%s is left out, since that name is kept for the merge: call it %s to have it merged", host, path.Base(c.Profile.Merged))
		default:
			err = cmp.Or(err, c.add(host, path.Join(c.Profile.ConfigDir(), name), Mirror, nil))
		}
	}
	return err
}

func (c collection) addMappings() error {
	for _, m := range c.home {
		if _, err := os.Stat(m.source); err != nil {
			c.warn("%s: home: %s is left out: %s: %v", m.position, m.Target, m.source, cause(err))
			continue
		}
		if m.Target == c.Profile.Merged && c.Merged != nil {
			c.warn("%s: home: %s replaces the merge of %s", m.position, m.Target, model.Count(len(c.Snippets), "snippet"))
		}
		if err := c.add(m.source, m.Target, Mapping, nil); err != nil {
			return err
		}
		if _, isFile := c.files[m.Target]; m.startup && !isFile {
			return fmt.Errorf("%s: home: the hook %s is not a file", m.position, m.source)
		} else if m.startup {
			c.Hooks = append(c.Hooks, m.Hook)
		}
	}
	return nil
}

// add takes a file, or all that a folder holds. Links are followed, since dotfile
// managers make them. The folders above are those being walked.
func (c collection) add(host, target string, origin Origin, except []string, above ...string) error {
	host, err := filepath.EvalSymlinks(host)
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(host)
	}
	var entries []fs.DirEntry
	switch {
	case err != nil || !model.IsTreePath(target) || slices.Contains(above, host):
	case info.Mode().IsRegular():
		c.files[target] = File{target, host, origin}
	case info.IsDir():
		entries, err = os.ReadDir(host)
	}
	if err != nil {
		c.warn("%s is left out: %v", target, err)
	}
	if len(c.files)+len(entries) > source.MaxFiles {
		return fmt.Errorf("%s takes the agent's setup past the limit of %d files", host, source.MaxFiles)
	}
	for _, entry := range entries {
		inner, innerTarget := host+"/"+entry.Name(), target+"/"+entry.Name()
		switch {
		case matchesAny(except, entry.Name()):
		case entry.Type().IsRegular() && model.IsTreePath(innerTarget):
			c.files[innerTarget] = File{innerTarget, inner, origin}
		default:
			if err := c.add(inner, innerTarget, origin, except, append(above, host)...); err != nil {
				return err
			}
		}
	}
	return nil
}
