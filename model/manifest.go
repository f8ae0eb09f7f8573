package model

import (
	"crypto/sha256"
	"encoding/hex"
)

// FileKind is what a synced path is.
type FileKind string

// The kinds of a synced path.
const (
	RegularFile    FileKind = "file"
	ExecutableFile FileKind = "executable"
	Symlink        FileKind = "symlink"
)

// File is one synced path. A link has size 0 and the hash of its target text.
type File struct {
	Path   string   `json:"path"`
	Kind   FileKind `json:"kind"`
	Size   int64    `json:"size"`
	SHA256 string   `json:"sha256"`
}

// Exclusion is a path that a sync leaves at home, and why.
type Exclusion struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Manifest describes one state of a working tree, in Gitterm's format.
type Manifest struct {
	ID     string     `json:"id"`
	Digest string     `json:"digest"`
	Root   string     `json:"root"`
	Head   NullString `json:"head"`
	// Files is sorted by the bytes of the whole path.
	Files     []File      `json:"files"`
	Deleted   []string    `json:"deleted"`
	Modified  []string    `json:"modified"`
	Untracked []string    `json:"untracked"`
	Excluded  []Exclusion `json:"excluded"`
	Bytes     int64       `json:"bytes"`
}

// Seal derives ID, Digest and Bytes from Files.
func (m *Manifest) Seal() {
	sum := sha256.New()
	var line []byte
	m.Bytes = 0
	for _, f := range m.Files {
		line = append(append(line[:0], f.Kind...), ' ')
		line = append(append(line, f.SHA256...), ' ')
		line = append(append(line, f.Path...), '\n')
		sum.Write(line)
		m.Bytes += f.Size
	}
	m.Digest = hex.EncodeToString(sum.Sum(nil))
	m.ID = "snap_" + m.Digest[:16]
}

// HashText returns the SHA-256 of text in lowercase hex.
func HashText(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
