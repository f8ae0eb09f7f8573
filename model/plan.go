package model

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
}
