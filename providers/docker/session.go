package docker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/moby/moby/client"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const (
	// noDetaching replaces the keys on which an engine drops a session, since
	// they cannot be turned off and the default starts with ctrl-p.
	noDetaching = "ctrl-^,q,7,z,ctrl-a,x,3,ctrl-],k,9,ctrl-e,j"
	killLimit   = 15 * time.Second
)

// session is one script under way.
type session struct {
	*provider
	container, id string
	stream        client.HijackedResponse
	// announced is closed once pid is set: the API cannot signal a script, so
	// its first line of output says which process group it leads.
	announced chan struct{}
	pid       int
}

func (p *provider) begin(ctx context.Context, id, prelude, script string, env []model.Variable, options client.ExecCreateOptions) (*session, error) {
	if err := p.own(ctx, id); err != nil {
		return nil, err
	}
	options.Cmd = []string{"sh", "-c", prelude + `echo $$ >&2; exec sh -c "$0"`, script}
	options.AttachStdout, options.AttachStderr, options.DetachKeys = true, true, noDetaching
	for _, variable := range env {
		options.Env = append(options.Env, variable.Name+"="+variable.Value.Reveal())
	}
	created, err := p.engine.ExecCreate(ctx, id, options)
	if err != nil {
		return nil, p.explain(ctx, id, err)
	}
	attached, err := p.engine.ExecAttach(ctx, created.ID, client.ExecAttachOptions{TTY: options.TTY})
	if err != nil {
		return nil, p.explain(ctx, id, err)
	}
	return &session{provider: p, container: id, id: created.ID, stream: attached.HijackedResponse, announced: make(chan struct{})}, nil
}

// announcement takes the first line of a stream for the session, and passes on the rest.
type announcement struct {
	*session
	rest io.Writer
	line []byte
}

func (a *announcement) Write(p []byte) (int, error) {
	size := len(p)
	if a.pid == 0 {
		start, after, whole := bytes.Cut(p, []byte("\n"))
		a.line = append(a.line, start...)
		if !whole && len(a.line) < 1024 {
			return size, nil
		}
		pid, _ := strconv.Atoi(strings.TrimSpace(string(a.line)))
		if pid <= 1 || !whole {
			return 0, providers.Errorf(providers.ErrRefused, "sh did not start: %s", model.Printable(string(a.line)))
		}
		a.pid, p = pid, after
		close(a.announced)
	}
	if len(p) == 0 {
		return size, nil
	}
	_, err := a.rest.Write(p)
	return size, err
}

// follow copies input and output until the script ends. If anything else ends the
// session, the script gets the signal first, so that it never takes cut input for whole.
func (s *session) follow(ctx context.Context, signal string, input io.Reader, copyOutput func() error) (int, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	if input != nil {
		go s.feed(ctx, input, fail)
	}
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		if err := copyOutput(); err != nil {
			fail(err)
		}
	}()
	select {
	case <-copied:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		s.kill(context.WithoutCancel(ctx), signal, copied)
	}
	s.stream.Close()
	<-copied
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return s.exitCode(ctx)
}

func (s *session) feed(ctx context.Context, input io.Reader, fail func(error)) {
	select {
	case <-s.announced:
	case <-ctx.Done():
		return
	}
	buffer := make([]byte, 128<<10)
	for {
		n, err := input.Read(buffer)
		if _, err := s.stream.Conn.Write(buffer[:n]); err != nil {
			// The script need not read all of its input.
			return
		}
		if errors.Is(err, io.EOF) {
			_ = s.stream.CloseWrite()
			return
		} else if err != nil {
			fail(err)
			return
		}
	}
}

func (s *session) kill(ctx context.Context, signal string, copied <-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, killLimit)
	defer cancel()
	select {
	case <-s.announced:
	case <-copied:
	case <-ctx.Done():
		return
	}
	if s.pid == 0 {
		return
	}
	script := fmt.Sprintf("kill -%s -%d", signal, s.pid)
	if killer, err := s.begin(ctx, s.container, "", script, nil, client.ExecCreateOptions{}); err == nil {
		defer killer.stream.Close()
		defer context.AfterFunc(ctx, killer.stream.Close)()
		_, _ = io.Copy(io.Discard, killer.stream.Reader)
	}
}

// exitCode allows the engine a moment to record it. A script that runs on after
// that has lost its stream.
func (s *session) exitCode(ctx context.Context) (int, error) {
	if s.pid == 0 {
		return 0, s.explain(ctx, s.container, errors.New("sh did not start"))
	}
	for wait := time.Millisecond; wait < 5*time.Second; wait *= 2 {
		state, err := s.inspect(ctx)
		if err != nil || !state.Running {
			return state.ExitCode, s.explain(ctx, s.container, err)
		}
		if err := providers.Sleep(ctx, wait); err != nil {
			return 0, context.Cause(ctx)
		}
	}
	return 0, providers.Errorf(providers.ErrUnavailable, "the engine closed the stream of a running script")
}

type execState struct {
	Running  bool
	ExitCode int
}

// inspect goes round the client's own call, which cannot decode Podman's reply.
func (s *session) inspect(ctx context.Context) (execState, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+client.DummyHost+"/exec/"+s.id+"/json", nil)
	if err != nil {
		return execState{}, err
	}
	reply, err := s.direct.RoundTrip(request)
	if err != nil {
		return execState{}, err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return execState{}, fmt.Errorf("ask for the exit code: %s", reply.Status)
	}
	return wire.Decode[execState](reply.Body)
}
