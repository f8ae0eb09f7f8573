package model

import (
	"encoding/json/jsontext"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// NoSnapshot asks for a plain sandbox, in place of a setup snapshot's id.
const NoSnapshot = "none"

// SetupSnapshot is the record of a saved sandbox, in Gitterm's key order.
type SetupSnapshot struct {
	Mode       Mode   `json:"mode"`
	Provider   string `json:"provider"`
	Account    string `json:"account"`
	SnapshotID string `json:"snapshotId"`
	Label      string `json:"label"`
	// Project is null for a snapshot that any project may use.
	Project     NullString  `json:"project"`
	Note        string      `json:"note"`
	Fingerprint Fingerprint `json:"fingerprint"`
	SandboxID   string      `json:"sandboxId"`
	CreatedAt   Time        `json:"createdAt"`
	// Final marks a final snapshot, whose record only sandbar has.
	Final   bool           `json:"final,omitzero"`
	Unknown jsontext.Value `json:",embed"`
}

// Ref names the snapshot as a sandbox's Ref names a sandbox.
func (s SetupSnapshot) Ref() Ref {
	return Ref{Mode: s.Mode, Provider: s.Provider, Account: s.Account, ID: s.SnapshotID}
}

// Leftover describes the snapshot as something that is still stored.
func (s SetupSnapshot) Leftover() Leftover {
	reason := "setup snapshot"
	if s.Final {
		reason = "final snapshot"
	}
	return Leftover{
		Ref: s.Ref(), IsSnapshot: true, Name: s.Label, Project: s.Project, CreatedAt: s.CreatedAt,
		Reason: reason, Sweep: SweepNever,
	}
}

// NameAtProvider is Gitterm's name for the snapshot, within the 63 characters
// that every provider accepts.
func (s SetupSnapshot) NameAtProvider() string {
	words := []string{"shared", slug(s.Label, "setup")}
	if s.Project != "" {
		words = []string{slug(filepath.Base(string(s.Project)), "project"), HashText(string(s.Project))[:8], words[1]}
	}
	const longest = 63
	start, end := "gitterm-setup-"+strings.Join(words, "-"), "-"+strconv.FormatInt(s.CreatedAt.UnixMilli(), 36)
	return strings.TrimRight(start[:min(len(start), longest-len(end))], "-") + end
}

func slug(text, fallback string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if joined := strings.Join(words, "-"); joined != "" {
		return joined[:min(len(joined), 24)]
	}
	return fallback
}

// Age words the time since the snapshot was saved.
func (s SetupSnapshot) Age(now time.Time) string { return s.Leftover().Age(now) }

// Fingerprint maps each of a project's SetupFiles to the start of its SHA-256.
type Fingerprint map[string]string

// SetupFiles are the files whose change makes a setup snapshot out of date.
func SetupFiles() []string {
	return strings.Fields(`package.json bun.lock bun.lockb package-lock.json pnpm-lock.yaml yarn.lock .nvmrc .node-version
		.tool-versions .python-version requirements.txt requirements-dev.txt pyproject.toml poetry.lock uv.lock Pipfile.lock
		Cargo.lock go.sum Gemfile.lock composer.lock mix.lock pubspec.lock Dockerfile docker-compose.yml compose.yaml`)
}

// Put records a file by its hash in hex.
func (f Fingerprint) Put(name, sha256 string) { f[name] = sha256[:min(len(sha256), 16)] }

// Changed lists, in order, the files that were added, removed or changed.
func (f Fingerprint) Changed(now Fingerprint) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(f)), maps.Keys(now))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return f[name] == now[name] })
}
