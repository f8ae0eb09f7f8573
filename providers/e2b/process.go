package e2b

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"sandbar/providers"
	"sandbar/providers/wire"
)

const (
	processPath = "/process.Process/"
	// A stream to a sandbox that died stays open, so only silence shows it.
	keepalive      = 10 * time.Second
	longestSilence = 45 * time.Second
	signalLimit    = time.Second
)

type startRequest struct {
	Process struct {
		Cmd  string            `json:"cmd"`
		Args []string          `json:"args"`
		Envs map[string]string `json:"envs,omitempty"`
	} `json:"process"`
	// Stdin is true when left out.
	Stdin bool `json:"stdin"`
	PTY   *pty `json:"pty,omitzero"`
}

type pty struct {
	Size struct {
		Cols int `json:"cols"`
		Rows int `json:"rows"`
	} `json:"size"`
}

// controlRequest is the body of every call about a process that has started.
type controlRequest struct {
	Process started `json:"process"`
	Input   struct {
		PTY []byte `json:"pty"`
	} `json:"input,omitzero"`
	PTY    *pty   `json:"pty,omitzero"`
	Signal string `json:"signal,omitzero"`
}

func newStart(script string, env map[string]string) (start startRequest) {
	start.Process.Cmd, start.Process.Args, start.Process.Envs = "/bin/sh", []string{"-c", script}, env
	return start
}

func newPTY(size providers.TerminalSize) *pty {
	var p pty
	p.Size.Cols, p.Size.Rows = size.Cols, size.Rows
	return &p
}

func control(ctx context.Context, envd wire.API, method string, request controlRequest) error {
	_, err := wire.Send[wire.None](ctx, envd, post(processPath+method), request)
	return err
}

func (a *adapter) Run(ctx context.Context, id string, cmd providers.Command) (code int, err error) {
	err = a.inside(ctx, id, func(envd wire.API) error {
		p := process{envd: envd.Hiding(cmd.Env), stdout: cmd.Stdout, stderr: cmd.Stderr, timeout: cmd.Timeout, stop: "SIGNAL_SIGTERM"}
		code, err = p.run(ctx, newStart(cmd.Script, wire.Reveal(cmd.Env)))
		return err
	})
	return code, err
}

func (a *adapter) Terminal(ctx context.Context, id string, session providers.Terminal) (code int, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	start := newStart(session.Script, wire.Reveal(session.Env))
	start.PTY = newPTY(session.Size)
	for name, value := range map[string]string{"TERM": "xterm-256color", "LANG": "C.UTF-8"} {
		start.Process.Envs[name] = cmp.Or(start.Process.Envs[name], value)
	}
	err = a.inside(ctx, id, func(envd wire.API) error {
		// An interactive shell ignores SIGTERM.
		p := process{envd: envd.Hiding(session.Env), stdout: session.Output, stderr: session.Output, stop: "SIGNAL_SIGKILL"}
		p.onStart = func(which started) {
			session.Forward(ctx, func(keys []byte) error {
				request := controlRequest{Process: which}
				request.Input.PTY = keys
				return control(ctx, envd, "SendInput", request)
			}, func(size providers.TerminalSize) error {
				return control(ctx, envd, "Update", controlRequest{Process: which, PTY: newPTY(size)})
			})
		}
		code, err = p.run(ctx, start)
		return err
	})
	return code, err
}

// process is one program in a sandbox, from its start to its end.
type process struct {
	envd           wire.API
	stdout, stderr io.Writer
	timeout        time.Duration
	onStart        func(started)
	// stop is the signal for a process whose caller leaves, since envd lets it run on.
	stop  string
	which started
}

func (p *process) run(ctx context.Context, start startRequest) (int, error) {
	code, err := p.follow(ctx, start)
	// After a fault of the provider's, a signal would only wait for the same fault.
	if _, fault := errors.AsType[*providers.Error](err); err != nil && !fault && p.which.PID != 0 {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), signalLimit)
		defer cancel()
		_ = control(ctx, p.envd, "SendSignal", controlRequest{Process: p.which, Signal: p.stop})
	}
	return code, err
}

func (p *process) follow(ctx context.Context, start startRequest) (int, error) {
	message, err := json.Marshal(start)
	if err != nil {
		return 0, providers.Errorf(providers.ErrRefused, "a script and its variables must be valid UTF-8")
	}
	req := post(processPath + "Start")
	req.Body, req.ContentType = frame(message), "application/connect+json"
	req.Header = http.Header{"Keepalive-Ping-Interval": {strconv.Itoa(seconds(keepalive))}}
	if p.timeout > 0 {
		req.Header.Set("Connect-Timeout-Ms", strconv.FormatInt(max(1, p.timeout.Milliseconds()), 10))
	}
	watched, hangUp := context.WithCancel(ctx)
	defer hangUp()
	silence := time.AfterFunc(longestSilence, hangUp)
	defer silence.Stop()
	code, err := p.stream(watched, req, silence)
	if err != nil && watched.Err() != nil && ctx.Err() == nil {
		err = providers.Errorf(providers.ErrUnavailable, "the sandbox has been silent for %s", longestSilence)
	}
	return code, err
}

func (p *process) stream(ctx context.Context, req wire.Request, silence *time.Timer) (int, error) {
	resp, err := p.envd.Do(ctx, req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	for {
		silence.Reset(longestSilence)
		next, err := readMessage(resp.Body)
		// A slow reader of the output is not a silent sandbox.
		silence.Stop()
		switch event := next.Event; {
		case err != nil:
			return 0, err
		case next.final:
			return 0, p.failure(next)
		case event.Start != nil:
			if p.which = *event.Start; p.onStart != nil {
				p.onStart(p.which)
			}
		case event.End != nil:
			// Reading to the end keeps the connection for the next call.
			silence.Reset(signalLimit)
			_, _ = io.CopyN(io.Discard, resp.Body, maxMessage)
			return event.End.code(), nil
		default:
			if err := errors.Join(write(p.stdout, event.Data.Stdout), write(p.stderr, event.Data.Stderr), write(p.stdout, event.Data.PTY)); err != nil {
				return 0, err
			}
		}
	}
}

func write(w io.Writer, data []byte) (err error) {
	if len(data) > 0 {
		_, err = w.Write(data)
	}
	return err
}

// failure explains a stream that finished before its process did.
func (p *process) failure(final message) error {
	text := p.envd.Scrub(cmp.Or(final.Error.Message, "the stream ended without an exit code"))
	switch code := final.Error.Code; {
	case code == "deadline_exceeded" && p.timeout > 0:
		return providers.Errorf(providers.ErrTimeout, "after %s", p.timeout)
	case p.which.PID == 0 && (code == "invalid_argument" || code == "unauthenticated"):
		return providers.Errorf(providers.ErrRefused, "%s", text)
	}
	return providers.Errorf(providers.ErrUnavailable, "%s", text)
}
