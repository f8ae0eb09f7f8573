package modal

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	sdk "github.com/modal-labs/modal-client/go"

	"sandbar/providers"
	"sandbar/providers/wire"
)

// Port gives the public tunnel that was opened with the sandbox, if that port has
// one, and otherwise private access by a connect token.
func (a *adapter) Port(ctx context.Context, id string, port int, _ providers.Visibility) (endpoint providers.Endpoint, err error) {
	h, err := a.find(ctx, id)
	if err != nil {
		return endpoint, err
	}
	if h.public {
		if endpoint.URL, err = a.tunnel(ctx, h, port); err != nil {
			return endpoint, err
		}
		if endpoint.URL != nil {
			endpoint.Public, endpoint.BrowserURL = true, endpoint.URL.String()
			return endpoint, nil
		}
	}
	access, err := h.CreateConnectToken(ctx, &sdk.SandboxCreateConnectTokenParams{Port: port})
	if err != nil {
		return endpoint, a.explain(ctx, h, err)
	}
	endpoint.Header = http.Header{"Authorization": {"Bearer " + access.Token}}
	endpoint.URL, err = wire.ParseOrigin(access.URL)
	return endpoint, err
}

// tunnel returns nil for a port that has none.
func (a *adapter) tunnel(ctx context.Context, h handle, port int) (*url.URL, error) {
	// The SDK caches tunnels without a lock, so the shared handle is left alone.
	sandbox, err := a.refer(ctx, h.SandboxID)
	if err != nil {
		return nil, err
	}
	tunnels, err := sandbox.Tunnels(ctx, 30*time.Second, nil)
	if err != nil || tunnels[port] == nil {
		return nil, a.explain(ctx, h, err)
	}
	// A server on this machine speaks no TLS, and neither do its tunnels.
	return wire.ParseOrigin(a.server.Scheme + strings.TrimPrefix(tunnels[port].URL(), "https"))
}
