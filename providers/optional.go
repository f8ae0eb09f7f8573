package providers

import (
	"context"
	"io"
	"time"

	"sandbar/model"
)

// Pauser is implemented where Capabilities.Pause is not PauseNone. Both calls
// may return before the state has changed.
type Pauser interface {
	Pause(ctx context.Context, id string) error
	// Resume gives the sandbox lifetime to run, where the provider needs one.
	Resume(ctx context.Context, id string, lifetime time.Duration) error
}

// Extender is implemented where Capabilities.Extends.
type Extender interface {
	// Extend moves the provider's deadline to until, and is safe to repeat. The
	// provider may grant less: read Info.ExpiresAt back.
	Extend(ctx context.Context, id string, until time.Time) error
}

// Snapshotter is implemented where Capabilities.Snapshots is not SnapshotsNone.
type Snapshotter interface {
	// SaveSnapshot returns the id for Spec.Snapshot once it is usable. The name
	// is at most 63 of a-z, 0-9 and "-".
	SaveSnapshot(ctx context.Context, id, name string) (string, error)
	// DeleteSnapshot succeeds for a snapshot that is already gone.
	DeleteSnapshot(ctx context.Context, snapshotID string) error
}

// Meter is implemented where Capabilities.Usage. It never wakes a sandbox.
type Meter interface {
	Usage(ctx context.Context, id string) (Usage, error)
}

// Usage is what a sandbox is consuming now.
type Usage struct {
	CPUPercent  float64
	MemoryBytes int64
	// MemoryLimitBytes is 0 when unknown or unlimited.
	MemoryLimitBytes int64
}

// TerminalOpener is implemented where Capabilities.Terminal.
type TerminalOpener interface {
	// Terminal runs a script on a pseudo-terminal until it ends, and returns its
	// exit code, or 0 where the provider reports none.
	Terminal(ctx context.Context, id string, session Terminal) (int, error)
}

// Terminal is one interactive session.
type Terminal struct {
	// Script is run by sh, as in Command.
	Script string
	// Env is as in Command.
	Env    []model.Variable
	Input  io.Reader
	Output io.Writer
	Size   TerminalSize
	// Resize delivers later sizes. It may be nil.
	Resize <-chan TerminalSize
}

// TerminalSize is a terminal's size in cells.
type TerminalSize struct {
	Cols, Rows int
}
