// Package emulator speaks exe.dev's API and enforces its limits. It is exe.dev's
// proxy too, for requests whose Host is a VM's.
package emulator

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"

	"sandbar/providers/emulate"
	"sandbar/providers/exedev"
)

// The tokens that the emulator accepts, all of one account.
const (
	token = "exe1.emulated-7be40c91d35a"
	// ExpiringToken cannot mint a key that never expires.
	ExpiringToken = "exe1.expiring-19c2f7a08e64"
	// DefaultCommandsToken was made without cmds, so it lacks ssh and rm.
	DefaultCommandsToken = "exe1.default-d80a53b6c21f"
)

const maxBody = 64 << 10

// Emulator introduces the emulator.
var Emulator = emulate.Emulator{Definition: exedev.Definition, New: newService}

type vm struct {
	// lagging counts the ssh attempts that will fail although the VM is listed as running.
	lagging int
}

type box = emulate.Box[vm]

type service struct {
	*emulate.Fleet[vm]
	mu   sync.Mutex
	keys []vmKey
}

func newService(dir string) emulate.Vendor {
	return &service{Fleet: emulate.NewFleet[vm](dir, "/home/exedev")}
}

func (s *service) Account(baseURL string) emulate.Account {
	return emulate.Account{Provider: exedev.Definition.Name, Key: token, Fields: emulate.Fields(struct {
		APIURL    string `json:"apiUrl"`
		Unbounded bool   `json:"allowUnboundedLifetime"`
	}{baseURL, true})}
}

// call is one command of exe.dev's shell.
type call struct {
	w     http.ResponseWriter
	r     *http.Request
	words []string
}

// flag returns the value of --name=value.
func (c call) flag(name string) string {
	for _, word := range c.words {
		if value, ok := strings.CutPrefix(word, "--"+name+"="); ok {
			return value
		}
	}
	return ""
}

// operand returns the first word that is no flag.
func (c call) operand() string {
	if i := slices.IndexFunc(c.words, func(word string) bool { return !strings.HasPrefix(word, "-") }); i >= 0 {
		return c.words[i]
	}
	return ""
}

type complaint struct {
	Error string `json:"error"`
	Code  string `json:"code,omitzero"`
}

func (c call) fail(status int, message string) {
	emulate.WriteJSON(c.w, status, complaint{Error: message})
}

func line[T any](document T) []byte { return append(emulate.JSON(document), '\n') }

// print adds a document to a reply with status 200.
func (c call) print(document []byte) {
	c.w.Header().Set("Content-Type", "application/json")
	_, _ = c.w.Write(document)
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if name, port, ok := strings.Cut(r.Host, ".exe.xyz:"); ok {
		s.servePreview(w, r, name, port)
		return
	}
	body, _ := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	words, err := shellquote.Split(string(body))
	c := call{w, r, words}
	switch {
	case r.URL.Path != "/exec":
		http.NotFound(w, r)
	case r.Method != http.MethodPost:
		c.fail(http.StatusMethodNotAllowed, "method not allowed")
	case !slices.Contains([]string{token, ExpiringToken, DefaultCommandsToken}, emulate.Bearer(r)):
		c.fail(http.StatusUnauthorized, "invalid token")
	case len(body) > maxBody:
		c.fail(http.StatusRequestEntityTooLarge, "request body too large")
	case err != nil || len(words) == 0:
		c.fail(http.StatusBadRequest, "invalid command syntax")
	default:
		s.dispatch(c)
	}
}

func (s *service) dispatch(c call) {
	length := 1
	if c.words[0] == "ssh-key" {
		length = min(2, len(c.words))
	}
	command := strings.Join(c.words[:length], " ")
	c.words = c.words[length:]
	serve := map[string]func(call){
		"new": s.create, "ls": s.list, "rm": s.remove, "pause": s.pause, "resume": s.resume, "ssh": s.ssh,
		"ssh-key generate-api-key": s.mintKey, "ssh-key list": s.listKeys, "ssh-key remove": s.removeKey,
	}[command]
	switch {
	case serve == nil:
		c.fail(http.StatusNotFound, "unknown command")
	case emulate.Bearer(c.r) == DefaultCommandsToken && !slices.Contains([]string{"new", "ls", "ssh-key list"}, command):
		c.fail(http.StatusForbidden, "command not allowed by token permissions")
	default:
		serve(c)
	}
}
