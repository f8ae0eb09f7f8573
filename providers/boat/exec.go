package boat

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"

	"sandbar/providers"
	"sandbar/providers/wire"
)

// frame is one line of a streamed command, or the whole of a reply that was not streamed.
type frame struct {
	Type            string `json:"type"`
	Data            string `json:"data"`
	Stdout          string `json:"stdout"`
	Stderr          string `json:"stderr"`
	StdoutTruncated bool   `json:"stdoutTruncated"`
	ExitCode        *int   `json:"exitCode"`
	TimedOut        bool   `json:"timedOut"`
	Error           string `json:"error"`
	Message         string `json:"message"`
	Retryable       bool   `json:"retryable"`
}

// killed stands in for the exit code that Boat omits after a signal.
const killed = 137

func (a *adapter) Run(ctx context.Context, id string, cmd providers.Command) (int, error) {
	if err := a.running(ctx, id); err != nil {
		return 0, err
	}
	body, err := json.Marshal(struct {
		Command        string `json:"command"`
		TimeoutSeconds int    `json:"timeoutSeconds"`
		Stream         bool   `json:"stream"`
	}{"sh -c " + providers.ScriptWord(cmd.Script) + " </dev/null", seconds(cmp.Or(cmd.Timeout, maxCall)), true})
	if err != nil {
		return 0, err
	}
	resp, err := a.api.Do(ctx, wire.Request{
		Method: http.MethodPost, Path: pathOf(id) + "/commands", Body: body, ContentType: "application/json",
	})
	if err != nil {
		return 0, a.explain(ctx, id, err)
	}
	defer resp.Body.Close()
	code, err := a.relay(resp.Body, cmd.Stdout, cmd.Stderr)
	if errors.Is(err, providers.ErrUnavailable) {
		// A pause may be what cut it, so the next call looks first.
		a.seen.Put(id, providers.Info{})
	}
	return code, err
}

// relay copies a command's output as it arrives, and returns its exit code.
func (a *adapter) relay(body io.Reader, stdout, stderr io.Writer) (int, error) {
	started := false
	for f, err := range wire.JSONLines[frame](body) {
		if err != nil {
			return 0, err
		}
		switch f.Type {
		case "stdout":
			f.Stdout = f.Data
		case "stderr":
			f.Stderr = f.Data
		case "error":
			kind := providers.ErrUnavailable
			if f.Retryable && !started {
				kind = providers.ErrBusy
			}
			return 0, providers.Errorf(kind, "%s", a.api.Scrub(cmp.Or(f.Message, f.Error)))
		}
		started = started || f.Stdout != "" || f.Stderr != ""
		if err := cmp.Or(write(stdout, f.Stdout), write(stderr, f.Stderr)); err != nil {
			return 0, err
		}
		if f.Type == "exit" || f.Type == "command.finished" {
			// Reading to the end lets the connection serve the next call.
			_, _ = io.CopyN(io.Discard, body, 1<<10)
			return f.outcome()
		}
	}
	return 0, incomplete("exit code")
}

func write(w io.Writer, text string) (err error) {
	if text != "" {
		_, err = io.WriteString(w, text)
	}
	return err
}

func (f frame) outcome() (int, error) {
	switch {
	case f.TimedOut:
		return 0, providers.ErrTimeout
	case f.StdoutTruncated:
		return 0, providers.Errorf(providers.ErrUnavailable, "Boat cut the command's output short")
	case f.ExitCode == nil:
		return killed, nil
	}
	return *f.ExitCode, nil
}
