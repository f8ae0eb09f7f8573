package vercel

import (
	"context"
	"encoding/json/v2"
	"net/url"
	"strings"

	"github.com/coder/websocket"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// control is a text frame of a terminal's socket, in either direction.
type control struct {
	Type    string   `json:"type"`
	Command string   `json:"command,omitzero"`
	Args    []string `json:"args,omitzero"`
	Env     []string `json:"env,omitzero"`
	Cwd     string   `json:"cwd,omitzero"`
	Cols    int      `json:"cols,omitzero"`
	Rows    int      `json:"rows,omitzero"`
	Code    int      `json:"code,omitzero"`
}

func (a *adapter) Terminal(ctx context.Context, id string, session providers.Terminal) (code int, err error) {
	err = a.sessions.Use(ctx, a, id, func(sessionID string) error {
		grant, err := wire.Send[struct {
			URL   string       `json:"url"`
			Token model.Secret `json:"token"`
		}](ctx, a.api, a.inSession(sessionID, "/interactive"), struct{}{})
		if err != nil {
			return err
		}
		if rest, ok := strings.CutPrefix(grant.URL, "ws"); ok {
			grant.URL = "http" + rest
		}
		base, err := wire.ParseOrigin(grant.URL)
		if err != nil {
			return err
		}
		// The account's key stays behind.
		code, err = attach(ctx, wire.API{Base: base, Secrets: []model.Secret{grant.Token}}, grant.Token, session)
		return err
	})
	return code, err
}

func attach(ctx context.Context, host wire.API, token model.Secret, session providers.Terminal) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	socket, err := host.Socket(ctx, "", url.Values{"token": {token.Reveal()}})
	if err != nil {
		return 0, err
	}
	defer func() { _ = socket.CloseNow() }()
	tell := func(message control) error {
		data, err := json.Marshal(message)
		if err != nil {
			return err
		}
		return socket.Write(ctx, websocket.MessageText, data)
	}
	start := control{
		Type: "start", Command: "sh", Args: []string{"-c", session.Script}, Env: []string{"TERM=xterm-256color"},
		Cwd: Home, Cols: session.Size.Cols, Rows: session.Size.Rows,
	}
	for _, variable := range session.Env {
		start.Env = append(start.Env, variable.Name+"="+variable.Value.Reveal())
	}
	if err := tell(start); err != nil {
		return 0, host.Broken(ctx, err)
	}
	session.Forward(ctx, func(keys []byte) error {
		return socket.Write(ctx, websocket.MessageBinary, keys)
	}, func(size providers.TerminalSize) error {
		return tell(control{Type: "resize", Cols: size.Cols, Rows: size.Rows})
	})
	for {
		var note control
		switch kind, data, err := socket.Read(ctx); {
		case websocket.CloseStatus(err) == websocket.StatusNormalClosure:
			return 0, nil
		case err != nil:
			return 0, host.Broken(ctx, err)
		case kind == websocket.MessageBinary:
			if _, err := session.Output.Write(data); err != nil {
				return 0, err
			}
		case json.Unmarshal(data, &note) == nil && note.Type == "exit":
			return note.Code, nil
		}
	}
}
