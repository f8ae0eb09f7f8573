// Package emulator speaks the part of Railway's GraphQL API that sandboxes use,
// enforces its hourly limit, and is its edge. A deployment really runs its
// service's start command, so the command server in it is the shipped one.
package emulator

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"sandbar/providers/emulate"
	"sandbar/providers/railway"
)

// The account that the emulator serves.
const (
	Token         = "0b7c41de-emulated-4f52-9a63-5e8d2c17f0a9"
	ProjectID     = "3d1f6a0e-7c52-4b89-a1e4-92f05b7c6d38"
	EnvironmentID = "a84e2c91-05bd-4f67-8c3a-6e19d7b0f452"

	apiPath = "/graphql/v2"
)

// Options vary the emulated service.
type Options struct {
	// CallsPerHour is the plan's API limit.
	CallsPerHour int
	// GittermServer makes every deployment behave as Gitterm's command server
	// does, in place of running its start command.
	GittermServer bool
}

// Emulator is Railway on the Pro plan.
var Emulator = New(Options{CallsPerHour: 10_000})

// New returns an emulator with those options.
func New(options Options) emulate.Emulator {
	emulator := emulate.Emulator{Definition: railway.Definition, New: func(dir string) emulate.Vendor {
		return &vendor{Options: options, Fleet: emulate.NewFleet[service](dir, "/root")}
	}}
	if !options.GittermServer {
		emulator.Needs = []string{"node"}
	}
	return emulator
}

type vendor struct {
	Options
	*emulate.Fleet[service]

	mu        sync.Mutex
	hourEnds  time.Time
	remaining int
}

func (v *vendor) Account(baseURL string) emulate.Account {
	return emulate.Account{Provider: railway.Definition.Name, Key: Token, Fields: emulate.Fields(struct {
		APIURL        string `json:"apiUrl"`
		ProjectID     string `json:"projectId"`
		EnvironmentID string `json:"environmentId"`
		Unbounded     bool   `json:"allowUnboundedLifetime"`
	}{baseURL + apiPath, ProjectID, EnvironmentID, true})}
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case emulate.Label(r) != "":
		v.serveEdge(w, r)
	case r.URL.Path != apiPath || r.Method != http.MethodPost:
		http.NotFound(w, r)
	case !v.spend(w.Header()):
		emulate.WriteJSON(w, http.StatusTooManyRequests, failed("Rate limit exceeded"))
	case emulate.Bearer(r) != Token:
		emulate.WriteJSON(w, http.StatusOK, failed("Not Authorized"))
	default:
		serveGraphQL(w, r, v.queries(r), v.mutations(r))
	}
}

// spend takes one request from the hour's budget.
func (v *vendor) spend(header http.Header) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if time.Now().After(v.hourEnds) {
		v.hourEnds, v.remaining = time.Now().Add(time.Hour), v.CallsPerHour
	}
	allowed := v.remaining > 0
	if allowed {
		v.remaining--
	} else {
		header.Set("Retry-After", strconv.Itoa(int(time.Until(v.hourEnds).Seconds())+1))
	}
	header.Set("X-RateLimit-Limit", strconv.Itoa(v.CallsPerHour))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(v.remaining))
	header.Set("X-RateLimit-Reset", v.hourEnds.UTC().Format(time.RFC3339))
	return allowed
}

func (v *vendor) serveEdge(w http.ResponseWriter, r *http.Request) {
	b := v.FindFunc(func(b *box) bool { return b.Data().label == emulate.Label(r) })
	switch {
	case b == nil || b.Data().status != "SUCCESS":
		w.Header().Set("X-Railway-Fallback", "true")
		emulate.WriteJSON(w, http.StatusNotFound, map[string]string{"status": "error", "message": "Application not found"})
	case v.GittermServer:
		serveAsGitterm(w, r, b)
	default:
		b.Proxy(w, r, b.Data().targetPort)
	}
}
