package boat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"sandbar/providers"
	"sandbar/providers/wire"
)

// Port hosts the port. Boat answers a repeat with the same address and token.
func (a *adapter) Port(ctx context.Context, id string, port int, _ providers.Visibility) (providers.Endpoint, error) {
	// Boat must be told of a server that listens on loopback only, as Vite does.
	code, err := a.Run(ctx, id, providers.Command{
		Script: fmt.Sprintf(`grep -qsE ': (0100007F|0{24}01000000):%04X 0+:0000 0A ' /proc/net/tcp /proc/net/tcp6`, port),
		Stdout: io.Discard, Stderr: io.Discard, Timeout: 20 * time.Second,
	})
	if err != nil {
		return providers.Endpoint{}, err
	}
	address, err := a.host(ctx, id, port, code == 0)
	if code == 0 && errors.Is(err, providers.ErrRefused) {
		address, err = a.host(ctx, id, port, false)
	}
	if err != nil {
		return providers.Endpoint{}, a.explain(ctx, id, err)
	}
	hosted, err := url.Parse(address)
	if err != nil || hosted.Query().Get("_token") == "" {
		return providers.Endpoint{}, incomplete("private address")
	}
	origin, err := wire.ParseOrigin(hosted.Scheme + "://" + hosted.Host)
	if err != nil {
		return providers.Endpoint{}, err
	}
	// The token is what Boat's own redirect would put in this cookie.
	return providers.Endpoint{URL: origin, Cookie: &http.Cookie{Name: "_port_auth", Value: hosted.Query().Get("_token")}}, nil
}

func (a *adapter) host(ctx context.Context, id string, port int, loopback bool) (string, error) {
	type request struct {
		Port      int  `json:"port"`
		Public    bool `json:"public"`
		Localhost bool `json:"localhost,omitzero"`
	}
	type reply struct {
		URL string `json:"url"`
	}
	hosted, err := wire.Send[reply](ctx, a.api, wire.Request{Method: http.MethodPost, Path: pathOf(id) + "/host"},
		request{Port: port, Localhost: loopback})
	return hosted.URL, err
}
