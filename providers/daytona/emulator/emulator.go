// Package emulator speaks Daytona's API, toolbox and preview proxy.
package emulator

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"sandbar/providers"
	"sandbar/providers/daytona"
	"sandbar/providers/emulate"
)

const key = "dtn_0da70da70da70da70da70da70da70da70da70da70da70da70da70da70da70da7"

// Emulator introduces the emulator.
var Emulator = emulate.Emulator{Definition: daytona.Definition, New: func(dir string) emulate.Vendor {
	s := &service{Fleet: emulate.NewFleet[sandbox](dir, daytona.Home), mux: http.NewServeMux()}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		fail(w, r, http.StatusNotFound, "Cannot %s %s", r.Method, r.URL.Path)
	})
	s.routeAPI()
	s.routeToolbox()
	return s
}}

// settings are what a create chooses and a get reports.
type settings struct {
	Name               string            `json:"name"`
	Snapshot           string            `json:"snapshot,omitzero"`
	Env                map[string]string `json:"env"`
	Labels             map[string]string `json:"labels"`
	Public             bool              `json:"public"`
	Target             string            `json:"target"`
	CPU                int               `json:"cpu"`
	Memory             int               `json:"memory"`
	Disk               int               `json:"disk"`
	AutoStopInterval   *int              `json:"autoStopInterval"`
	AutoDeleteInterval *int              `json:"autoDeleteInterval"`
}

type sandbox struct {
	settings
	previewToken string
	// changing is a passing state, such as "starting". The work is done at once,
	// but the state lasts until one lookup has seen it.
	changing string
}

type box = emulate.Box[sandbox]

type service struct {
	*emulate.Fleet[sandbox]
	mux       *http.ServeMux
	terminals providers.Memo[*terminal]
}

func (s *service) Account(baseURL string) emulate.Account {
	return emulate.Account{Provider: "daytona", Key: key, Env: map[string]string{"DAYTONA_API_URL": baseURL + "/api"}}
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case emulate.Label(r) != "":
		s.preview(w, r)
	case emulate.Bearer(r) != key:
		fail(w, r, http.StatusUnauthorized, "Invalid credentials")
	default:
		s.mux.ServeHTTP(w, r)
	}
}

func (s *service) preview(w http.ResponseWriter, r *http.Request) {
	number, id, _ := strings.Cut(emulate.Label(r), "-")
	port, _ := strconv.Atoi(number)
	b := s.Find(id)
	switch {
	case b == nil || !b.Running():
		fail(w, r, http.StatusBadRequest, "no IP address found. Is the Sandbox started?")
	case !b.Data().Public && r.Header.Get("X-Daytona-Preview-Token") != b.Data().previewToken:
		http.Redirect(w, r, emulate.Origin(r)+"/login", http.StatusTemporaryRedirect)
	case strings.Contains(r.UserAgent(), "Mozilla") && r.Header.Get("X-Daytona-Skip-Preview-Warning") != "true":
		_, _ = fmt.Fprint(w, "<h1>Preview URL warning</h1>")
	default:
		r.Header.Del("X-Daytona-Preview-Token")
		b.Proxy(w, r, port)
	}
}

// route serves patterns whose {id} is a sandbox's id or name.
func (s *service) route(routes map[string]func(http.ResponseWriter, *http.Request, *box)) {
	for pattern, serve := range routes {
		s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			id := r.PathValue("id")
			b := s.FindFunc(func(b *box) bool { return b.ID == id || b.Data().Name == id })
			switch {
			case b == nil:
				fail(w, r, http.StatusNotFound, "Sandbox with ID or name %s not found", id)
			case strings.HasPrefix(r.URL.Path, "/toolbox/") && !b.Running():
				fail(w, r, http.StatusBadRequest, "no IP address found. Is the Sandbox started?")
			default:
				serve(w, r, b)
			}
		})
	}
}

func fail(w http.ResponseWriter, r *http.Request, status int, format string, args ...any) {
	failWithCode(w, r, status, "", fmt.Sprintf(format, args...))
}

func failWithCode(w http.ResponseWriter, r *http.Request, status int, code, message string) {
	emulate.WriteJSON(w, status, struct {
		StatusCode int       `json:"statusCode"`
		Error      string    `json:"error"`
		Code       string    `json:"code,omitzero"`
		Message    string    `json:"message"`
		Path       string    `json:"path"`
		Timestamp  time.Time `json:"timestamp"`
	}{status, http.StatusText(status), code, message, r.URL.Path, time.Now()})
}

// refused answers a request that could not be read or carried out.
func refused(w http.ResponseWriter, r *http.Request, err error) bool {
	if err != nil {
		fail(w, r, http.StatusBadRequest, "%v", err)
	}
	return err != nil
}
