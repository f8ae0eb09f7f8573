package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sandbar/engine/source"
	"sandbar/model"
)

// ErrUnknownBase means that nothing here says what a sandbox was last sent.
var ErrUnknownBase = errors.New("the sandbox was last synced from elsewhere, so its own changes cannot be told apart: sync first, which sets them aside, and then pull")

// Edit is the sandbox's latest version of a path. Its Kind is "" for a removal.
type Edit struct {
	Remote
	// Base is the version that the sandbox started from.
	Base     model.Version
	SetAside bool
	// Worktree names the linked worktree that holds it, or is "".
	Worktree string
	// earlier names the path's set-aside versions, this one included.
	earlier []string
}

// Enquiry says what changes are measured against.
type Enquiry struct {
	Base Base
	// Recall is as in Publication.
	Recall func(digest string) []model.File
	// Keep chooses among new paths, of which a folder's ends in a slash.
	Keep func(paths []string) ([]string, error)
}

type enquirer struct {
	Enquiry
	target Target
	view   view
	edits  map[string]Edit
}

// Edits lists what the sandbox has changed, and returns the base that it used.
// That takes one request when nothing new is to be looked into.
func (t Target) Edits(ctx context.Context, enquiry Enquiry) ([]Edit, Base, error) {
	q := &enquirer{Enquiry: enquiry, target: t, edits: map[string]Edit{}}
	r, err := t.inspect(ctx, nil, "changes")
	if err != nil {
		return nil, Base{}, err
	}
	entries, err := q.readDrift(ctx, r)
	if err != nil {
		return nil, Base{}, err
	}
	added, err := q.newFiles(ctx, slices.Concat(entries, q.noteDrift()))
	if err != nil {
		return nil, Base{}, err
	}
	if err := q.noteUnsynced(ctx, added, r); err != nil {
		return nil, Base{}, err
	}
	edits := slices.SortedFunc(maps.Values(q.edits), func(a, b Edit) int { return strings.Compare(a.Path, b.Path) })
	return edits, q.Base, nil
}

// readDrift fills in the view, and returns what else is in the synced folders.
func (q *enquirer) readDrift(ctx context.Context, r reply) (entries []string, err error) {
	token, err := r.token()
	if err != nil {
		return nil, err
	}
	if digest, _, _ := strings.Cut(token, "."); digest != q.Base.Digest {
		if q.Base = (Base{Digest: digest, Files: q.Recall(digest)}); q.Base.Files == nil && digest != "" {
			return nil, ErrUnknownBase
		}
	}
	q.view.owned = q.Base.Files
	if token == tokenFor(q.Base.Digest) {
		return r.entries(), q.view.absorb(r, nil)
	}
	// The ledger is another sync's, so everything is looked at.
	all := pathsOf(q.Base.Files)
	if r, err = q.target.inspect(ctx, all, "describe"); err == nil {
		err = q.view.absorb(r, all)
	}
	if err == nil {
		r, err = q.target.inspect(ctx, append(foldersOf(q.Base.Files).sorted(), "."), "list", "1")
	}
	return slices.DeleteFunc(r.entries(), func(entry string) bool {
		_, known := slices.BinarySearch(all, strings.TrimSuffix(entry, "/"))
		return known
	}), err
}

// noteDrift notes the synced files that differ. It returns the files that have
// replaced folders, and the folders that have replaced files.
func (q *enquirer) noteDrift() (replacements []string) {
	if len(q.view.seen) == 0 {
		return nil
	}
	for _, file := range q.Base.Files {
		s, drifted := q.view.seen[file.Path]
		if q.view.cutOff(file.Path) {
			s, drifted = sighting{}, true
		}
		if drifted && (s.Kind == "" || s.SHA256 != "") {
			q.note(remoteAt(file.Path, s))
		}
	}
	for name, s := range q.view.seen {
		if synced := has(q.Base.Files, name); synced && s.isFolder {
			replacements = append(replacements, name+"/")
		} else if !synced && s.Kind != "" {
			replacements = append(replacements, name)
		}
	}
	return replacements
}

func (q *enquirer) note(remote Remote) {
	if base := q.Base.versionAt(remote.Path); remote.Version() != base {
		q.edits[remote.Path] = Edit{Remote: remote, Base: base}
	}
}

// newFiles goes into new folders a few levels at a time, so that it does not
// walk all of an ignored one.
func (q *enquirer) newFiles(ctx context.Context, entries []string) (files []string, err error) {
	const levels, deepest = 3, 300
	entries = slices.DeleteFunc(entries, func(entry string) bool { return q.view.cutOff(strings.TrimSuffix(entry, "/")) })
	listed, bytes := pathSet{}, 0
	for depth := 0; len(entries) > 0; depth += levels {
		if entries, err = q.Keep(union(entries)); err != nil {
			return nil, err
		}
		var folders []string
		for _, entry := range entries {
			if folder, ok := strings.CutSuffix(entry, "/"); !ok {
				// A copy does not keep its whole reply in memory.
				files, bytes = append(files, strings.Clone(entry)), bytes+len(entry)
			} else if depth == 0 || listed.has(ancestor(folder, levels)) {
				folders = append(folders, folder)
			}
		}
		if len(files) > source.MaxFiles || bytes > maxReplyBytes || depth > deepest {
			return nil, fmt.Errorf("the sandbox has too many new files, such as %s: ignore what it builds", source.Sample(entries))
		} else if len(folders) == 0 {
			break
		}
		r, err := q.target.inspect(ctx, folders, "list", fmt.Sprint(levels))
		if err != nil {
			return nil, err
		}
		entries, listed = r.entries(), pathSet{}
		for _, folder := range folders {
			listed[folder] = struct{}{}
		}
	}
	return union(files), nil
}

func ancestor(name string, levels int) string {
	for range levels {
		name = path.Dir(name)
	}
	return name
}

// noteUnsynced notes the new files, and the latest set-aside version of each path
// that has no live change.
func (q *enquirer) noteUnsynced(ctx context.Context, added []string, r reply) error {
	versions, bases := r.setAside()
	var unknown []string
	for name, places := range versions {
		if _, wasSynced := bases[places[len(places)-1]]; !wasSynced && !has(q.Base.Files, name) {
			unknown = append(unknown, name)
		}
	}
	kept, err := q.Keep(union(unknown))
	if err != nil {
		return err
	}
	for _, name := range unknown {
		if _, ok := slices.BinarySearch(kept, name); !ok {
			delete(versions, name)
		}
	}
	latest := func(name string) string {
		return path.Join(q.target.state, "aside", versions[name][len(versions[name])-1])
	}
	asked := slices.Clone(added)
	for name := range versions {
		asked = append(asked, latest(name))
	}
	seen, err := q.target.describe(ctx, union(asked))
	if err != nil {
		return err
	}
	for _, name := range added {
		if s := seen[name]; s.Kind != "" && s.SHA256 != "" {
			q.note(remoteAt(name, s))
		}
	}
	for name, places := range versions {
		edit, live := q.edits[name]
		if s := seen[latest(name)]; !live && s.Kind != "" && s.SHA256 != "" {
			edit = Edit{Remote: remoteAt(name, s), Base: bases[places[len(places)-1]], SetAside: true}
		} else if !live {
			continue
		}
		edit.earlier = places
		q.edits[name] = edit
	}
	return nil
}

// setAside returns each path's versions, oldest first, as "GENERATION/PATH", and
// what each of those had started from.
func (r reply) setAside() (versions map[string][]string, bases map[string]model.Version) {
	versions, bases = map[string][]string{}, map[string]model.Version{}
	for _, place := range r.paths("aside") {
		if _, name, ok := strings.Cut(place, "/"); ok {
			versions[name] = append(versions[name], place)
		}
	}
	for _, line := range r["bases"] {
		if fields := strings.SplitN(line, " ", 3); len(fields) == 3 {
			bases[fields[2]] = model.Version{Kind: model.FileKind(fields[0]), SHA256: fields[1]}
		}
	}
	return versions, bases
}

// Dismiss stops the set-aside versions of the edits' paths from being offered.
// They stay in the sandbox.
func (t Target) Dismiss(ctx context.Context, edits []Edit) error {
	var places []string
	for _, edit := range edits {
		places = append(places, edit.earlier...)
	}
	if len(places) == 0 {
		return nil
	}
	_, err := t.inspect(ctx, places, "dismiss")
	return err
}
