package engine

import (
	"context"
	"errors"
	"io"

	"sandbar/model"
)

// RunOptions describes one `sandbar run`.
type RunOptions struct {
	// ExecOptions.Cwd defaults to the sandbox's twin of the current folder.
	ExecOptions
	Create CreateOptions
	// Sandbox is an id, prefix or name; "" reuses or makes one.
	Sandbox string
	// New makes a fresh sandbox. Remove does too, and destroys it afterwards.
	New, Remove bool
	// SetupOutput receives the log of the setup job. It may be nil.
	SetupOutput io.Writer
}

// RunResult is the job that Run ran, and where.
type RunResult struct {
	Sandbox model.Row
	View    model.JobView
}

// Run finds or makes a sandbox, syncs it, and runs a command there to its end.
func (e *Engine) Run(ctx context.Context, options RunOptions) (RunResult, error) {
	return RunResult{}, errors.ErrUnsupported
}
