// Package emulator is a Gitterm server for tests: tRPC, device login, and sandboxes
// with the limits of one provider behind it.
package emulator

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
	"sandbar/providers/managed"
)

// Emulator offers Gitterm's own sandboxes, to an account that names no provider.
var Emulator = For("")

// For returns a server that offers one provider, to an account that names it.
func For(provider string) emulate.Emulator {
	return emulate.Emulator{Definition: managed.Definition, New: func(dir string) emulate.Vendor {
		backend := backendOf(cmp.Or(provider, "gitterm"))
		return &Service{
			Fleet: emulate.NewFleet[struct{}](dir, backend.home), backend: backend, asked: provider,
			tokens: []string{newToken()}, codes: map[string]*deviceCode{},
		}
	}}
}

// backend is how the provider behind the server shows through it.
type backend struct {
	name, home string
	pause      providers.PauseKind
	snapshots  providers.SnapshotKind
	maxMinutes int
	maxRead    int
	// exportsEnv means that a run's variables go into its command line.
	exportsEnv bool
	// access is the header that opens a port, or "" where ports are public.
	access           string
	served           bool
	minPort, maxPort int
	reservedPort     int
}

func backendOf(name string) backend {
	b := backend{
		name: name, home: "/home/user", pause: providers.PauseKeepsFiles, snapshots: providers.SnapshotsPause,
		maxMinutes: 1440, maxRead: 32 << 20, access: "x-preview-token", served: true, minPort: 1, maxPort: 65535,
	}
	switch name {
	case "e2b":
		b.pause, b.access = providers.PauseKeepsAll, "e2b-traffic-access-token"
	case "daytona":
		b.home, b.exportsEnv = "/home/daytona", true
	case "vercel":
		b.home, b.snapshots, b.maxMinutes, b.access, b.served = "/home/vercel-sandbox", providers.SnapshotsStop, 300, "", false
	case "boat":
		b.maxRead, b.exportsEnv, b.access = 5<<20, true, "cookie"
	case "exedev":
		b.home, b.pause, b.snapshots = "/home/exedev", providers.PauseKeepsAll, providers.SnapshotsNone
		b.exportsEnv, b.minPort, b.maxPort = true, 3000, 9999
	case "railway", "aws":
		b.home, b.pause, b.snapshots = "/root", providers.PauseLosesFiles, providers.SnapshotsNone
		b.access, b.served, b.reservedPort = "x-gitterm-token", false, 8080
	}
	return b
}

// The Pro plan's limits.
const (
	maxSandboxes = 15
	idlePause    = 30 * time.Minute
)

// Service is the emulated server.
type Service struct {
	*emulate.Fleet[struct{}]
	backend backend
	asked   string

	mu           sync.Mutex
	tokens       []string
	codes        map[string]*deviceCode
	rows         []*row
	snapshots    []snapshot
	stuckDeletes bool
}

// Account implements emulate.Vendor.
func (s *Service) Account(baseURL string) emulate.Account {
	s.mu.Lock()
	defer s.mu.Unlock()
	return emulate.Account{
		Mode: model.Managed, Provider: s.asked, Secrets: []model.Secret{model.Secret(s.tokens[0])},
		Fields: emulate.Fields(map[string]string{"serverUrl": baseURL, "token": s.tokens[0]}),
	}
}

// Elapse also brings the idle pause closer.
func (s *Service) Elapse(id string, d time.Duration) {
	s.Fleet.Elapse(id, d)
	if found := s.findRow(id); found != nil {
		s.change(func() { found.lastActive = found.lastActive.Add(-d) })
	}
}

// StickDeletes makes the provider fail to confirm deletions, until it is called with false.
func (s *Service) StickDeletes(stuck bool) { s.change(func() { s.stuckDeletes = stuck }) }

func (s *Service) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch paths, isRPC := strings.CutPrefix(r.URL.Path, "/trpc/"); {
	case emulate.Label(r) != "":
		s.servePreview(w, r)
	case isRPC:
		s.serveRPC(w, r, paths)
	case r.Method == http.MethodPost && r.URL.Path == "/api/device/code":
		s.issueCode(w, r)
	case r.Method == http.MethodPost && r.URL.Path == "/api/device/token":
		s.redeemCode(w, r)
	case r.URL.Path == "/device":
		s.approveCode(w, r)
	default:
		http.NotFound(w, r)
	}
}

func newToken() string { return "gt_" + model.RandomHex(44)[:43] }

func newID() string {
	h := model.RandomHex(32)
	return fmt.Sprintf("%s-%s-4%s-8%s-%s", h[:8], h[8:12], h[13:16], h[17:20], h[20:])
}
