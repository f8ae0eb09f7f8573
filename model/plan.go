package model

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// ChangeKind is what happened to a path.
type ChangeKind string

// The kinds of change.
const (
	Added    ChangeKind = "added"
	Modified ChangeKind = "modified"
	Removed  ChangeKind = "removed"
)

// Change is one path that differs between two trees.
type Change struct {
	Path string     `json:"path"`
	Kind ChangeKind `json:"change"`
	// Size is the newer file's, or 0 for a removal.
	Size int64 `json:"size"`
}

// Plan is what a sync sends, removes and leaves at home. Its paths are in byte
// order, and may hold anything: a face makes them printable.
type Plan struct {
	// Files and Bytes measure the whole tree that the sandbox ends up with.
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// Changes are against the last sync to that sandbox.
	Changes []Change `json:"changes"`
	// Excluded is everything left out, and HeldBack those of them that Git
	// tracks and that the include setting would send.
	Excluded []Exclusion `json:"excluded"`
	HeldBack []Exclusion `json:"heldBack"`
	// Warnings are whole sentences.
	Warnings []string `json:"warnings"`
}

// Sends counts the added and modified files, and their bytes.
func (p Plan) Sends() (files int, bytes int64) {
	for _, change := range p.Changes {
		if change.Kind != Removed {
			files, bytes = files+1, bytes+change.Size
		}
	}
	return files, bytes
}

// Removes counts the removed files.
func (p Plan) Removes() int {
	sends, _ := p.Sends()
	return len(p.Changes) - sends
}

// Summary words the plan in one short line.
func (p Plan) Summary() string {
	var parts []string
	if files, bytes := p.Sends(); files > 0 {
		parts = append(parts, Count(files, "file")+" ("+humanize.IBytes(uint64(bytes))+")")
	}
	if removes := p.Removes(); removes > 0 {
		parts = append(parts, strconv.Itoa(removes)+" removed")
	}
	if len(parts) == 0 {
		parts = append(parts, "no changes")
	}
	if len(p.Excluded) > 0 {
		parts = append(parts, strconv.Itoa(len(p.Excluded))+" left out")
	}
	return strings.Join(parts, ", ")
}

// Progress is how far a transfer has come. Bytes are counted before compression.
type Progress struct {
	Files, TotalFiles int
	Bytes, TotalBytes int64
}

// Incoming is a change that was made in a sandbox, and can be pulled.
type Incoming struct {
	Change
	// SetAside marks a version that a sync has since replaced in the sandbox.
	SetAside bool `json:"setAside"`
	// Conflict means that the local file has changed too. Pulling then leaves it
	// alone, and writes the sandbox's version beside it.
	Conflict bool `json:"conflict"`
	// Worktree names the Git worktree of an agent's sandbox that holds the change. It
	// is "" for the project folder.
	Worktree string `json:"worktree,omitzero"`
}

// Label is the path, after its worktree's name if it has one. A pull takes it for a path.
func (i Incoming) Label() string {
	if i.Worktree == "" {
		return i.Path
	}
	return i.Worktree + ":" + i.Path
}

// FindFile looks a path up in files, which are sorted.
func FindFile(files []File, path string) (index int, found bool) {
	return slices.BinarySearchFunc(files, path, func(file File, path string) int { return strings.Compare(file.Path, path) })
}

// VersionAt returns the version that sorted files hold at a path.
func VersionAt(files []File, path string) Version {
	if i, found := FindFile(files, path); found {
		return files[i].Version()
	}
	return Version{}
}

// Version is what stands at a path. The zero value means nothing.
type Version struct {
	Kind   FileKind `json:"kind"`
	SHA256 string   `json:"sha256"`
}

// Version returns the file's kind and hash.
func (f File) Version() Version { return Version{Kind: f.Kind, SHA256: f.SHA256} }

// Diff lists what turns one sorted list of files into another.
func Diff(from, to []File) []Change {
	var changes []Change
	for len(from) > 0 || len(to) > 0 {
		switch {
		case len(from) > 0 && len(to) > 0 && from[0].Path == to[0].Path:
			if from[0].Version() != to[0].Version() {
				changes = append(changes, Change{Path: to[0].Path, Kind: Modified, Size: to[0].Size})
			}
			from, to = from[1:], to[1:]
		case len(to) == 0 || len(from) > 0 && from[0].Path < to[0].Path:
			changes, from = append(changes, Change{Path: from[0].Path, Kind: Removed}), from[1:]
		default:
			changes, to = append(changes, Change{Path: to[0].Path, Kind: Added, Size: to[0].Size}), to[1:]
		}
	}
	return changes
}

// String words an exclusion as Gitterm does.
func (e Exclusion) String() string { return e.Path + " (" + e.Reason + ")" }

// IsDigest reports whether text is a SHA-256 in lowercase hex.
func IsDigest(text string) bool {
	return len(text) == 64 && strings.Trim(text, "0123456789abcdef") == ""
}

// ManifestID returns the id of the manifest that has a digest.
func ManifestID(digest string) string { return "snap_" + digest[:16] }

// HasBelow reports whether any of the sorted files lies in a folder.
func HasBelow(files []File, folder string) bool {
	i, _ := FindFile(files, folder+"/")
	return i < len(files) && Within(files[i].Path, folder)
}
