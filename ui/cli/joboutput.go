package cli

import (
	"io"
	"os"

	"sandbar/model"
)

// The exit codes of a job that did not end by itself.
const (
	timedOutCode  = 124
	cancelledCode = 130
)

// jobOutput passes a log to a pipe byte for byte, and to a terminal cleaned.
type jobOutput struct {
	app  *app
	file *os.File
	// cleaner is nil for a pipe.
	cleaner *model.Cleaner
	clean   []byte
	midLine bool
}

// jobOutput is nil under --json, where stdout is for the job's view alone.
func (a *app) jobOutput() *jobOutput {
	if a.json {
		return nil
	}
	return a.outputTo(a.Stdout)
}

func (a *app) outputTo(file *os.File) *jobOutput {
	output := &jobOutput{app: a, file: file}
	if isTerminal(file) {
		output.cleaner = &model.Cleaner{Terminal: true}
	}
	return output
}

func (o *jobOutput) writer() io.Writer {
	if o == nil {
		return nil
	}
	return o
}

func (o *jobOutput) Write(p []byte) (int, error) {
	o.app.progress.clear()
	if o.cleaner == nil {
		return o.file.Write(p)
	}
	if o.clean = o.cleaner.Append(o.clean[:0], p); len(o.clean) > 0 {
		o.midLine = o.clean[len(o.clean)-1] != '\n' && (o.midLine || model.CleanOutput(o.clean) != "")
	}
	_, err := o.file.Write(o.clean)
	return len(p), err
}

// finish leaves a terminal with its own colour, at the start of a line.
func (o *jobOutput) finish() {
	if o == nil || o.cleaner == nil {
		return
	}
	ending := o.cleaner.Finish(nil)
	if o.midLine {
		ending, o.midLine = append(ending, '\n'), false
	}
	_, _ = o.file.Write(ending)
}

// endOfJob reports on a job whose log has been streamed. Under --json it prints value.
func (a *app) endOfJob(view model.JobView, value any) error {
	if a.json {
		return emit(a, value)
	}
	if view.State.Status == model.JobCancelled {
		a.notice("cancelled %s", view.Job.ID)
	}
	a.explain(view)
	return nil
}

func (a *app) explain(view model.JobView) {
	for _, hint := range view.Hints {
		a.notice("%s", hint)
	}
}

// jobExit ends the program as a job ended, or with unknown for one that was lost.
func jobExit(view model.JobView, unknown int) error {
	switch state := view.State; {
	case state.Status == model.JobRunning || state.Status == model.JobSucceeded:
		return nil
	case state.Status == model.JobTimedOut:
		return exitStatus(timedOutCode)
	case state.Status == model.JobCancelled:
		return exitStatus(cancelledCode)
	case state.Status == model.JobFailed && state.ExitCode != nil:
		return exitStatus(max(1, *state.ExitCode))
	}
	return exitStatus(unknown)
}
