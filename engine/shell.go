package engine

import (
	"context"
	"fmt"
	"io"
	"path/filepath"

	"sandbar/engine/remote"
	"sandbar/model"
	"sandbar/providers"
)

// ShellOptions is a terminal to open a sandbox's shell on.
type ShellOptions struct {
	Input  io.Reader
	Output io.Writer
	Size   providers.TerminalSize
	// Resize delivers later sizes. It may be nil.
	Resize <-chan providers.TerminalSize
	// Ready, when set, is called once nothing is left to ask or report: the moment
	// for the caller to put its own terminal into raw mode.
	Ready func() error
}

// A login shell would reset the PATH that jobs have.
const shellScript = `cd "$1" 2>/dev/null || cd "$2"
export TERM=xterm-256color
! command -v bash >/dev/null || exec bash -i
exec sh -i`

// Shell runs an interactive shell in the twin of the current folder, and returns
// its exit code.
func (e *Engine) Shell(ctx context.Context, ref model.Ref, options ShellOptions) (int, error) {
	if !e.Capabilities(ref).Terminal {
		return 0, fmt.Errorf("a terminal is %w (%s); run commands with `sandbar exec`", providers.ErrUnsupported, ref.Provider)
	}
	at, err := e.attach(ctx, ref, acting)
	if err != nil {
		return 0, err
	}
	twin := e.Twin(at.Row)
	err = e.approveExec(ctx, at, &jobPlan{Command: "an interactive shell", Cwd: twin})
	if err == nil && options.Ready != nil {
		err = options.Ready()
	}
	if err != nil {
		return 0, err
	}
	code, err := at.box.Terminal(ctx, providers.Terminal{
		Script: remote.Call(shellScript, at.box.Resolve(twin), at.box.Project()),
		Input:  options.Input, Output: options.Output, Size: options.Size, Resize: options.Resize,
	})
	return code, err
}

// Twin is the current folder's counterpart in a sandbox, relative to its project
// folder. It is "" in another checkout's sandbox.
func (e *Engine) Twin(row model.Row) string {
	if !e.inCheckout(row.Project) {
		return ""
	}
	return e.subfolder()
}

// subfolder is the current folder, relative to the checkout's root.
func (e *Engine) subfolder() string {
	relative, _ := filepath.Rel(e.checkout.Root, e.checkout.Dir)
	return filepath.ToSlash(relative)
}
