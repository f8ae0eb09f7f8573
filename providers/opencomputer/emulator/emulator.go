// Package emulator is OpenComputer's hosted service for tests. Like the real one it
// lists sandboxes without their tags, and wakes one that is used.
package emulator

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
	"sandbar/providers/opencomputer"
)

// Emulator is the hosted service.
var Emulator = variant(false)

// Documented is the service as its manual has it: only running sandboxes are
// listed, with their tags and metadata.
var Documented = variant(true)

func variant(documented bool) emulate.Emulator {
	return emulate.Emulator{Definition: opencomputer.Definition, New: func(dir string) emulate.Vendor {
		s := &service{Fleet: emulate.NewFleet[data](dir, "/home/sandbox"), documented: documented, key: "osb_" + model.RandomHex(32)}
		s.mux = s.routes()
		return s
	}}
}

type box = *emulate.Box[data]

type service struct {
	*emulate.Fleet[data]
	documented bool
	key        string
	mux        *http.ServeMux

	mu sync.Mutex
	// history also holds the sandboxes that have stopped.
	history     []box
	checkpoints []*checkpoint
	terminals   providers.Memo[*terminal]
}

func (s *service) Account(baseURL string) emulate.Account {
	return emulate.Account{
		Provider: "opencomputer", Key: model.Secret(s.key),
		Fields: emulate.Fields(map[string]bool{"allowUnboundedLifetime": true}),
		Env:    map[string]string{"OPENCOMPUTER_API_URL": baseURL},
	}
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case emulate.Label(r) != "":
		s.servePreview(w, r)
	case r.Header.Get("X-API-Key") != s.key:
		report(w, refuse(http.StatusUnauthorized, "invalid API key"))
	default:
		s.mux.ServeHTTP(w, r)
	}
}

// need is what a route asks of its sandbox.
type need int

const (
	known need = iota
	// existing leaves it asleep.
	existing
	// awake wakes it and resets its idle timer.
	awake
)

func (s *service) routes() *http.ServeMux {
	mux := http.NewServeMux()
	handle := func(pattern string, serve func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { report(w, serve(w, r)) })
	}
	handle("POST /api/sandboxes", s.create)
	handle("GET /api/sandboxes", s.list)
	// ServeMux cannot rank from-checkpoint/{id} against a sandbox's own routes.
	handle("POST /api/sandboxes/{id}/{checkpoint}", s.fork)
	for _, route := range []struct {
		method, path string
		need         need
		serve        func(http.ResponseWriter, *http.Request, box) error
	}{
		{"GET", "", known, s.get},
		{"DELETE", "", existing, destroy},
		{"POST", "/hibernate", existing, hibernate},
		{"POST", "/wake", existing, s.wake},
		{"GET", "/tags", known, getTags},
		{"PUT", "/tags", known, putTags},
		{"POST", "/exec/run", awake, run},
		{"GET", "/files", awake, readFile},
		{"PUT", "/files", awake, writeFile},
		{"POST", "/preview", existing, preview},
		{"POST", "/preview/rotate", existing, rotate},
		{"POST", "/pty", awake, s.openTerminal},
		{"GET", "/pty/{session}", awake, s.attachTerminal},
		{"POST", "/pty/{session}/resize", awake, s.resizeTerminal},
		{"DELETE", "/pty/{session}", existing, s.closeTerminal},
		{"POST", "/checkpoints", existing, s.saveCheckpoint},
		{"GET", "/checkpoints", known, s.listCheckpoints},
		{"DELETE", "/checkpoints/{checkpoint}", known, s.deleteCheckpoint},
	} {
		handle(route.method+" /api/sandboxes/{id}"+route.path, func(w http.ResponseWriter, r *http.Request) error {
			b, err := s.reach(r.PathValue("id"), route.need)
			if err != nil {
				return err
			}
			return route.serve(w, r, b)
		})
	}
	return mux
}

func (s *service) everMade() []box {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.history)
}

func (s *service) reach(id string, needed need) (box, error) {
	all := s.everMade()
	i := slices.IndexFunc(all, func(b box) bool { return b.ID == id })
	switch {
	case i < 0:
		return nil, refuse(http.StatusNotFound, "sandbox not found")
	case needed != known && all[i].State() == model.Terminated:
		return nil, refuse(http.StatusGone, "sandbox has been stopped")
	case needed == awake:
		return all[i], rouse(all[i])
	}
	return all[i], nil
}

type refusal struct {
	status  int
	Message string `json:"error"`
	Active  int    `json:"active,omitzero"`
	Limit   int    `json:"limit,omitzero"`
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status: status, Message: fmt.Sprintf(format, args...)}
}

func report(w http.ResponseWriter, err error) {
	if known, ok := errors.AsType[*refusal](err); ok {
		emulate.WriteJSON(w, known.status, known)
	} else if err != nil {
		emulate.WriteJSON(w, http.StatusInternalServerError, refusal{Message: err.Error()})
	}
}

func read[T any](r *http.Request) (T, error) {
	body, err := emulate.ReadJSON[T](r)
	if err != nil {
		return body, refuse(http.StatusBadRequest, "invalid request body: %v", err)
	}
	return body, nil
}

func reply[T any](w http.ResponseWriter, status int, value T) error {
	emulate.WriteJSON(w, status, value)
	return nil
}

func noContent(w http.ResponseWriter, err error) error {
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}
