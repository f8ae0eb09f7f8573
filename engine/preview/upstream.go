// Package preview reaches a port of a sandbox over HTTP: it probes the port, and
// serves it to this machine's browser through a proxy that holds the credentials.
package preview

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"sandbar/providers"
	"sandbar/providers/wire"
)

const (
	// An endpoint is asked for again after doubtAfter if it seems not to work, and
	// after renewAfter in any case, since credentials expire.
	doubtAfter = 2 * time.Second
	renewAfter = 10 * time.Minute
)

// Upstream is one port of a sandbox. It is safe for concurrent use.
type Upstream struct {
	port    int
	resolve func(context.Context) (providers.Endpoint, error)

	mu      sync.Mutex
	current *route
}

// NewUpstream returns a port that resolve says how to reach.
func NewUpstream(port int, resolve func(context.Context) (providers.Endpoint, error)) *Upstream {
	return &Upstream{port: port, resolve: resolve}
}

// route is an endpoint, and the connections to it.
type route struct {
	providers.Endpoint
	transport *http.Transport
	made      time.Time
	doubted   bool
}

// Endpoint says how the port is reached now.
func (u *Upstream) Endpoint(ctx context.Context) (providers.Endpoint, error) {
	r, err := u.route(ctx)
	if err != nil {
		return providers.Endpoint{}, err
	}
	return r.Endpoint, nil
}

func (u *Upstream) route(ctx context.Context) (*route, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	old := u.current
	if old != nil {
		// By the wall clock, which also runs while a laptop sleeps.
		if age := time.Since(old.made); age < doubtAfter || age < renewAfter && !old.doubted {
			return old, nil
		}
	}
	endpoint, err := u.resolve(ctx)
	if err != nil {
		return nil, err
	}
	u.current = &route{Endpoint: endpoint, made: time.Now().Round(0)}
	if old != nil && old.Dial == nil && endpoint.Dial == nil {
		u.current.transport = old.transport
		return u.current, nil
	}
	if old != nil {
		old.transport.CloseIdleConnections()
	}
	u.current.transport = newTransport(endpoint)
	return u.current, nil
}

func newTransport(endpoint providers.Endpoint) *http.Transport {
	transport := wire.Transport.Clone()
	// Bodies pass as they are, compressed or not.
	transport.DisableCompression = true
	transport.MaxResponseHeaderBytes = 1 << 20
	if endpoint.Dial != nil {
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return endpoint.Dial(ctx) }
	}
	return transport
}

// Close drops the connections that are not in use.
func (u *Upstream) Close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.current != nil {
		u.current.transport.CloseIdleConnections()
	}
}

// send makes a request with the route's credentials.
func (u *Upstream) send(r *route, request *http.Request) (*http.Response, error) {
	for name, values := range r.Header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	if r.Cookie != nil {
		setCookies(request.Header, append(cookiesExcept(request.Header, r.Cookie.Name), r.Cookie.Name+"="+r.Cookie.Value))
	}
	response, err := r.transport.RoundTrip(request)
	if err != nil && !errors.Is(err, context.Canceled) || err == nil && (gatewayFailure(response.StatusCode) || r.mayBeRefusal(response)) {
		u.mu.Lock()
		r.doubted = true
		u.mu.Unlock()
	}
	return response, err
}

// direct reports that nothing stands between the proxy and the app.
func (r *route) direct() bool { return r.Dial != nil && r.URL.Hostname() == "localhost" }

func (r *route) guarded() bool { return len(r.Header) > 0 || r.Cookie != nil }

func (r *route) origin() string { return r.URL.Scheme + "://" + r.URL.Host }

// mayBeRefusal reports an answer such as providers give to a wrong credential.
func (r *route) mayBeRefusal(response *http.Response) bool {
	if !r.guarded() {
		return false
	}
	target, err := response.Location()
	return response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden || err == nil && target.Host != r.URL.Host
}

func gatewayFailure(status int) bool {
	return status == http.StatusBadGateway || status == http.StatusServiceUnavailable || status == http.StatusGatewayTimeout
}

// cookiesExcept works on the text, since net/http drops cookies that it finds odd.
func cookiesExcept(header http.Header, name string) []string {
	return slices.DeleteFunc(strings.Split(strings.Join(header["Cookie"], ";"), ";"), func(cookie string) bool {
		return strings.TrimSpace(cookie) == "" || cookieName(cookie) == name
	})
}

func cookieName(cookie string) string {
	name, _, _ := strings.Cut(cookie, "=")
	return strings.TrimSpace(name)
}

func setCookies(header http.Header, cookies []string) {
	for i := range cookies {
		cookies[i] = strings.TrimSpace(cookies[i])
	}
	if header.Del("Cookie"); len(cookies) > 0 {
		header.Set("Cookie", strings.Join(cookies, "; "))
	}
}
