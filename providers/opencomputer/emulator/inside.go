package emulator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

const (
	// proxyLimit is when the hosted front end cuts a request.
	proxyLimit = 100 * time.Second
	maxOutput  = 1 << 20
)

type execRequest struct {
	Cmd     string            `json:"cmd"`
	Args    []string          `json:"args"`
	Envs    map[string]string `json:"envs"`
	Cwd     string            `json:"cwd"`
	Timeout int               `json:"timeout"`
}

func run(w http.ResponseWriter, r *http.Request, b box) error {
	req, err := read[execRequest](r)
	if err != nil || req.Cmd == "" {
		return cmp.Or(err, refuse(http.StatusBadRequest, "cmd is required"))
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), proxyLimit)
	defer cancel()
	var stdout, stderr strings.Builder
	code, err := b.Run(ctx, providers.Command{
		Script: emulate.Exec(req.Cwd, append([]string{req.Cmd}, req.Args...)...), Env: emulate.Variables(b.Data().envs, req.Envs),
		Stdout: &stdout, Stderr: &stderr, Timeout: time.Duration(cmp.Or(req.Timeout, 60)) * time.Second,
	})
	switch {
	case ctx.Err() != nil:
		http.Error(w, "a timeout occurred", 524)
		return nil
	case errors.Is(err, providers.ErrTimeout):
		// The service kills every process in the sandbox, and not only this one.
		if err := errors.Join(b.Pause(providers.PauseKeepsFiles), b.Resume()); err != nil {
			return err
		}
		code = -1
		stderr.WriteString("\nProcess timed out")
	case err != nil:
		return err
	}
	last := func(output string) string { return output[max(0, len(output)-maxOutput):] }
	return reply(w, http.StatusOK, struct {
		ExitCode int    `json:"exitCode"`
		Stdout   string `json:"stdout"`
		Stderr   string `json:"stderr"`
	}{code, last(stdout.String()), last(stderr.String())})
}

func readFile(w http.ResponseWriter, r *http.Request, b box) error {
	path := r.URL.Query().Get("path")
	content, err := b.ReadFile(r.Context(), path)
	if errors.Is(err, providers.ErrNoFile) {
		return fmt.Errorf("open %s: no such file or directory", path)
	} else if err == nil {
		_, _ = w.Write(content)
	}
	return err
}

func writeFile(w http.ResponseWriter, r *http.Request, b box) error {
	content, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	return noContent(w, b.WriteFile(r.Context(), r.URL.Query().Get("path"), content))
}

type previewPort struct {
	Hostname string `json:"hostname"`
	Port     int    `json:"port"`
}

func preview(w http.ResponseWriter, r *http.Request, b box) error {
	req, err := read[previewPort](r)
	if err != nil || req.Port < 1 || req.Port > 65535 || !b.Running() {
		return cmp.Or(err, refuse(http.StatusBadRequest, "a preview needs a port and a running sandbox"))
	}
	req.Hostname = fmt.Sprintf("%s-p%d.%s", b.ID, req.Port, emulate.Domain(r))
	return reply(w, http.StatusCreated, req)
}

func rotate(w http.ResponseWriter, _ *http.Request, b box) error {
	token := model.RandomHex(44)
	b.Update(func(d *data) { d.previewToken = token })
	return reply(w, http.StatusOK, struct {
		Token string `json:"previewAuthToken"`
	}{token})
}

// servePreview routes every port, whether or not a preview was asked for.
func (s *service) servePreview(w http.ResponseWriter, r *http.Request) {
	id, portText, _ := strings.Cut(emulate.Label(r), "-p")
	port, _ := strconv.Atoi(portText)
	b := s.Find(id)
	if b == nil {
		http.NotFound(w, r)
		return
	}
	if token := b.Data().previewToken; token != "" && token != cmp.Or(r.Header.Get("X-OC-Preview-Token"), emulate.Bearer(r)) {
		report(w, refuse(http.StatusUnauthorized, "this preview needs a token"))
		return
	}
	b.Proxy(w, r, port)
}

type terminalRequest struct {
	Cols  int    `json:"cols"`
	Rows  int    `json:"rows"`
	Shell string `json:"shell"`
}

func (t terminalRequest) size() providers.TerminalSize {
	return providers.TerminalSize{Cols: cmp.Or(t.Cols, 80), Rows: cmp.Or(t.Rows, 24)}
}

// terminal starts when it is attached to, and ends with its socket.
type terminal struct {
	terminalRequest
	resize chan providers.TerminalSize
}

func (s *service) openTerminal(w http.ResponseWriter, r *http.Request, _ box) error {
	req, err := read[terminalRequest](r)
	if err != nil {
		return err
	}
	id := model.RandomHex(8)
	s.terminals.Put(id, &terminal{req, make(chan providers.TerminalSize, 16)})
	return reply(w, http.StatusCreated, struct {
		SessionID string `json:"sessionID"`
	}{id})
}

func (s *service) terminal(r *http.Request) (*terminal, error) {
	if found, ok := s.terminals.Get(r.PathValue("session")); ok {
		return found, nil
	}
	return nil, refuse(http.StatusNotFound, "session not found")
}

func (s *service) attachTerminal(w http.ResponseWriter, r *http.Request, b box) error {
	session, err := s.terminal(r)
	if err != nil {
		return err
	}
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil
	}
	ctx, hangUp := context.WithCancel(r.Context())
	defer hangUp()
	stream := websocket.NetConn(r.Context(), socket, websocket.MessageBinary)
	// Closing the stream instead would cut the connection under its pending read.
	defer socket.Close(websocket.StatusNormalClosure, "")
	keys, keyboard := io.Pipe()
	defer keys.Close()
	go func() {
		defer hangUp()
		_, _ = io.Copy(keyboard, stream)
	}()
	_, _ = b.Terminal(ctx, providers.Terminal{
		Script: emulate.Exec("", cmp.Or(session.Shell, "/bin/bash")), Env: emulate.Variables(b.Data().envs),
		Input: keys, Output: stream, Size: session.size(), Resize: session.resize,
	})
	return nil
}

func (s *service) resizeTerminal(w http.ResponseWriter, r *http.Request, _ box) error {
	session, err := s.terminal(r)
	req, readErr := read[terminalRequest](r)
	if err = cmp.Or(err, readErr); err != nil {
		return err
	}
	select {
	case session.resize <- req.size():
	case <-r.Context().Done():
	}
	return noContent(w, nil)
}

func (s *service) closeTerminal(w http.ResponseWriter, r *http.Request, _ box) error {
	s.terminals.Forget(r.PathValue("session"))
	return noContent(w, nil)
}
