package engine

import (
	"context"
	"errors"

	"sandbar/model"
)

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
