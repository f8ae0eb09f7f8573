// Package emulator speaks E2B's control plane, envd and preview proxy.
package emulator

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"sandbar/providers"
	"sandbar/providers/e2b"
	"sandbar/providers/emulate"
)

// The limits of the Pro plan.
const (
	longestRun    = 24 * time.Hour
	maxConcurrent = 100
)

const (
	key         = "e2b_0e2b0e2b0e2b0e2b0e2b0e2b0e2b0e2b0e2b0e2b"
	envdPort    = 49983
	envdVersion = "0.6.13"
)

// Emulator introduces the emulator.
var Emulator = emulate.Emulator{Definition: e2b.Definition, New: func(dir string) emulate.Vendor {
	s := &service{Fleet: emulate.NewFleet[sandbox](dir, e2b.Home)}
	s.control, s.envd = s.controlRoutes(), s.envdRoutes()
	return s
}}

type sandbox struct {
	template                string
	metadata, env           map[string]string
	autoPause, public       bool
	envdToken, trafficToken string
	startedAt, pausedAt     time.Time
}

type box = emulate.Box[sandbox]

type service struct {
	*emulate.Fleet[sandbox]
	control, envd *http.ServeMux

	lastPID   atomic.Int64
	processes providers.Memo[*emulate.Process]
}

func (s *service) Account(baseURL string) emulate.Account {
	return emulate.Account{Provider: "e2b", Key: key, Env: map[string]string{"E2B_API_URL": baseURL, "E2B_SANDBOX_URL": baseURL}}
}

// target returns the sandbox and port that a request is for, by its host or its headers.
func target(r *http.Request) (id string, port int) {
	number, id, found := strings.Cut(emulate.Label(r), "-")
	if !found {
		number, id = r.Header.Get("E2b-Sandbox-Port"), r.Header.Get("E2b-Sandbox-Id")
	}
	port, _ = strconv.Atoi(number)
	return id, port
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, port := target(r)
	b := s.Find(id)
	switch {
	case id == "" && r.Header.Get("X-API-Key") != key:
		fail(w, http.StatusUnauthorized, "Invalid API key")
	case id == "":
		s.control.ServeHTTP(w, r)
	case r.Header.Get("X-API-Key") != "":
		fail(w, http.StatusBadRequest, "the emulator refuses an API key sent to a sandbox")
	case b == nil || !b.Running():
		fail(w, http.StatusBadGateway, "The sandbox was not found")
	case port == envdPort && r.Header.Get("X-Access-Token") != b.Data().envdToken:
		fail(w, http.StatusUnauthorized, "unauthorized access, please provide a valid access token")
	case port == envdPort:
		s.envd.ServeHTTP(w, r)
	case !b.Data().public && r.Header.Get("E2b-Traffic-Access-Token") != b.Data().trafficToken:
		fail(w, http.StatusForbidden, "Sandbox is secured with a traffic access token")
	default:
		b.Proxy(w, r, port)
	}
}

func fail(w http.ResponseWriter, status int, format string, args ...any) {
	emulate.WriteJSON(w, status, struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}{status, fmt.Sprintf(format, args...)})
}

// read decodes a request's body, or answers it.
func read[T any](w http.ResponseWriter, r *http.Request) (T, bool) {
	body, err := emulate.ReadJSON[T](r)
	if err != nil {
		fail(w, http.StatusBadRequest, "Error when parsing request: %v", err)
	}
	return body, err == nil
}

// failed answers a request whose work went wrong.
func failed(w http.ResponseWriter, err error) bool {
	if err != nil {
		fail(w, http.StatusInternalServerError, "%v", err)
	}
	return err != nil
}
