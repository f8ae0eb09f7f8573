package cli_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"

	"sandbar/engine/enginetest"
	"sandbar/providers/emulate"
)

// expectOf runs the built program, which must succeed or fail as said and print want.
func expectOf(t *testing.T, w *enginetest.World, succeeds bool, want string, args ...string) {
	t.Helper()
	if output, err := program(t, w, args...).CombinedOutput(); (err == nil) != succeeds || !regexp.MustCompile(want).Match(output) {
		t.Errorf("sandbar %s printed %q, want %q: %v", strings.Join(args, " "), output, want, err)
	}
}

func TestBadInputIsRefusedByNameBeforeAnyVendorCreates(t *testing.T) {
	required := map[string][]string{
		"vercel": {"teamId", "projectId"}, "railway": {"projectId", "environmentId", "allowUnboundedLifetime"},
		"exedev": {"allowUnboundedLifetime"}, "opencomputer": {"allowUnboundedLifetime"}, "modal": {"tokenId"},
	}
	forbidden := map[string]string{"e2b": "49983", "daytona": "2280", "exedev": "80", "railway": "8080", "aws": "8080"}
	enginetest.Each(t, enginetest.Remotes(), func(t *testing.T, w *enginetest.World) {
		name := path.Base(t.Name())
		good := string(w.Emulator.Account(w.Emulator.URL).Config())
		for _, field := range required[name] {
			w.AddAccount(name, regexp.MustCompile(`,"`+field+`":[^,}]*`).ReplaceAllString(good, ""))
			expectOf(t, w, false, field, "create", "--yes")
		}
		w.AddAccount(name, regexp.MustCompile(`("(apiKey|token)":"[^"]*)`).ReplaceAllString(good, "${1}0"))
		expectOf(t, w, false, "rejected the account's key", "create", "--yes")

		w.AddAccount(name, good)
		expectOf(t, w, false, "a lifetime of .* is over", "create", "--yes", "--lifetime", "1500")
		if port := forbidden[name]; port != "" {
			expectOf(t, w, true, "", "settings", "set", "codeServerPort", "9090")
			expectOf(t, w, true, "", "settings", "set", "tunnelPorts", port)
			expectOf(t, w, false, "port "+port+" is", "create", "--yes")
		}
		if len(w.Emulator.IDs()) > 0 {
			t.Errorf("made %v", w.Emulator.IDs())
		}
	})
}

func TestASandboxInAnUnknownStateIsListedAndCanBeDestroyed(t *testing.T) {
	// Modal's sandboxes have no state but running or ended.
	vendors := []string{"e2b", "daytona", "vercel", "boat", "exedev", "railway", "gitterm", "opencomputer"}
	state := regexp.MustCompile(`("stat(e|us)":)"(running|started|ready|idle|SUCCESS)"`)
	enginetest.Each(t, vendors, func(t *testing.T, w *enginetest.World) {
		expectOf(t, w, true, "", "create", "--yes")
		w.Emulator.Inject(nil, emulate.Always, func(rw http.ResponseWriter, r *http.Request, vendor http.Handler) {
			reply := httptest.NewRecorder()
			vendor.ServeHTTP(reply, r)
			maps.Copy(rw.Header(), reply.Header())
			rw.WriteHeader(reply.Code)
			_, _ = rw.Write(state.ReplaceAll(reply.Body.Bytes(), []byte(`$1"levitating"`)))
		})
		expectOf(t, w, true, "shop .* pending", "list")
		if expectOf(t, w, true, "", "destroy", "shop", "--yes"); len(w.Emulator.IDs()) > 0 {
			t.Errorf("%v is left", w.Emulator.IDs())
		}
	})
}
