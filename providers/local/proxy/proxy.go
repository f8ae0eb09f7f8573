// Package proxy is the HTTP proxy outside a sandbox that keeps its secrets. The sandbox
// holds placeholders; the proxy opens TLS to a secret's own hosts, and only there puts
// the value into a request's headers. Other connections pass through unread.
package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"sandbar/providers"
	"sandbar/providers/wire"
)

// HostName is this machine, as a sandbox names it to the proxy. Requests to it never
// leave loopback, so they may carry a secret without TLS.
const HostName = "host.sandbar.internal"

// Options is what a proxy takes from its owner.
type Options struct {
	// Dial connects to host:port, or fails with a Blocked.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Splice joins two streams until both have ended.
	Splice func(a, b net.Conn)
	// Report is told of each blocked request.
	Report func(line string)
	// Roots verify the real hosts. It is called once, when first needed.
	Roots func() *x509.CertPool
}

// Blocked is the reason why a connection is not allowed.
type Blocked string

func (b Blocked) Error() string { return string(b) }

// Proxy serves one sandbox.
type Proxy struct {
	options   Options
	authority func() (*authority, error)
	secrets   atomic.Pointer[secrets]
	transport func() *http.Transport
}

// New returns a proxy that has no secrets yet.
func New(options Options) *Proxy {
	p := &Proxy{options: options, authority: sync.OnceValues(newAuthority), transport: sync.OnceValue(func() *http.Transport {
		return &http.Transport{
			DialContext:     func(ctx context.Context, _, address string) (net.Conn, error) { return options.Dial(ctx, address) },
			TLSClientConfig: &tls.Config{RootCAs: options.Roots()}, TLSHandshakeTimeout: time.Minute,
			DisableCompression: true, IdleConnTimeout: time.Minute, MaxIdleConns: 32,
		}
	})}
	p.secrets.Store(&secrets{})
	return p
}

// Guard replaces the secrets, and returns the certificate that the sandbox must trust.
func (p *Proxy) Guard(given []providers.GuardedSecret) (certificate []byte, err error) {
	authority, err := p.authority()
	if err != nil {
		return nil, err
	}
	p.secrets.Store(new(newSecrets(given)))
	return authority.pem(), nil
}

// Serve answers a sandbox until the listener is closed.
func (p *Proxy) Serve(listener net.Listener) {
	serve(listener, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodConnect:
			p.connect(w, r)
		case r.URL.Scheme == "http" || r.URL.Scheme == "https":
			p.forward(w, r, r.URL.Scheme, r.URL.Host)
		default:
			http.Error(w, "this is sandbar's proxy", http.StatusBadRequest)
		}
	})
}

func serve(listener net.Listener, handler http.HandlerFunc) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, IdleTimeout: 5 * time.Minute, ErrorLog: wire.Silent}
	_ = server.Serve(listener)
}

func hostOf(address string) string { return (&url.URL{Host: address}).Hostname() }

func (p *Proxy) fail(w http.ResponseWriter, address string, err error) {
	status, line := http.StatusBadGateway, fmt.Sprintf("cannot reach %s: %v", address, err)
	if blocked, ok := errors.AsType[Blocked](err); ok {
		status, line = http.StatusForbidden, fmt.Sprintf("blocked a request to %s: %s", address, blocked)
		p.options.Report(line)
	}
	http.Error(w, "sandbar: "+line, status)
}

// forward sends a request to the address that was checked, whatever it says itself.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, scheme, address string) {
	host := hostOf(address)
	r = r.Clone(r.Context())
	err := p.secrets.Load().insert(r.Header, host, scheme == "https" || host == HostName)
	switch {
	case !strings.EqualFold(hostOf(r.Host), host):
		err = errors.New("it names another host")
	case r.Method == http.MethodTrace:
		err = errors.New("the answer to TRACE would repeat its headers")
	}
	if err != nil {
		p.fail(w, address, Blocked(err.Error()))
		return
	}
	wire.Forwarder{
		Address:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = scheme, address },
		Transport: p.transport(),
		Fail:      func(w http.ResponseWriter, _ *http.Request, err error) { p.fail(w, address, err) },
	}.ServeHTTP(w, r)
}

func (p *Proxy) connect(w http.ResponseWriter, r *http.Request) {
	address := r.Host
	// A host that is read through is dialled for each request instead.
	var outside net.Conn
	if !p.secrets.Load().concern(hostOf(address)) {
		var err error
		if outside, err = p.options.Dial(r.Context(), address); err != nil {
			p.fail(w, address, err)
			return
		}
		defer outside.Close()
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	inside := &readAhead{Conn: conn, reader: buffered}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	if outside != nil {
		p.options.Splice(inside, outside)
		return
	}
	const tlsHandshake = 0x16
	scheme, session := "http", net.Conn(inside)
	if first, _ := buffered.Peek(1); len(first) == 1 && first[0] == tlsHandshake {
		scheme, session = "https", tls.Server(inside, &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			authority, err := p.authority()
			if err != nil {
				return nil, err
			}
			return authority.certify(hostOf(address))
		}})
	}
	serve(&oneConn{session}, func(w http.ResponseWriter, r *http.Request) { p.forward(w, r, scheme, address) })
}

// readAhead is a connection of which some has been read already.
type readAhead struct {
	net.Conn
	reader io.Reader
}

func (c *readAhead) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c *readAhead) CloseWrite() error {
	if half, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return nil
}

// oneConn is a listener that gives one connection, which outlives it.
type oneConn struct{ conn net.Conn }

func (l *oneConn) Accept() (net.Conn, error) {
	conn := l.conn
	if l.conn = nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return &net.TCPAddr{} }
