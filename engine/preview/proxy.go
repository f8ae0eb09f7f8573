package preview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"sandbar/model"
	"sandbar/providers/wire"
	"sandbar/records"
)

// Proxy serves one port of a sandbox on this machine's loopback.
type Proxy struct {
	upstream *Upstream
	diagnose Diagnoser
	gate     gate
	// host is the only Host that is served, with its port.
	host      string
	listeners []net.Listener
}

// Diagnoser refines what a failed request suggests, or explains why none was made.
type Diagnoser func(ctx context.Context, seen model.Health, err error) model.Health

// Listen takes the address that the identity remembers, or a new one if its port is
// in use.
func Listen(upstream *Upstream, identity records.Document[Identity], diagnose Diagnoser) (*Proxy, error) {
	p := &Proxy{upstream: upstream, diagnose: diagnose, gate: gate{identity: identity}}
	_, err := identity.Update(func(identity *Identity) error {
		port, err := p.listen(identity.Port)
		if err != nil {
			port, err = p.listen(0)
		}
		identity.Host = cmp.Or(identity.Host, "p-"+model.RandomHex(16)+".localhost")
		identity.Port = cmp.Or(identity.Port, port)
		p.host = net.JoinHostPort(identity.Host, strconv.Itoa(port))
		return err
	})
	if err != nil {
		for _, listener := range p.listeners {
			listener.Close()
		}
		return nil, fmt.Errorf("start the preview's proxy: %w", err)
	}
	return p, nil
}

func (p *Proxy) listen(port int) (int, error) {
	listener, err := net.Listen("tcp4", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return 0, err
	}
	p.listeners, port = []net.Listener{listener}, listener.Addr().(*net.TCPAddr).Port
	// Browsers try ::1 first, where another program could otherwise receive the link.
	if listener, err := net.Listen("tcp6", net.JoinHostPort("::1", strconv.Itoa(port))); err == nil {
		p.listeners = append(p.listeners, listener)
	}
	return port, nil
}

// Address is where a browser that has been let in finds the preview.
func (p *Proxy) Address() string { return p.origin() + "/" }

func (p *Proxy) origin() string { return "http://" + p.host }

// Link returns an address that lets one browser in, once.
func (p *Proxy) Link() string { return p.Address() + "?" + tokenParameter + "=" + p.gate.newToken() }

// Serve answers requests until ctx ends, which also closes streams and WebSockets.
func (p *Proxy) Serve(ctx context.Context) {
	server := &http.Server{
		Handler:           p,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          wire.Silent,
	}
	var serving sync.WaitGroup
	for _, listener := range p.listeners {
		serving.Go(func() { _ = server.Serve(listener) })
	}
	<-ctx.Done()
	// A request that found the sandbox gone still gets to say so.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 100*time.Millisecond)
	defer cancel()
	_ = server.Shutdown(grace)
	_ = server.Close()
	serving.Wait()
	p.upstream.Close()
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.EqualFold(r.Host, p.host) {
		refuse(w, http.StatusMisdirectedRequest, "this preview answers only to its own name")
		return
	}
	token, rest, hasToken := takeToken(*r.URL)
	admitted := false
	if hasToken {
		if cookie := p.gate.redeem(token); cookie != nil {
			http.SetCookie(w, cookie)
			admitted = true
		}
	}
	switch {
	case !admitted && !p.gate.admits(r):
		refuse(w, http.StatusUnauthorized, "a preview's link works once: get a new one from the panel, or with `sandbar preview --open`")
	case r.Method == http.MethodConnect || r.URL.Opaque != "":
		refuse(w, http.StatusBadRequest, "only paths of this preview can be asked for")
	case hasToken:
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Location", p.origin()+rest.RequestURI())
		w.WriteHeader(http.StatusSeeOther)
	default:
		wire.Forwarder{Transport: forwarding{p}, Fail: p.fail}.ServeHTTP(w, r)
	}
}

func refuse(w http.ResponseWriter, status int, why string) {
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, "sandbar: "+why, status)
}

// fail answers a request that the port did not.
func (p *Proxy) fail(w http.ResponseWriter, r *http.Request, err error) {
	var seen model.Health
	if silent, ok := errors.AsType[unanswered](err); ok {
		seen, err = silent.Health, nil
	}
	health := p.diagnose(r.Context(), seen, err)
	if health.State == model.NotListening {
		// The tab comes back by itself when the server does.
		w.Header().Set("Refresh", "2")
	}
	refuse(w, http.StatusBadGateway, string(health.State)+"\n\n"+health.Advice)
}
