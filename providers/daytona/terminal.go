package daytona

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"

	"github.com/coder/websocket"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// A terminal always starts a shell, so the script travels in a variable and one
// typed line replaces the shell with it. What comes before the script's first
// output, startMark, is the shell's prompt and echo.
const (
	scriptVariable = "SANDBAR_TERMINAL"
	launchLine     = ` exec sh -c "$` + scriptVariable + `"` + "\n"
	startMark      = "[sandbar terminal]"
	scriptPrelude  = "unset " + scriptVariable + "; printf '" + startMark + "'\n"
)

type terminalSize struct {
	Cols int `json:"cols"`
	Rows int `json:"rows"`
}

func fit(size providers.TerminalSize) terminalSize {
	return terminalSize{min(max(size.Cols, 1), 1000), min(max(size.Rows, 1), 1000)}
}

func (a *adapter) Terminal(ctx context.Context, id string, session providers.Terminal) (code int, err error) {
	request := struct {
		terminalSize
		ID        string            `json:"id"`
		Envs      map[string]string `json:"envs"`
		LazyStart bool              `json:"lazyStart"`
	}{fit(session.Size), "sandbar-" + model.RandomHex(12), wire.Reveal(session.Env), true}
	request.Envs[scriptVariable] = scriptPrelude + session.Script
	route := "/process/pty/" + request.ID
	err = a.inside(ctx, id, func(toolbox wire.API) error {
		toolbox = toolbox.Hiding(session.Env)
		if _, err := wire.Send[wire.None](ctx, toolbox, wire.Request{Method: http.MethodPost, Path: "/process/pty"}, request); err != nil {
			return err
		}
		if code, err = attach(ctx, toolbox, route, session); err != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyLimit)
			defer cancel()
			_, _ = wire.Fetch[wire.None](ctx, toolbox, wire.Request{Method: http.MethodDelete, Path: route})
		}
		return err
	})
	return code, err
}

// control is a text frame, or the reason with which the socket closes.
type control struct {
	Status   string `json:"status"`
	Error    string `json:"error"`
	ExitCode *int   `json:"exitCode"`
}

func attach(ctx context.Context, toolbox wire.API, route string, session providers.Terminal) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	socket, err := toolbox.Socket(ctx, route+"/connect", nil)
	if err != nil {
		return 0, err
	}
	defer func() { _ = socket.CloseNow() }()
	send := func(keys []byte) error { return socket.Write(ctx, websocket.MessageBinary, keys) }
	if err := send([]byte(launchLine)); err != nil {
		return 0, toolbox.Broken(ctx, err)
	}
	output := &afterMark{w: session.Output, found: func() {
		session.Forward(ctx, send, func(size providers.TerminalSize) error {
			_, err := wire.Send[wire.None](ctx, toolbox, wire.Request{Method: http.MethodPost, Path: route + "/resize"}, fit(size))
			return err
		})
	}}
	for {
		kind, data, err := socket.Read(ctx)
		if closed, ok := errors.AsType[websocket.CloseError](err); ok {
			data = []byte(closed.Reason)
		}
		var note control
		if kind != websocket.MessageBinary {
			_ = json.Unmarshal(data, &note)
		}
		switch {
		case note.ExitCode != nil:
			return *note.ExitCode, nil
		case note.Status == "exited" || websocket.CloseStatus(err) == websocket.StatusNormalClosure:
			return 0, nil
		case note.Status == "error":
			return 0, providers.Errorf(providers.ErrRefused, "%s", toolbox.Scrub(note.Error))
		case err != nil:
			return 0, toolbox.Broken(ctx, err)
		case kind == websocket.MessageBinary:
			if err := output.write(data); err != nil {
				return 0, err
			}
		}
	}
}

// afterMark passes on what follows the first startMark.
type afterMark struct {
	w     io.Writer
	found func()
	// tail is the end of what was dropped, in case the mark spans two frames.
	tail   []byte
	passed bool
}

func (m *afterMark) write(data []byte) error {
	if !m.passed {
		m.tail = append(m.tail[max(0, len(m.tail)-len(startMark)):], data...)
		if _, data, m.passed = bytes.Cut(m.tail, []byte(startMark)); !m.passed {
			return nil
		}
		m.found()
	}
	_, err := m.w.Write(data)
	return err
}
