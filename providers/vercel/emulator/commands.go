package emulator

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
	"sandbar/providers/vercel"
)

const terminalPath = "/interactive"

type commandView struct {
	ID        string   `json:"id"`
	Name      string   `json:"name"`
	Args      []string `json:"args"`
	Cwd       string   `json:"cwd"`
	SessionID string   `json:"sessionId"`
	StartedAt int64    `json:"startedAt"`
	ExitCode  *int     `json:"exitCode"`
}

type command struct {
	*emulate.Process
	view commandView
}

func (c commandView) line() []byte {
	return append(emulate.JSON(map[string]commandView{"command": c}), '\n')
}

func logLine[T any](stream string, data T) []byte {
	return append(emulate.JSON(struct {
		Stream string `json:"stream"`
		Data   T      `json:"data"`
	}{stream, data}), '\n')
}

// run serves the waited, streamed form of a command, the only one that is emulated.
func (s *service) run(w http.ResponseWriter, r *http.Request, b *box) {
	body, err := emulate.ReadJSON[struct {
		Command string            `json:"command"`
		Args    []string          `json:"args"`
		Cwd     string            `json:"cwd"`
		Env     map[string]string `json:"env"`
		Wait    bool              `json:"wait"`
		Logs    bool              `json:"logs"`
		Timeout int64             `json:"timeout"`
	}](r)
	if err == nil && (!body.Wait || !body.Logs) {
		err = errors.New("the emulator needs `wait` and `logs`")
	}
	if refused(w, err) {
		return
	}
	stream := emulate.NewStream(w, "application/x-ndjson")
	defer stream.Close()
	logs := func(name string) io.Writer {
		return stream.Frames(func(chunk []byte) []byte { return logLine(name, string(chunk)) })
	}
	view := commandView{"cmd_" + model.RandomHex(24), body.Command, body.Args, resolve("", body.Cwd), b.Data().session(), time.Now().UnixMilli(), nil}
	cmd := emulate.Program(view.Cwd, append([]string{body.Command}, body.Args...), b.Data().env, body.Env)
	cmd.Stdout, cmd.Stderr, cmd.Timeout = logs("stdout"), logs("stderr"), time.Duration(body.Timeout)*time.Millisecond
	p := b.NewProcess(cmd, false)
	s.commands.Put(view.ID, &command{p, view})
	stream.Send(view.line())
	p.Start()
	go func() {
		<-p.Done
		s.commands.Forget(view.ID)
	}()
	select {
	case <-p.Done:
	case <-r.Context().Done():
		return
	}
	finished := view
	switch {
	case p.Err == nil:
		finished.ExitCode = &p.Code
	case errors.Is(p.Err, providers.ErrTimeout) || errors.Is(p.Err, emulate.ErrKilled):
		finished.ExitCode = new(128 + 9)
	default:
		stream.Send(logLine("error", problem{"sandbox_stream_closed", "Sandbox stream was closed and is not accepting commands."}))
		return
	}
	stream.Send(finished.line())
}

func (s *service) kill(w http.ResponseWriter, r *http.Request, _ *box) {
	if c, found := s.commands.Get(r.PathValue("cmd")); found {
		c.Kill()
		emulate.WriteJSON(w, http.StatusOK, map[string]commandView{"command": c.view})
	} else {
		fail(w, http.StatusNotFound, "not_found", "Command not found.")
	}
}

func interactive(w http.ResponseWriter, r *http.Request, b *box) {
	emulate.WriteJSON(w, http.StatusOK, map[string]string{"url": "ws://" + r.Host + terminalPath, "token": b.Data().terminalToken})
}

type control struct {
	Type    string   `json:"type"`
	Command string   `json:"command,omitzero"`
	Args    []string `json:"args,omitzero"`
	Env     []string `json:"env,omitzero"`
	Cwd     string   `json:"cwd,omitzero"`
	Cols    int      `json:"cols,omitzero"`
	Rows    int      `json:"rows,omitzero"`
	Code    int      `json:"code"`
}

func (s *service) terminal(w http.ResponseWriter, r *http.Request) {
	b := s.FindFunc(func(b *box) bool { return b.Data().terminalToken == r.URL.Query().Get("token") })
	if b == nil || r.Header.Get("Authorization") != "" {
		http.Error(w, "a terminal takes its own token and no other", http.StatusUnauthorized)
		return
	}
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(1 << 20)
	ctx := r.Context()
	var start control
	if _, data, err := socket.Read(ctx); err != nil || json.Unmarshal(data, &start) != nil || start.Type != "start" {
		return
	}
	env := map[string]string{}
	for _, pair := range start.Env {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	cmd := emulate.Program(cmp.Or(start.Cwd, vercel.Home), append([]string{start.Command}, start.Args...), b.Data().env, env)
	cmd.Stdout = websocket.NetConn(context.WithoutCancel(ctx), socket, websocket.MessageBinary)
	p := b.NewTerminal(cmd, providers.TerminalSize{Cols: start.Cols, Rows: start.Rows})
	p.Start()
	defer p.Kill()
	ended := p.Attend(ctx, socket, func(data []byte) {
		var note control
		if json.Unmarshal(data, &note) == nil && note.Type == "resize" {
			p.Resize(ctx, providers.TerminalSize{Cols: note.Cols, Rows: note.Rows})
		}
	})
	if ended && p.Err == nil {
		_ = socket.Write(ctx, websocket.MessageText, emulate.JSON(control{Type: "exit", Code: p.Code}))
		_ = socket.Close(websocket.StatusNormalClosure, "")
	}
}
