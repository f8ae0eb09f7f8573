package engine

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

// jobState is what jobs keep between calls in one process.
type jobState struct{}

// ErrUnknownJob means that a sandbox's record has no such job.
var ErrUnknownJob = errors.New("no such job")

// JobOptions describes a job to start. Only Command is required.
type JobOptions struct {
	// Command is one line of POSIX sh.
	Command string
	// Cwd is absolute, or relative to the project folder.
	Cwd string
	// Timeout defaults to ten minutes; on this machine, to the sandbox's lifetime.
	Timeout time.Duration
	// SecretEnv names local variables to pass as secrets, after approval.
	SecretEnv []string
	// Env holds plain variables, as KEY=VALUE.
	Env []string
}

// StartJob starts a job and returns at once.
func (e *Engine) StartJob(ctx context.Context, ref model.Ref, options JobOptions) (model.Job, error) {
	return model.Job{}, errors.ErrUnsupported
}

// ExecOptions is a job, and how to follow it.
type ExecOptions struct {
	JobOptions
	// Output receives the log byte for byte. It may be nil.
	Output io.Writer
	// Wait, when positive, ends the following after that long; the job carries on.
	Wait time.Duration
	// Started, when set, is told of the job once it is recorded.
	Started func(model.Job)
	// Interrupt cancels the job when it is closed. The end of the context does not.
	Interrupt <-chan struct{}
}

// Exec starts a job and follows it to its end.
func (e *Engine) Exec(ctx context.Context, ref model.Ref, options ExecOptions) (model.JobView, error) {
	return model.JobView{}, errors.ErrUnsupported
}

// FindJob resolves a job's id, or a unique prefix of one. For "" it takes the latest.
func FindJob(row model.Row, query string) (model.Job, error) {
	return model.Job{}, errors.ErrUnsupported
}

// FollowJob writes a job's log to w from an offset until the job ends. With a nil
// w it only keeps the copy at JobLogPath filled.
func (e *Engine) FollowJob(ctx context.Context, ref model.Ref, jobID string, offset int64, w io.Writer) (model.JobView, error) {
	return model.JobView{}, errors.ErrUnsupported
}

// MirrorJob keeps the copy at JobLogPath filled until the job ends, and calls grown
// with the copy's size at the start and whenever it has grown.
func (e *Engine) MirrorJob(ctx context.Context, ref model.Ref, jobID string, grown func(size int64)) (model.JobView, error) {
	return model.JobView{}, errors.ErrUnsupported
}

// JobLogPath is the local copy of a job's raw log. It only ever grows, may not
// exist yet, and outlives the sandbox.
func (e *Engine) JobLogPath(ref model.Ref, jobID string) string {
	return filepath.Join(e.paths.SandboxCache(ref), "logs", jobID+".log")
}

// ReadOptions says which part of a log to read.
type ReadOptions struct {
	// Offset is where to begin; nil takes the end of the log.
	Offset *int64
	// Limit defaults to 8192 bytes.
	Limit int
	// Wait waits that long at most for the job to end.
	Wait time.Duration
}

// ReadJob returns how a job stands, and a part of its log.
func (e *Engine) ReadJob(ctx context.Context, ref model.Ref, jobID string, options ReadOptions) (model.JobView, error) {
	return model.JobView{}, errors.ErrUnsupported
}

// CancelJob ends a job's whole process group, and returns once it has ended.
func (e *Engine) CancelJob(ctx context.Context, ref model.Ref, jobID string) (model.JobView, error) {
	return model.JobView{}, errors.ErrUnsupported
}

// ReconcileJobs records the end of every job that the record still calls running,
// in one request, and returns those jobs. Unless a user asked, it leaves alone a
// sandbox that a request would keep awake.
func (e *Engine) ReconcileJobs(ctx context.Context, ref model.Ref, asked bool) ([]model.Job, error) {
	return nil, errors.ErrUnsupported
}

// ShellOptions is a terminal to open a sandbox's shell on.
type ShellOptions struct {
	Input  io.Reader
	Output io.Writer
	Size   providers.TerminalSize
	// Resize delivers later sizes. It may be nil.
	Resize <-chan providers.TerminalSize
}

// Shell runs an interactive shell in the twin of the current folder, and returns
// its exit code. The caller puts its own terminal into raw mode.
func (e *Engine) Shell(ctx context.Context, ref model.Ref, options ShellOptions) (int, error) {
	return 0, errors.ErrUnsupported
}

// EnsureSetup runs the project's setup command as a job, unless it has succeeded
// in this sandbox already. It is for after a sync. output may be nil.
func (e *Engine) EnsureSetup(ctx context.Context, ref model.Ref, output io.Writer) error {
	return nil
}
