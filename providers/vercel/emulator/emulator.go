// Package emulator speaks Vercel Sandbox's API, terminal socket and public routes.
package emulator

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbar/providers"
	"sandbar/providers/emulate"
	"sandbar/providers/vercel"
)

const (
	token   = "vcp_0ce10ce10ce10ce10ce10ce1"
	team    = "team_emulated"
	project = "prj_emulated"
	region  = "iad1"
)

// The limits of the Pro plan.
const (
	longestSession = 24 * time.Hour
	maxVCPUs       = 8
	maxTags        = 5
	maxPorts       = 15
)

// Emulator introduces the emulator.
var Emulator = emulate.Emulator{Definition: vercel.Definition, New: func(dir string) emulate.Vendor {
	s := &service{Fleet: emulate.NewFleet[sandbox](dir, vercel.Home), mux: http.NewServeMux()}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		fail(w, http.StatusNotFound, "not_found", "The requested API endpoint was not found.")
	})
	s.routeSandboxes()
	s.routeSessions()
	return s
}}

type sandbox struct {
	runtime    string
	tags, env  map[string]string
	vcpus      int
	ports      []int
	persistent bool
	timeout    time.Duration
	// subdomain starts the host of each port, and terminalToken opens a terminal.
	subdomain, terminalToken string
	// sessions holds every session's id; the last is the current one.
	sessions   []string
	startedAt  time.Time
	snapshotID string
}

func (s sandbox) session() string { return s.sessions[len(s.sessions)-1] }

type box = emulate.Box[sandbox]

type service struct {
	*emulate.Fleet[sandbox]
	mux       *http.ServeMux
	commands  providers.Memo[*command]
	snapshots providers.Memo[snapshot]
}

func (s *service) Account(baseURL string) emulate.Account {
	fields := map[string]string{"teamId": team, "projectId": project, "apiUrl": baseURL + "/api"}
	return emulate.Account{Provider: "vercel", Key: token, Fields: emulate.Fields(fields)}
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case emulate.Label(r) != "":
		s.preview(w, r)
	case r.URL.Path == terminalPath:
		s.terminal(w, r)
	case emulate.Bearer(r) != token || r.URL.Query().Get("teamId") != team:
		fail(w, http.StatusForbidden, "forbidden", "Not authorized")
	default:
		s.mux.ServeHTTP(w, r)
	}
}

func (s *service) preview(w http.ResponseWriter, r *http.Request) {
	subdomain, number, _ := strings.Cut(emulate.Label(r), "-")
	port, _ := strconv.Atoi(number)
	if b := s.FindFunc(func(b *box) bool { return b.Data().subdomain == subdomain && slices.Contains(b.Data().ports, port) }); b != nil {
		b.Proxy(w, r, port)
	} else {
		http.Error(w, "SANDBOX_NOT_FOUND", http.StatusNotFound)
	}
}

type problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func fail(w http.ResponseWriter, status int, code, format string, args ...any) {
	emulate.WriteJSON(w, status, map[string]problem{"error": {code, fmt.Sprintf(format, args...)}})
}

// refused answers a request that could not be read or carried out.
func refused(w http.ResponseWriter, err error) bool {
	if err != nil {
		fail(w, http.StatusBadRequest, "bad_request", "%v", err)
	}
	return err != nil
}

func inProject(w http.ResponseWriter, id string) bool {
	if id != project {
		fail(w, http.StatusNotFound, "not_found", "Project not found.")
	}
	return id == project
}
