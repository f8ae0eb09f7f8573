package preview

import (
	"net"
	"net/http"
	"time"

	"sandbar/providers/wire"
)

// Relay serves the port on loopback to programs, with no check of its own. It is for
// a server that asks for a password itself.
func (u *Upstream) Relay() (url string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, ErrorLog: wire.Silent, Handler: wire.Forwarder{Transport: relayTransport{u}}}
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
