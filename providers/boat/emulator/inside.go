package emulator

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

const (
	maxOutput   = 8 << 20
	maxFile     = 5 << 20
	maxArgument = 128<<10 - 1
)

type outcome struct {
	Success  bool `json:"success"`
	ExitCode *int `json:"exitCode"`
	TimedOut bool `json:"timedOut"`
}

// limited passes on the first maxOutput bytes.
type limited struct {
	w    io.Writer
	seen int
}

func (l *limited) Write(p []byte) (int, error) {
	if kept := p[:min(len(p), max(maxOutput-l.seen, 0))]; len(kept) > 0 {
		_, _ = l.w.Write(kept)
	}
	l.seen += len(p)
	return len(p), nil
}

func command(w http.ResponseWriter, r *http.Request, b *box) *failure {
	body, err := emulate.ReadJSON[struct {
		Command        string `json:"command"`
		TimeoutSeconds *int   `json:"timeoutSeconds"`
		Stream         bool   `json:"stream"`
	}](r)
	if body.TimeoutSeconds == nil {
		body.TimeoutSeconds = new(30)
	}
	switch {
	case err != nil || body.Command == "" || len(body.Command) > maxArgument:
		return invalid("invalid_command", "command is missing or too long")
	case *body.TimeoutSeconds < 1 || *body.TimeoutSeconds > 600:
		return invalid("invalid_timeout", "timeoutSeconds must be 1 to 600")
	}
	run := func(stdout, stderr io.Writer) (outcome, error) {
		code, err := b.Run(context.WithoutCancel(r.Context()), providers.Command{
			Script: body.Command, Stdout: stdout, Stderr: stderr, Timeout: time.Duration(*body.TimeoutSeconds) * time.Second,
		})
		if errors.Is(err, providers.ErrTimeout) {
			return outcome{TimedOut: true}, nil
		}
		return outcome{Success: code == 0, ExitCode: &code}, err
	}
	if body.Stream {
		streamCommand(w, run)
		return nil
	}
	var stdout, stderr bytes.Buffer
	keptOut, keptErr := &limited{w: &stdout}, &limited{w: &stderr}
	result, err := run(keptOut, keptErr)
	if err != nil {
		return &failure{http.StatusBadGateway, "sandbox_direct_failed", err.Error()}
	}
	emulate.WriteJSON(w, http.StatusOK, struct {
		envelope
		outcome
		Stdout          string `json:"stdout"`
		Stderr          string `json:"stderr"`
		StdoutTruncated bool   `json:"stdoutTruncated"`
		StderrTruncated bool   `json:"stderrTruncated"`
	}{envelope{true, "command.finished"}, result, stdout.String(), stderr.String(), keptOut.seen > maxOutput, keptErr.seen > maxOutput})
	return nil
}

func line[T any](frame T) []byte { return append(emulate.JSON(frame), '\n') }

func streamCommand(w http.ResponseWriter, run func(stdout, stderr io.Writer) (outcome, error)) {
	stream := emulate.NewStream(w, "application/x-ndjson")
	defer stream.Close()
	frames := func(kind string) io.Writer {
		return &limited{w: stream.Frames(func(chunk []byte) []byte {
			return line(map[string]string{"type": kind, "data": string(chunk)})
		})}
	}
	stream.Send(line(map[string]string{"type": "started"}))
	result, err := run(frames("stdout"), frames("stderr"))
	if err != nil {
		stream.Send(line(map[string]string{"type": "error", "error": "sandbox_direct_failed", "message": err.Error()}))
		return
	}
	stream.Send(line(struct {
		Type string `json:"type"`
		outcome
	}{"exit", result}))
}

type file struct {
	Path     string `json:"path"`
	Encoding string `json:"encoding"`
	Content  []byte `json:"content,omitzero"`
}

func (f file) check() *failure {
	switch clean := path.Clean(f.Path); {
	case !strings.HasPrefix(clean, home+"/") && !strings.HasPrefix(clean, "/tmp/"):
		return invalid("invalid_path", "path must be under /home/user or /tmp")
	case f.Encoding != "base64":
		return invalid("invalid_encoding", "only base64 is emulated")
	case len(f.Content) > maxFile:
		return &failure{http.StatusRequestEntityTooLarge, "file_too_large", "The file is too large"}
	}
	return nil
}

func (f file) show(w http.ResponseWriter, kind string, size int, err error) *failure {
	switch {
	case errors.Is(err, providers.ErrNoFile):
		return notFound
	case errors.Is(err, providers.ErrNotRunning):
		return notReady
	case err != nil:
		return invalid("sandbox_direct_failed", err.Error())
	case size > maxFile:
		return invalid("sandbox_direct_failed", "file too large")
	}
	emulate.WriteJSON(w, http.StatusOK, struct {
		envelope
		file
		Success bool `json:"success"`
		Size    int  `json:"size"`
	}{envelope{true, kind}, f, true, size})
	return nil
}

func writeFile(w http.ResponseWriter, r *http.Request, b *box) *failure {
	f, err := emulate.ReadJSON[file](r)
	if err != nil {
		return invalid("invalid_json", err.Error())
	}
	if bad := f.check(); bad != nil {
		return bad
	}
	return file{Path: f.Path, Encoding: f.Encoding}.show(w, "file.written", len(f.Content), b.WriteFile(r.Context(), f.Path, f.Content))
}

const uploadPath = "/signed-files"

type upload struct {
	box  *box
	path string
}

func (s *service) signUpload(w http.ResponseWriter, r *http.Request, b *box) *failure {
	f, err := emulate.ReadJSON[file](r)
	if err != nil {
		return invalid("invalid_json", err.Error())
	}
	if bad := (file{Path: f.Path, Encoding: "base64"}).check(); bad != nil {
		return bad
	}
	signature := model.RandomHex(32)
	s.uploads.Put(signature, upload{b, f.Path})
	emulate.WriteJSON(w, http.StatusOK, struct {
		envelope
		URL    string `json:"url"`
		Method string `json:"method"`
		Path   string `json:"path"`
	}{envelope{true, "file.upload_url"}, "http://" + r.Host + uploadPath + "?signature=" + signature, http.MethodPut, f.Path})
	return nil
}

func (s *service) receiveUpload(w http.ResponseWriter, r *http.Request) *failure {
	allowed, ok := s.uploads.Get(r.URL.Query().Get("signature"))
	if !ok || r.Header.Get("Authorization") != "" {
		return &failure{http.StatusForbidden, "invalid_signature", "A signed address takes its signature, and no key"}
	}
	content, err := io.ReadAll(r.Body)
	if err == nil {
		err = allowed.box.WriteFile(r.Context(), allowed.path, content)
	}
	if err != nil {
		return internal(err)
	}
	w.WriteHeader(http.StatusOK)
	return nil
}

func readFile(w http.ResponseWriter, r *http.Request, b *box) *failure {
	f := file{Path: r.URL.Query().Get("path"), Encoding: r.URL.Query().Get("encoding")}
	if bad := f.check(); bad != nil {
		return bad
	}
	content, err := b.ReadFile(r.Context(), f.Path)
	f.Content = append([]byte{}, content...)
	return f.show(w, "file.read", len(content), err)
}
