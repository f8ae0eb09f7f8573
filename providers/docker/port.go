package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"syscall"

	"sandbar/model"
	"sandbar/providers"
)

// relay joins its streams to a port on the container's loopback, and writes one
// byte first to say that it has connected.
const relay = `{ exec 3<>/dev/tcp/127.0.0.1/$0 || exec 3<>/dev/tcp/::1/$0; } 2>/dev/null || exit 7
printf +; cat <&0 >&3 & cat <&3 & wait -n; kill $(jobs -p) 2>/dev/null; exit 0`

const relayRefused = 7

// Port implements providers.Provider. Nothing is published: each connection is a
// script's streams, which works with an engine in a virtual machine too, and
// reaches servers that listen on localhost only.
func (p *provider) Port(ctx context.Context, id string, port int, _ providers.Visibility) (providers.Endpoint, error) {
	if _, err := p.running(ctx, id); err != nil {
		return providers.Endpoint{}, err
	}
	return providers.Endpoint{
		URL:  &url.URL{Scheme: "http", Host: "localhost:" + strconv.Itoa(port)},
		Dial: func(ctx context.Context) (net.Conn, error) { return p.dial(ctx, id, port) },
	}, nil
}

func (p *provider) dial(ctx context.Context, id string, port int) (net.Conn, error) {
	near, far := net.Pipe()
	failure := make(chan error, 1)
	go func() {
		defer far.Close()
		// The relay lives until either side closes, not for as long as the dial's context.
		code, err := p.Run(context.WithoutCancel(ctx), id, providers.Command{
			Script: fmt.Sprintf("exec bash -c %s %d", model.Quote(relay), port), Stdin: far, Stdout: far, Stderr: io.Discard,
		})
		switch {
		case err != nil:
		case code == relayRefused:
			err = fmt.Errorf("connect to port %d: %w", port, syscall.ECONNREFUSED)
		default:
			err = errors.New("previews need bash in the sandbox's image")
		}
		failure <- err
	}()
	stop := context.AfterFunc(ctx, func() { near.Close() })
	_, err := near.Read(make([]byte, 1))
	if !stop() {
		return nil, ctx.Err()
	}
	if err != nil {
		near.Close()
		return nil, <-failure
	}
	return near, nil
}
