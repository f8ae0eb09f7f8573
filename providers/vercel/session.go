package vercel

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"sandbar/providers"
	"sandbar/providers/wire"
)

const (
	sigterm     = 15
	killedCode  = 128 + 9
	signalLimit = time.Second
)

// line is one line of a command's stream.
type line struct {
	Command *struct {
		ID       string `json:"id"`
		ExitCode *int   `json:"exitCode"`
	} `json:"command"`
	Stream string `json:"stream"`
	// Data is text, or an object when Stream is "error".
	Data jsontext.Value `json:"data"`
}

func (a *adapter) Run(ctx context.Context, id string, cmd providers.Command) (code int, err error) {
	err = a.sessions.Use(ctx, a, id, func(session string) error {
		var commandID string
		start := time.Now()
		code, err = a.stream(ctx, session, cmd, &commandID)
		if code == killedCode && cmd.Timeout > 0 && time.Since(start) >= cmd.Timeout {
			return providers.Errorf(providers.ErrTimeout, "after %s", cmd.Timeout)
		}
		// Vercel lets a command run on when its caller leaves.
		if _, fault := errors.AsType[*providers.Error](err); err != nil && !fault && commandID != "" {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), signalLimit)
			defer cancel()
			_, _ = wire.Send[wire.None](ctx, a.api, a.inSession(session, "/cmd/"+url.PathEscape(commandID)+"/kill"), struct {
				Signal int `json:"signal"`
			}{sigterm})
		}
		return err
	})
	return code, err
}

func (a *adapter) stream(ctx context.Context, session string, cmd providers.Command, commandID *string) (code int, err error) {
	req := a.inSession(session, "/cmd")
	req.ContentType = "application/json"
	req.Body, err = json.Marshal(struct {
		Command string            `json:"command"`
		Args    []string          `json:"args"`
		Env     map[string]string `json:"env"`
		Sudo    bool              `json:"sudo"`
		Wait    bool              `json:"wait"`
		Logs    bool              `json:"logs"`
		Timeout int64             `json:"timeout,omitzero"`
	}{"sh", []string{"-c", cmd.Script}, wire.Reveal(cmd.Env), false, true, true, cmd.Timeout.Milliseconds()})
	if err != nil {
		return 0, providers.Errorf(providers.ErrRefused, "a script and its variables must be valid UTF-8")
	}
	api := a.api.Hiding(cmd.Env)
	resp, err := api.Do(ctx, req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	var exitCode *int
	// Reading on after the exit code keeps the connection for the next call.
	for next, err := range wire.JSONLines[line](resp.Body) {
		switch {
		case err != nil && exitCode == nil:
			return 0, err
		case err != nil:
		case next.Command != nil:
			*commandID, exitCode = next.Command.ID, next.Command.ExitCode
		default:
			if err := next.deliver(api, cmd); err != nil {
				return 0, err
			}
		}
	}
	if exitCode == nil {
		return 0, providers.Errorf(providers.ErrUnavailable, "the stream ended without an exit code")
	}
	return *exitCode, nil
}

func (l line) deliver(api wire.API, cmd providers.Command) error {
	w := cmd.Stdout
	switch l.Stream {
	case "stdout":
	case "stderr":
		w = cmd.Stderr
	case "error":
		failure, _ := wire.Decode[struct {
			Message string `json:"message"`
		}](bytes.NewReader(l.Data))
		return providers.Errorf(providers.ErrUnavailable, "%s", api.Scrub(failure.Message))
	default:
		return nil
	}
	text, err := wire.Decode[string](bytes.NewReader(l.Data))
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}

// WriteFile does not compress: what is large has been compressed already.
func (a *adapter) WriteFile(ctx context.Context, id, path string, content []byte) error {
	body := bytes.NewBuffer(make([]byte, 0, len(content)+len(content)/1024+8192))
	zipped, _ := gzip.NewWriterLevel(body, gzip.NoCompression)
	archive := tar.NewWriter(zipped)
	header := tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o644, Size: int64(len(content)), ModTime: time.Now().Truncate(time.Second)}
	if err := archive.WriteHeader(&header); err != nil {
		return providers.Errorf(providers.ErrRefused, "%q cannot be a file's name", path)
	}
	_, _ = archive.Write(content)
	_ = archive.Close()
	_ = zipped.Close()
	return a.sessions.Use(ctx, a, id, func(session string) error {
		req := a.inSession(session, "/fs/write")
		req.Header, req.Body, req.ContentType = http.Header{"X-Cwd": {"/"}}, body.Bytes(), "application/gzip"
		_, err := wire.Fetch[wire.None](ctx, a.api, req)
		return err
	})
}

func (a *adapter) ReadFile(ctx context.Context, id, path string, w io.Writer) error {
	body, err := json.Marshal(map[string]string{"path": path})
	if err != nil {
		return providers.Errorf(providers.ErrRefused, "%q cannot be a file's name", path)
	}
	err = a.sessions.Use(ctx, a, id, func(session string) error {
		req := a.inSession(session, "/fs/read")
		req.Body, req.ContentType = body, "application/json"
		return a.api.Download(ctx, req, w)
	})
	// Use has ruled out that the sandbox is what is missing.
	if errors.Is(err, errMissing) {
		return providers.ErrNoFile
	}
	return err
}
