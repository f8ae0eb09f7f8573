package engine

import (
	"context"
	"errors"

	"sandbar/model"
)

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
