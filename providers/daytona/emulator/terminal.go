package emulator

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json/v2"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"sandbar/providers"
	"sandbar/providers/daytona"
	"sandbar/providers/emulate"
)

// The subprotocols that the SDK offers.
const (
	exitControl = "X-Daytona-Pty-Exit-Control"
	envsPrefix  = "X-Daytona-Pty-Envs~"
)

type terminalInfo struct {
	ID        string            `json:"id"`
	Cols      int               `json:"cols"`
	Rows      int               `json:"rows"`
	Cwd       string            `json:"cwd"`
	Envs      map[string]string `json:"envs"`
	LazyStart bool              `json:"lazyStart"`
	Active    bool              `json:"active"`
	CreatedAt time.Time         `json:"createdAt"`
}

// terminal is a shell whose output goes to the socket attached to it, if any.
type terminal struct {
	*emulate.Process
	info   terminalInfo
	socket atomic.Pointer[websocket.Conn]
}

func (s *service) newTerminal(b *box, info terminalInfo) *terminal {
	t := &terminal{info: info}
	cmd := emulate.Program(cmp.Or(info.Cwd, daytona.Home), []string{"bash", "-i"}, b.Data().Env, info.Envs)
	cmd.Stdout = emulate.WriterFunc(func(p []byte) (int, error) {
		if socket := t.socket.Load(); socket != nil {
			_ = socket.Write(context.Background(), websocket.MessageBinary, p)
		}
		return len(p), nil
	})
	t.Process = b.NewTerminal(cmd, providers.TerminalSize{Cols: cmp.Or(info.Cols, 80), Rows: cmp.Or(info.Rows, 24)})
	s.terminals.Put(b.ID+"/"+info.ID, t)
	return t
}

func (s *service) createTerminal(w http.ResponseWriter, r *http.Request, b *box) {
	info, err := emulate.ReadJSON[terminalInfo](r)
	if refused(w, r, err) {
		return
	}
	if t := s.newTerminal(b, info); !info.LazyStart {
		t.Start()
	}
	emulate.WriteJSON(w, http.StatusCreated, map[string]string{"sessionId": info.ID})
}

func (s *service) createAndConnect(w http.ResponseWriter, r *http.Request, b *box) {
	query := r.URL.Query()
	info := terminalInfo{ID: query.Get("id"), Cwd: query.Get("cwd")}
	info.Cols, _ = strconv.Atoi(query.Get("cols"))
	info.Rows, _ = strconv.Atoi(query.Get("rows"))
	for protocol := range strings.SplitSeq(r.Header.Get("Sec-WebSocket-Protocol"), ",") {
		if encoded, ok := strings.CutPrefix(strings.TrimSpace(protocol), envsPrefix); ok {
			envs, _ := base64.RawURLEncoding.DecodeString(encoded)
			if refused(w, r, json.Unmarshal(envs, &info.Envs)) {
				return
			}
		}
	}
	connect(w, r, s.newTerminal(b, info))
}

func (s *service) withTerminal(serve func(http.ResponseWriter, *http.Request, *terminal)) func(http.ResponseWriter, *http.Request, *box) {
	return func(w http.ResponseWriter, r *http.Request, b *box) {
		if t, found := s.terminals.Get(b.ID + "/" + r.PathValue("pty")); found {
			serve(w, r, t)
		} else {
			fail(w, r, http.StatusNotFound, "PTY session not found")
		}
	}
}

type control struct {
	Type     string `json:"type,omitzero"`
	Status   string `json:"status,omitzero"`
	ExitCode *int   `json:"exitCode,omitzero"`
}

func connect(w http.ResponseWriter, r *http.Request, t *terminal) {
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{exitControl}})
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	ctx := r.Context()
	_ = socket.Write(ctx, websocket.MessageText, emulate.JSON(control{Type: "control", Status: "connected"}))
	t.socket.Store(socket)
	t.Start()
	if !t.Attend(ctx, socket, func(keys []byte) { _, _ = t.Input.Write(keys) }) {
		return
	}
	if socket.Subprotocol() == exitControl {
		_ = socket.Write(ctx, websocket.MessageText, emulate.JSON(control{Type: "control", Status: "exited", ExitCode: &t.Code}))
	}
	_ = socket.Close(websocket.StatusNormalClosure, string(emulate.JSON(control{ExitCode: &t.Code})))
}

func resize(w http.ResponseWriter, r *http.Request, t *terminal) {
	size, err := emulate.ReadJSON[terminalInfo](r)
	switch {
	case refused(w, r, err):
	case min(size.Cols, size.Rows) < 1 || max(size.Cols, size.Rows) > 1000:
		fail(w, r, http.StatusBadRequest, "cols and rows must be between 1 and 1000")
	default:
		t.Resize(r.Context(), providers.TerminalSize{Cols: size.Cols, Rows: size.Rows})
		info := t.info
		info.Cols, info.Rows, info.Active = size.Cols, size.Rows, true
		emulate.WriteJSON(w, http.StatusOK, info)
	}
}

func kill(w http.ResponseWriter, _ *http.Request, t *terminal) {
	t.Kill()
	emulate.WriteJSON(w, http.StatusOK, struct{}{})
}
