package emulator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"strconv"
	"time"

	"sandbar/providers"
	"sandbar/providers/emulate"
)

const (
	maxGittermBody   = 32 << 20
	maxGittermOutput = 16 << 20
)

// serveAsGitterm is the protocol of Gitterm's command server, with its limits:
// no WebSockets, input that never ends, and its own PORT in every command.
func serveAsGitterm(w http.ResponseWriter, r *http.Request, b *box) {
	port, _ := strconv.Atoi(r.Header.Get("X-Gitterm-Port"))
	token, file := b.Data().variables["GITTERM_EXEC_TOKEN"], r.URL.Query().Get("path")
	switch call := r.Method + " " + r.URL.Path; {
	case r.Header.Get("Upgrade") != "":
		panic(http.ErrAbortHandler)
	case r.URL.Path == "/healthz" && r.Header.Get("X-Gitterm-Port") == "":
		_, _ = io.WriteString(w, "ok")
	case token == "" || r.Header.Get("X-Gitterm-Token") != token:
		w.WriteHeader(http.StatusUnauthorized)
	case port != 0:
		r.Header.Del("X-Gitterm-Token")
		r.Header.Del("X-Gitterm-Port")
		b.Proxy(w, r, port)
	case call == "POST /run":
		r.Body = io.NopCloser(bytes.NewReader(boundedBody(r)))
		finish(w, runAsGitterm(w, r, b))
	case call == "PUT /file" && path.IsAbs(file):
		finish(w, b.WriteFile(r.Context(), file, boundedBody(r)))
	case call == "GET /file" && path.IsAbs(file):
		content, err := b.ReadFile(r.Context(), file)
		if finish(w, err); err == nil {
			_, _ = w.Write(content)
		}
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func boundedBody(r *http.Request) []byte {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxGittermBody+1))
	if err != nil || len(body) > maxGittermBody {
		panic(http.ErrAbortHandler)
	}
	return body
}

func finish(w http.ResponseWriter, err error) {
	if errors.Is(err, providers.ErrNoFile) {
		w.WriteHeader(http.StatusNotFound)
	} else if err != nil {
		w.WriteHeader(http.StatusInternalServerError)
	}
}

func runAsGitterm(w http.ResponseWriter, r *http.Request, b *box) error {
	request, err := emulate.ReadJSON[struct {
		Command   string            `json:"command"`
		Cwd       string            `json:"cwd"`
		Env       map[string]string `json:"env"`
		TimeoutMs int               `json:"timeoutMs"`
	}](r)
	if err != nil {
		return err
	}
	input, openEnd := io.Pipe()
	defer openEnd.Close()
	var stdout, stderr bytes.Buffer
	code, err := b.Run(context.WithoutCancel(r.Context()), providers.Command{
		Script: emulate.Exec(request.Cwd) + "\n" + request.Command,
		Env:    emulate.Variables(map[string]string{"PORT": b.Data().variables["PORT"]}, request.Env),
		Stdin:  input, Stdout: &stdout, Stderr: &stderr,
		Timeout: time.Duration(cmp.Or(request.TimeoutMs, 60_000)) * time.Millisecond,
	})
	if errors.Is(err, providers.ErrTimeout) {
		code = 137
	} else if err != nil {
		return err
	}
	stdout.Truncate(min(stdout.Len(), maxGittermOutput))
	stderr.Truncate(min(stderr.Len(), maxGittermOutput-stdout.Len()))
	emulate.WriteJSON(w, http.StatusOK, object{"exitCode": code, "stdout": stdout.String(), "stderr": stderr.String()})
	return nil
}
