// Package emulator speaks Boat's API and enforces its limits.
package emulator

import (
	"net/http"
	"strings"
	"sync"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/boat"
	"sandbar/providers/emulate"
)

const (
	key     = "boat_emulated_5c1d9e07b2a4"
	apiPath = "/api/v1"
	home    = "/home/user"
)

// Emulator introduces the emulator.
var Emulator = emulate.Emulator{Definition: boat.Definition, New: newService}

// machine is what Boat knows of a sandbox.
type machine struct {
	name, size     string
	idempotencyKey string
	ttl            time.Duration
	stoppedAt      time.Time
	// looked is set once the sandbox has been reported as provisioning.
	looked bool
	hosted map[int]hostedPort
}

type box = emulate.Box[machine]

type service struct {
	*emulate.Fleet[machine]
	routes *http.ServeMux
	// creating makes a repeated Idempotency-Key wait for the first request.
	creating sync.Mutex
	// uploads holds what each signature allows.
	uploads providers.Memo[upload]
}

func newService(dir string) emulate.Vendor {
	s := &service{Fleet: emulate.NewFleet[machine](dir, home), routes: http.NewServeMux()}
	for pattern, handler := range map[string]handler{
		"POST /sandboxes":                       s.create,
		"GET /sandboxes":                        s.list,
		"GET /sandboxes/{id}":                   s.onSandbox(get),
		"PATCH /sandboxes/{id}":                 s.onSandbox(update),
		"DELETE /sandboxes/{id}":                s.onSandbox(remove),
		"POST /sandboxes/{id}/stop":             s.onSandbox(stop),
		"POST /sandboxes/{id}/resume":           s.onSandbox(resume),
		"POST /sandboxes/{id}/commands":         s.onSandbox(running(command)),
		"PUT /sandboxes/{id}/files":             s.onSandbox(running(writeFile)),
		"GET /sandboxes/{id}/files":             s.onSandbox(running(readFile)),
		"POST /sandboxes/{id}/files/upload-url": s.onSandbox(running(s.signUpload)),
		"POST /sandboxes/{id}/host":             s.onSandbox(running(host)),
		"POST /saved-snapshots":                 s.saveSnapshot,
		"GET /saved-snapshots/{name}":           s.getSnapshot,
		"DELETE /saved-snapshots/{name}":        s.deleteSnapshot,
	} {
		s.routes.Handle(strings.Replace(pattern, " ", " "+apiPath, 1), handler)
	}
	s.routes.Handle("/", handler(func(http.ResponseWriter, *http.Request) *failure { return notFound }))
	return s
}

func (s *service) Account(baseURL string) emulate.Account {
	return emulate.Account{Provider: boat.Definition.Name, Key: key, Fields: emulate.Fields(map[string]string{"apiUrl": baseURL + apiPath})}
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case emulate.Label(r) != "":
		s.servePreview(w, r)
	case r.Method == http.MethodPut && r.URL.Path == uploadPath:
		handler(s.receiveUpload).ServeHTTP(w, r)
	case emulate.Bearer(r) != key:
		(&failure{http.StatusUnauthorized, "unauthorized", "Invalid API key"}).write(w)
	default:
		s.routes.ServeHTTP(w, r)
	}
}

type failure struct {
	Status  int    `json:"status"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

var (
	notFound = &failure{http.StatusNotFound, "not_found", "Not found"}
	notReady = &failure{http.StatusConflict, "sandbox_not_ready", "The sandbox is not ready"}
)

func invalid(code, message string) *failure { return &failure{http.StatusBadRequest, code, message} }

func internal(err error) *failure {
	return &failure{http.StatusInternalServerError, "internal_error", err.Error()}
}

func (f *failure) write(w http.ResponseWriter) {
	emulate.WriteJSON(w, f.Status, struct {
		envelope
		failure
		RequestID string   `json:"requestId"`
		Error     *failure `json:"error"`
	}{envelope{false, "sandbox.error"}, *f, "req_" + model.RandomHex(12), f})
}

// envelope is in every reply.
type envelope struct {
	OK   bool   `json:"ok"`
	Type string `json:"type"`
}

type (
	handler        func(http.ResponseWriter, *http.Request) *failure
	sandboxHandler func(http.ResponseWriter, *http.Request, *box) *failure
)

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if f := h(w, r); f != nil {
		f.write(w)
	}
}

func (s *service) onSandbox(serve sandboxHandler) handler {
	return func(w http.ResponseWriter, r *http.Request) *failure {
		if b := s.Find(r.PathValue("id")); b != nil {
			return serve(w, r, b)
		}
		return notFound
	}
}

func running(serve sandboxHandler) sandboxHandler {
	return func(w http.ResponseWriter, r *http.Request, b *box) *failure {
		if !b.Running() {
			return notReady
		}
		return serve(w, r, b)
	}
}
