package emulator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"time"

	"sandbar/providers"
	"sandbar/providers/daytona"
	"sandbar/providers/emulate"
)

func (s *service) routeToolbox() {
	s.route(map[string]func(http.ResponseWriter, *http.Request, *box){
		"POST /toolbox/{id}/process/execute":           execute,
		"POST /toolbox/{id}/files/bulk-upload":         upload,
		"POST /toolbox/{id}/files/bulk-download":       downloadMany,
		"GET /toolbox/{id}/files/download":             download,
		"GET /toolbox/{id}/system/metrics":             metrics,
		"POST /toolbox/{id}/process/pty":               s.createTerminal,
		"GET /toolbox/{id}/process/pty/create-connect": s.createAndConnect,
		"GET /toolbox/{id}/process/pty/{pty}/connect":  s.withTerminal(connect),
		"POST /toolbox/{id}/process/pty/{pty}/resize":  s.withTerminal(resize),
		"DELETE /toolbox/{id}/process/pty/{pty}":       s.withTerminal(kill),
	})
}

// execute feeds the text to a shell's input, and answers with both streams as one string.
func execute(w http.ResponseWriter, r *http.Request, b *box) {
	body, err := emulate.ReadJSON[struct {
		Command string            `json:"command"`
		Cwd     string            `json:"cwd"`
		Envs    map[string]string `json:"envs"`
		Timeout int               `json:"timeout"`
	}](r)
	if refused(w, r, err) {
		return
	}
	var output bytes.Buffer
	code, err := b.Run(context.WithoutCancel(r.Context()), providers.Command{
		Script:  emulate.Exec(cmp.Or(body.Cwd, daytona.Home), "bash") + " 2>&1",
		Env:     emulate.Variables(b.Data().Env, body.Envs),
		Stdin:   strings.NewReader(body.Command),
		Stdout:  &output,
		Timeout: time.Duration(cmp.Or(body.Timeout, 10)) * time.Second,
	})
	switch {
	case errors.Is(err, providers.ErrTimeout):
		failWithCode(w, r, http.StatusRequestTimeout, "PROCESS_EXECUTION_TIMEOUT", "command execution timeout")
	case err != nil:
		fail(w, r, http.StatusBadGateway, "%v", err)
	default:
		emulate.WriteJSON(w, http.StatusOK, struct {
			ExitCode int    `json:"exitCode"`
			Result   string `json:"result"`
		}{code, output.String()})
	}
}

func upload(w http.ResponseWriter, r *http.Request, b *box) {
	form, err := r.MultipartReader()
	paths := map[string]string{}
	for err == nil {
		var part *multipart.Part
		if part, err = form.NextPart(); err != nil {
			break
		}
		var content []byte
		content, err = io.ReadAll(part)
		switch index, field, _ := strings.Cut(part.FormName(), "."); {
		case err != nil:
		case field == "path":
			paths[index] = string(content)
		case paths[index] == "":
			err = errors.New(index + ": missing .path metadata")
		default:
			err = b.WriteFile(r.Context(), paths[index], content)
		}
	}
	if !errors.Is(err, io.EOF) {
		emulate.WriteJSON(w, http.StatusBadRequest, map[string][]string{"errors": {err.Error()}})
	}
}

func download(w http.ResponseWriter, r *http.Request, b *box) {
	w.Header().Set("Content-Type", "application/octet-stream")
	if err := b.ServeFile(w, r, r.URL.Query().Get("path")); errors.Is(err, providers.ErrNoFile) {
		failWithCode(w, r, http.StatusNotFound, "FILE_NOT_FOUND", "file not found")
	} else {
		refused(w, r, err)
	}
}

func downloadMany(w http.ResponseWriter, r *http.Request, b *box) {
	body, err := emulate.ReadJSON[struct {
		Paths []string `json:"paths"`
	}](r)
	if refused(w, r, err) {
		return
	}
	form := multipart.NewWriter(w)
	defer form.Close()
	w.Header().Set("Content-Type", form.FormDataContentType())
	for _, path := range body.Paths {
		field := "file"
		content, err := b.ReadFile(r.Context(), path)
		if err != nil {
			field, content = "error", []byte(err.Error())
		}
		if part, err := form.CreateFormFile(field, path); err == nil {
			_, _ = part.Write(content)
		}
	}
}

func metrics(w http.ResponseWriter, r *http.Request, b *box) {
	if sample, err := b.Metrics(r.Context(), b.Data().CPU, int64(b.Data().Memory)<<30); !refused(w, r, err) {
		emulate.WriteJSON(w, http.StatusOK, sample)
	}
}
