package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

// call is one request to a sandbox, under way.
type call struct {
	conn   *net.UnixConn
	folder folder
	stop   func() bool
}

// begin sends a request. The end of the context withdraws it.
func (p *Provider) begin(ctx context.Context, id string, r request, files ...*os.File) (*call, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	f, d, err := p.find(id)
	if err != nil {
		return nil, err
	}
	if d.expired() {
		return nil, providers.ErrNotFound
	}
	conn, err := f.connect(ctx)
	if err != nil {
		return nil, lost(ctx, f, err)
	}
	c := &call{conn: conn, folder: f, stop: context.AfterFunc(ctx, func() { withdraw(conn) })}
	if err := send(conn, r, files...); err != nil {
		c.close()
		return nil, lost(ctx, f, err)
	}
	return c, nil
}

// connect waits for a resume that another client has under way.
func (f folder) connect(ctx context.Context) (*net.UnixConn, error) {
	dial := func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) }
	if conn, err := atSocket(f, socketFile, dial); err == nil {
		return conn, nil
	}
	unlock, err := f.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	return atSocket(f, socketFile, dial)
}

// withdraw still waits briefly for the answer, so that a script is dead before
// its input is closed and cannot take a cut stream for a whole one.
func withdraw(conn *net.UnixConn) {
	_ = conn.CloseWrite()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
}

func (c *call) close() {
	c.stop()
	c.conn.Close()
}

func (c *call) await(ctx context.Context) (reply, []*os.File, error) {
	answer, files, err := receive[reply](c.conn)
	switch {
	case err != nil || ctx.Err() != nil:
		closeAll(files)
		return reply{}, nil, lost(ctx, c.folder, err)
	case answer.Errno != 0:
		return answer, nil, fmt.Errorf("%s: %w", answer.Failure, answer.Errno)
	case answer.Failure != "":
		return answer, nil, errors.New(answer.Failure)
	}
	return answer, files, nil
}

// lost explains a connection that failed or ended.
func lost(ctx context.Context, f folder, cause error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	supervised := f.supervised()
	switch d, err := f.read(); {
	case missing(err) || d.expired():
		return providers.ErrNotFound
	case !supervised || d.Paused:
		return providers.ErrNotRunning
	}
	return providers.Errorf(providers.ErrUnavailable, "%v", cause)
}

func (p *Provider) ask(ctx context.Context, id string, r request) (reply, []*os.File, error) {
	c, err := p.begin(ctx, id, r)
	if err != nil {
		return reply{}, nil, err
	}
	defer c.close()
	return c.await(ctx)
}

func environment(variables []model.Variable) []string {
	env := make([]string, len(variables))
	for i, variable := range variables {
		env[i] = variable.Name + "=" + variable.Value.Reveal()
	}
	return env
}

// Port implements providers.Provider. Nothing listens on the host: Dial gets a
// connection that was made on the sandbox's own loopback.
func (p *Provider) Port(_ context.Context, id string, port int, _ providers.Visibility) (providers.Endpoint, error) {
	if f, _, err := p.find(id); err != nil {
		return providers.Endpoint{}, err
	} else if !f.supervised() {
		return providers.Endpoint{}, providers.ErrNotRunning
	}
	return providers.Endpoint{
		URL: &url.URL{Scheme: "http", Host: "localhost:" + strconv.Itoa(port)},
		Dial: func(ctx context.Context) (net.Conn, error) {
			_, files, err := p.ask(ctx, id, request{Kind: requestDial, Port: port})
			if err != nil {
				return nil, err
			}
			defer closeAll(files)
			if len(files) != 1 {
				return nil, errNoDescriptor
			}
			return net.FileConn(files[0])
		},
	}, nil
}

var errNoDescriptor = errors.New("no descriptor arrived from the sandbox; too many files may be open")

// Usage implements providers.Meter.
func (p *Provider) Usage(ctx context.Context, id string) (providers.Usage, error) {
	answer, _, err := p.ask(ctx, id, request{Kind: requestUsage})
	return answer.Usage, err
}
