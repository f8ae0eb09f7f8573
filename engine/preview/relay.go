package preview

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"time"
)

// Relay serves the port on loopback to programs, with no check of its own. It is for
// a server that asks for a password itself.
func (u *Upstream) Relay() (url string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	server := &http.Server{ReadHeaderTimeout: time.Minute, ErrorLog: quiet, Handler: &httputil.ReverseProxy{
		Rewrite: func(*httputil.ProxyRequest) {}, Transport: relayTransport{u}, FlushInterval: -1, ErrorLog: quiet,
	}}
	go func() { _ = server.Serve(listener) }()
	return "http://" + listener.Addr().String(), func() { _ = server.Close() }, nil
}

type relayTransport struct{ *Upstream }

func (t relayTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	r, err := t.route(request.Context())
	if err != nil {
		return nil, err
	}
	request.URL.Scheme, request.URL.Host, request.Host = r.URL.Scheme, r.URL.Host, r.URL.Host
	return t.send(r, request)
}
