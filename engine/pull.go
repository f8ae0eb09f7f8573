package engine

import (
	"context"
	"errors"

	"sandbar/model"
)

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
