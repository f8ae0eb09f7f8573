// Package wire is the HTTP that adapters share. It keeps keys to their own
// origin and out of error messages, bounds replies, and classifies failures.
package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// ParseOrigin reads an address to which a key will be sent. It must be HTTPS,
// or HTTP to this machine.
func ParseOrigin(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	switch {
	case err != nil || u.Host == "":
		return nil, errors.New("the provider's address is not a URL such as https://host/path")
	case u.User != nil:
		return nil, fmt.Errorf("the address of %s must not hold a user or password", u.Host)
	case u.Scheme != "https" && (u.Scheme != "http" || !IsLoopback(u.Hostname())):
		return nil, fmt.Errorf("refusing to send a key to %s://%s: use https, or http to this machine", u.Scheme, u.Host)
	}
	u.Path, u.RawPath, u.RawQuery, u.Fragment = strings.TrimRight(u.Path, "/"), "", "", ""
	return u, nil
}

// IsLoopback reports whether a host name or address means this machine.
func IsLoopback(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.IsLoopback()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// HTTP is the client for every request that carries a key, WebSocket dials
// included. It follows no redirect, since Go would forward custom auth headers.
var HTTP = &http.Client{
	Transport:     Transport,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Transport keeps enough connections warm for parallel uploads, and resolves
// *.localhost to this machine as browsers do.
var Transport = &http.Transport{
	Proxy: func(r *http.Request) (*url.URL, error) {
		if IsLoopback(r.URL.Hostname()) {
			return nil, nil
		}
		return http.ProxyFromEnvironment(r)
	},
	DialContext:         dial,
	ForceAttemptHTTP2:   true,
	MaxIdleConnsPerHost: 32,
	IdleConnTimeout:     90 * time.Second,
	TLSHandshakeTimeout: 15 * time.Second,
	// Pings notice a connection that died while the laptop slept.
	HTTP2: &http.HTTP2Config{SendPingTimeout: 20 * time.Second, PingTimeout: 10 * time.Second},
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	if host, port, err := net.SplitHostPort(address); err == nil && strings.HasSuffix(host, ".localhost") {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	dialer := net.Dialer{Timeout: 15 * time.Second, KeepAlive: 15 * time.Second}
	return dialer.DialContext(ctx, network, address)
}
