// Package emulate is what the vendors' emulators share, so that each is only its
// wire protocol: real sandboxes behind it, a listener, a request log and faults.
// It is for tests and the benchmark, and never reaches the shipped binary.
package emulate

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	"sandbar/model/testenv"
	"sandbar/providers"
)

// Emulator introduces one vendor's emulator.
type Emulator struct {
	// Definition is the adapter that speaks to it.
	Definition providers.Definition
	// Needs names the programs that it runs in its sandboxes, beyond a shell's tools.
	Needs []string
	// New returns an empty service that keeps its sandboxes under dir.
	New func(dir string) Vendor
}

// Name is the adapter's name.
func (e Emulator) Name() string { return e.Definition.Name }

// Vendor is an emulated service. An embedded Fleet supplies the last three methods.
type Vendor interface {
	// ServeHTTP serves every host of the vendor. Addresses in its replies come
	// from Origin and Subdomain, so that they also work through a forwarder.
	http.Handler
	// Account returns the account that reaches the service at baseURL.
	Account(baseURL string) Account
	// IDs lists the sandboxes that exist, oldest first.
	IDs() []string
	// Elapse brings a sandbox's deadline closer, as if that much time had passed.
	Elapse(id string, d time.Duration)
	Close() error
}

// Server is a running emulator.
type Server struct {
	Vendor
	Definition providers.Definition
	// URL is the listener's origin, such as http://127.0.0.1:41234.
	URL string

	dir      string
	http     *http.Server
	cancel   context.CancelFunc
	handlers sync.RWMutex // read-locked by each request in flight
	faults   faultList
	log      requestLog
}

// Listen serves an emulator at a TCP address, over HTTP/1.1 and cleartext HTTP/2.
func Listen(emulator Emulator, address string) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "emulate")
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	s := &Server{
		Vendor: emulator.New(dir), Definition: emulator.Definition,
		URL: "http://" + listener.Addr().String(), dir: dir, cancel: cancel,
	}
	s.http = &http.Server{
		Handler:     s,
		Protocols:   new(http.Protocols),
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	s.http.Protocols.SetHTTP1(true)
	s.http.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = s.http.Serve(listener) }()
	return s, nil
}

// Start serves an emulator on a free loopback port until the test ends.
func Start(t testing.TB, emulator Emulator) *Server {
	t.Helper()
	testenv.Need(t, emulator.Needs...)
	s, err := Listen(emulator, "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("close the %s emulator: %v", emulator.Name(), err)
		}
	})
	return s
}

// ServeHTTP logs a request and hands it to the vendor, through any fault that matches.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.handlers.RLock()
	defer s.handlers.RUnlock()
	w = s.log.add(w, r)
	if effect := s.faults.take(r); effect != nil {
		effect(w, r, s.Vendor)
		return
	}
	s.Vendor.ServeHTTP(w, r)
}

// Close ends every request and destroys every sandbox.
func (s *Server) Close() error {
	s.cancel()
	err := errors.Join(s.http.Close(), s.Vendor.Close())
	s.handlers.Lock()
	defer s.handlers.Unlock()
	return errors.Join(err, os.RemoveAll(s.dir))
}
