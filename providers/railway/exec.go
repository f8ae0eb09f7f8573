package railway

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

//go:embed server.js
var serverSource string

const (
	startCommand = `sh -c 'node -e "$GITTERM_EXEC_SERVER"'`
	tokenHeader  = "X-Gitterm-Token"
	portHeader   = "X-Gitterm-Port"
)

// errAtEdge marks an answer from Railway's edge in place of the command server.
var errAtEdge = errors.New("answered by Railway's edge")

// server returns the API of a service's command server.
func (a *adapter) server(s service) (wire.API, error) {
	// Plain HTTP, which ParseOrigin allows only to this machine, follows the API's own.
	base, err := wire.ParseOrigin(a.api.Base.Scheme + "://" + s.domain)
	return wire.API{
		Base:     base,
		Header:   http.Header{tokenHeader: {s.token.Reveal()}},
		Secrets:  []model.Secret{s.token},
		Classify: classifyServer,
	}, err
}

// classifyServer tells the server's errors, whose bodies are empty, from the edge's.
func classifyServer(resp *http.Response, body []byte, failure *providers.Error) {
	switch status := resp.StatusCode; {
	case status == http.StatusUnauthorized:
		failure.Message = "the sandbox's command server does not accept its token"
	case status == http.StatusNotFound && len(body) == 0 && resp.Request.Method == http.MethodGet && resp.Header.Get("X-Railway-Fallback") == "":
		failure.Kind, failure.Message = providers.ErrNoFile, ""
	case status == http.StatusNotFound, status == http.StatusBadGateway, status == http.StatusServiceUnavailable:
		failure.Kind = errAtEdge
	}
}

// answers reports whether the command server is up. It costs no API request.
func (a *adapter) answers(ctx context.Context, s service) bool {
	server, err := a.server(s)
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err = wire.Fetch[wire.None](ctx, server, wire.Request{Path: "/healthz"})
	return err == nil
}

// withServer makes a call to the command server. The API is asked only about a
// sandbox that is not known to be running, or whose server is not there.
func (a *adapter) withServer(ctx context.Context, id string, call func(wire.API) error) error {
	s, _ := a.services.Get(id)
	if !s.owned || s.info.State != model.Running || s.starting() {
		info, err := a.Get(ctx, id)
		if err = cmp.Or(err, info.RequireRunning()); err != nil {
			return err
		}
		s, _ = a.services.Get(id)
	}
	server, err := a.server(s)
	if err != nil {
		return err
	}
	if err = call(server); errors.Is(err, errAtEdge) {
		return providers.Explain(ctx, a, id, providers.Errorf(providers.ErrUnavailable, "the command server at %s does not answer", server.Base.Host))
	}
	return err
}

type runRequest struct {
	Command   string            `json:"command"`
	Env       map[string]string `json:"env,omitempty"`
	TimeoutMs int64             `json:"timeoutMs"`
}

func (a *adapter) Run(ctx context.Context, id string, cmd providers.Command) (int, error) {
	cmd.Timeout = cmp.Or(cmd.Timeout, maxCall)
	// Gitterm's server leaves input open, kills only the shell, and hands its own
	// PORT down to dev servers, which then cannot listen. The line mends all three.
	request := runRequest{
		Command:   `[ "$PORT" != ` + strconv.Itoa(serverPort) + ` ] || unset PORT; ` + cmd.Line(),
		Env:       wire.Reveal(cmd.Env),
		TimeoutMs: (cmd.Timeout + 10*time.Second).Milliseconds(),
	}
	var reply wire.Finished
	var started time.Time
	err := a.withServer(ctx, id, func(server wire.API) (err error) {
		started = time.Now()
		reply, err = wire.Send[wire.Finished](ctx, server, wire.Request{Method: http.MethodPost, Path: "/run"}, request)
		return err
	})
	switch {
	case err != nil:
		return 0, err
	case reply.ExitCode == nil:
		return 0, errIncomplete
	case *reply.ExitCode < 0:
		return 0, providers.Errorf(providers.ErrRefused, "the command server could not start sh (errno %d)", -*reply.ExitCode)
	}
	if err := reply.Relay(cmd); err != nil {
		return 0, err
	}
	return cmd.Outcome(*reply.ExitCode, started)
}

func (a *adapter) WriteFile(ctx context.Context, id, path string, content []byte) error {
	return a.withServer(ctx, id, func(server wire.API) error {
		_, err := wire.Fetch[wire.None](ctx, server, wire.Request{
			Method: http.MethodPut, Path: "/file", Query: url.Values{"path": {path}}, Body: content, ContentType: "application/octet-stream",
		})
		return err
	})
}

func (a *adapter) ReadFile(ctx context.Context, id, path string, w io.Writer) error {
	return a.withServer(ctx, id, func(server wire.API) error {
		resp, err := server.Do(ctx, wire.Request{Path: "/file", Query: url.Values{"path": {path}}})
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		_, err = io.Copy(w, resp.Body)
		return err
	})
}

// Port returns both headers, and a proxy must set both on every request: the
// token without the port reaches the command server itself.
func (a *adapter) Port(ctx context.Context, id string, port int, _ providers.Visibility) (endpoint providers.Endpoint, err error) {
	if port == serverPort || port < 1 || port > 65535 {
		return endpoint, providers.Errorf(providers.ErrRefused, "Railway cannot preview port %d: use one from 1 to 65535 other than the command server's %d", port, serverPort)
	}
	err = a.withServer(ctx, id, func(server wire.API) error {
		if _, err := wire.Fetch[wire.None](ctx, server, wire.Request{Path: "/healthz"}); err != nil {
			return err
		}
		endpoint = providers.Endpoint{URL: server.Base, Header: server.Header}
		endpoint.Header.Set(portHeader, strconv.Itoa(port))
		return nil
	})
	return endpoint, err
}
