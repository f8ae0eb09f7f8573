package mirror

import (
	"maps"
	"slices"

	"sandbar/engine/source"
	"sandbar/model"
)

// Step is what one request is about to do.
type Step struct {
	Changes []model.Change
	// Held counts the synced files that the sandbox has now.
	Held int
	// Overwrites are the paths at which a change made in the sandbox is undone.
	Overwrites []string

	uploads []upload
	// The lists that the script works from; see payload.go.
	written, removed, emptied, parents, touched []string
	vouched, edits                              []string
	reshapes                                    bool
}

// upload is a file to send: whole, or as pieces to join with its old version.
type upload struct {
	model.File
	pieces []source.Piece
}

func (u upload) bytes() (bytes int64) {
	if u.pieces == nil {
		return u.Size
	}
	for _, piece := range u.pieces {
		if !piece.Reused {
			bytes += piece.Size
		}
	}
	return bytes
}

func (s *Step) bytes() (bytes int64) {
	for _, upload := range s.uploads {
		bytes += upload.bytes()
	}
	return bytes
}

// plan works out the step from the view to the tree. It calls nothing in the sandbox.
func (p *publisher) plan() *Step {
	held := p.view.holdings(p.tree.Files)
	step := &Step{Held: len(held)}
	parents := pathSet{}
	for _, change := range model.Diff(held, p.tree.Files) {
		wanted := model.VersionAt(p.tree.Files, change.Path)
		if p.target.overlay && (change.Kind == model.Removed || change.Kind == model.Modified && wanted == model.VersionAt(p.base.Files, change.Path)) {
			continue
		}
		step.Changes = append(step.Changes, change)
		parents.addParents(change.Path)
		if p.undoes(change) {
			step.Overwrites = append(step.Overwrites, change.Path)
		}
		if change.Kind == model.Removed {
			step.removed = append(step.removed, change.Path)
			continue
		}
		i, _ := model.FindFile(p.tree.Files, change.Path)
		next := upload{File: p.tree.Files[i]}
		if old, ok := model.FindFile(held, change.Path); ok && !p.whole {
			next.pieces = p.tree.Delta(held[old], next.File)
		}
		step.written, step.uploads = append(step.written, change.Path), append(step.uploads, next)
	}
	step.parents = parents.sorted()
	step.touched = union(step.written, step.removed, step.parents)
	for path, s := range p.view.seen {
		if p.isOurs(s) && !p.view.cutOff(path) && (has(p.view.owned, path) || p.tree.Has(path)) {
			step.vouched = append(step.vouched, s.line)
		}
	}
	slices.Sort(step.vouched)
	p.planLedger(step)
	return step
}

// isOurs reports whether the checkout has, or has had, what was seen.
func (p *publisher) isOurs(s sighting) bool {
	if s.Kind == "" || s.SHA256 == "" {
		return false
	}
	version := s.Version()
	return s.untouched || version == model.VersionAt(p.tree.Files, s.Path) || version == model.VersionAt(p.base.Files, s.Path) ||
		version == p.base.Received[s.Path] || version == p.lagging[s.Path]
}

func (p *publisher) undoes(change model.Change) bool {
	s, looked := p.view.seen[change.Path]
	if p.view.cutOff(change.Path) || looked && s.Kind == "" {
		_, lags := p.lagging[change.Path]
		return !lags && p.base.versionAt(change.Path) != model.Version{}
	}
	return looked && !p.isOurs(s)
}

// planLedger lists the ledger's new lines. A written file's is "?", which matches
// no file, until the script has stamped it.
func (p *publisher) planLedger(step *Step) {
	edits := map[string]string{}
	step.reshapes = p.view.foreign || p.view.token == tokenFor("") ||
		!slices.EqualFunc(p.view.owned, p.tree.Files, func(a, b model.File) bool { return a.Path == b.Path })
	if step.reshapes {
		before, after := foldersOf(p.view.owned), foldersOf(p.tree.Files)
		for _, file := range p.view.owned {
			if !p.tree.Has(file.Path) {
				edits[file.Path] = "gone"
			}
		}
		for folder := range before {
			if !after.has(folder) && !p.tree.Has(folder) {
				edits[folder] = "gone"
			}
		}
		for folder := range after {
			if p.view.foreign || !before.has(folder) {
				edits[folder] = "d"
			}
		}
		// Children come before their parents.
		for _, folder := range slices.Backward(step.parents) {
			if !after.has(folder) {
				step.emptied = append(step.emptied, folder)
			}
		}
	}
	for _, path := range step.written {
		edits[path] = "?"
	}
	for _, path := range slices.Sorted(maps.Keys(edits)) {
		step.edits = append(step.edits, "./"+path+"\x00"+edits[path])
	}
}
