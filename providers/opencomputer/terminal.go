package opencomputer

import (
	"context"
	_ "embed"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coder/websocket"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

//go:embed launcher.sh
var launcherScript string

const hangUpLimit = 3 * time.Second

type terminalSize struct {
	Cols int `json:"cols,omitzero"`
	Rows int `json:"rows,omitzero"`
}

// Terminal returns 0 for any ending, since the service reports no exit code.
func (a *adapter) Terminal(ctx context.Context, id string, session providers.Terminal) (int, error) {
	launcher, err := a.writeLauncher(ctx, id, session)
	if err != nil {
		return 0, err
	}
	opened, err := wire.Send[struct {
		SessionID string `json:"sessionID"`
	}](ctx, a.api, at(http.MethodPost, id, "/pty"), struct {
		terminalSize
		Shell string `json:"shell"`
	}{terminalSize(session.Size), launcher})
	if err != nil {
		return 0, err
	}
	route := "/pty/" + url.PathEscape(opened.SessionID)
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), hangUpLimit)
		defer cancel()
		// A pause may be what ended the session, and this call might undo it.
		if a.checkRunning(ctx, id) == nil {
			_, _ = wire.Fetch[wire.None](ctx, a.api, at(http.MethodDelete, id, route))
		}
	}()
	return 0, a.attach(ctx, id, route, session)
}

// writeLauncher stores the session as a program, since a terminal takes a program's
// path and neither arguments nor variables.
func (a *adapter) writeLauncher(ctx context.Context, id string, session providers.Terminal) (string, error) {
	path := "/tmp/sandbar-terminal-" + model.RandomHex(16)
	var text strings.Builder
	text.WriteString(heedPauseNote())
	for _, variable := range session.Env {
		text.WriteString("export " + model.Quote(variable.Name+"="+variable.Value.Reveal()) + "\n")
	}
	return path, providers.RunChecked(ctx, a, id, "prepare a terminal", providers.Command{
		Script: "launcher=" + path + "\n" + launcherScript,
		Env:    []model.Variable{{Name: "SANDBAR_SESSION", Value: model.Secret(text.String() + session.Script)}},
		Stdout: io.Discard, Timeout: 30 * time.Second, Passive: true,
	})
}

func (a *adapter) attach(ctx context.Context, id, route string, session providers.Terminal) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	socket, err := a.api.Socket(ctx, at("", id, route).Path, nil)
	if err != nil {
		return err
	}
	defer func() { _ = socket.CloseNow() }()
	stream := websocket.NetConn(ctx, socket, websocket.MessageBinary)
	send := func(keys []byte) error { return socket.Write(ctx, websocket.MessageBinary, keys) }
	session.Forward(ctx, send, func(size providers.TerminalSize) error {
		_, err := wire.Send[wire.None](ctx, a.api, at(http.MethodPost, id, route+"/resize"), terminalSize(size))
		return err
	})
	if _, err := io.Copy(session.Output, stream); err != nil {
		return a.api.Broken(ctx, err)
	}
	return nil
}
