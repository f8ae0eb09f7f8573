package engine

import (
	"context"
	"errors"

	"sandbar/model"
)

// syncState is what syncs keep warm between calls in one process.
type syncState struct{}

// Scan is the checkout as it was at one moment, checked and ready to be sent.
type Scan struct{}

// Plan is what a first sync would do.
func (s *Scan) Plan() model.Plan { return model.Plan{} }

// SyncOptions adjusts one sync.
type SyncOptions struct {
	// Scan, from ScanCheckout, saves scanning again while it is fresh.
	Scan *Scan
	// Progress may be nil. It is called often, from another goroutine.
	Progress func(model.Progress)
}

// SyncResult is a sync that the sandbox has verified and applied.
type SyncResult struct {
	// Plan is what was really done. Files that had to be restored count as changes.
	model.Plan
	Manifest *model.Manifest
	// SetAside are the paths whose content the sandbox had changed. Its versions
	// were kept, and Pull offers them.
	SetAside []string
	// First is true for a sandbox's first sync.
	First bool
}

// ScanCheckout finds everything on this machine that would stop a sync, so that
// it can be called before a sandbox is created.
func (e *Engine) ScanCheckout(_ context.Context) (*Scan, error) {
	return &Scan{}, e.requireCheckout()
}

// PlanSync says what Sync would do, without calling the provider.
func (e *Engine) PlanSync(_ context.Context, _ model.Ref) (model.Plan, error) {
	return model.Plan{}, errors.ErrUnsupported
}

// Sync makes the sandbox's project folder equal the working tree.
func (e *Engine) Sync(_ context.Context, _ model.Ref, _ SyncOptions) (SyncResult, error) {
	return SyncResult{}, errors.ErrUnsupported
}

// Unsynced counts the local changes since a sandbox's last sync, without calling
// the provider.
func (e *Engine) Unsynced(_ context.Context, _ model.Ref) (int, error) {
	return 0, errors.ErrUnsupported
}

// WatchOptions adjusts WatchSync.
type WatchOptions struct {
	SyncOptions
	// Synced is told of the first sync, of each later one that changed anything,
	// and of each failure that watching survives. The next sync waits for it.
	Synced func(SyncResult, error)
}

// WatchSync syncs now and after every change. It returns nil when ctx ends, and
// an error when the first sync fails or the sandbox is gone or paused.
func (e *Engine) WatchSync(_ context.Context, _ model.Ref, _ WatchOptions) error {
	return errors.ErrUnsupported
}

// Incoming lists what was changed in a sandbox. It never resumes one.
func (e *Engine) Incoming(_ context.Context, _ model.Ref) ([]model.Incoming, error) {
	return nil, errors.ErrUnsupported
}

// Diff returns, as a unified diff, what pulling the paths would do; no paths
// means all. It is the sandbox's text: a face makes it printable.
func (e *Engine) Diff(_ context.Context, _ model.Ref, _ ...string) (string, error) {
	return "", errors.ErrUnsupported
}

// PullOptions chooses what to pull.
type PullOptions struct {
	// Paths are files or folders, relative to the checkout's root. None means all.
	Paths    []string
	Progress func(model.Progress)
}

// Pulled is one change that was brought home.
type Pulled struct {
	model.Incoming
	// SavedAs is where the sandbox's side of a conflict was written.
	SavedAs string `json:"savedAs,omitzero"`
}

// Pull applies a sandbox's changes to the checkout, after an approval that lists
// them. Those that were applied are returned even beside an error.
func (e *Engine) Pull(_ context.Context, _ model.Ref, _ PullOptions) ([]Pulled, error) {
	return nil, errors.ErrUnsupported
}

// ArtifactOptions says what to download.
type ArtifactOptions struct {
	// JobID is "" for the latest job.
	JobID string
	// Path is a file, a folder or a glob: absolute, or relative to the project.
	Path     string
	Progress func(model.Progress)
}

// FetchArtifacts downloads files into local staging, and records them.
func (e *Engine) FetchArtifacts(_ context.Context, _ model.Ref, _ ArtifactOptions) ([]model.Artifact, error) {
	return nil, errors.ErrUnsupported
}

// Applied is an artifact that was written into the checkout, in Gitterm's shape.
type Applied struct {
	Path       string `json:"path"`
	SHA256     string `json:"sha256"`
	Root       string `json:"root"`
	SnapshotID string `json:"snapshotId"`
	JobID      string `json:"jobId"`
}

// ApplyArtifact writes a staged artifact, named by its LocalPath, to a target
// that is relative to the checkout's root.
func (e *Engine) ApplyArtifact(_ context.Context, _ model.Ref, _, _ string) (Applied, error) {
	return Applied{}, errors.ErrUnsupported
}
