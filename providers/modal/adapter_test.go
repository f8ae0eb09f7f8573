package modal_test

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
	"sandbar/providers/modal"
	"sandbar/providers/modal/emulator"
)

func open(t *testing.T, s *emulate.Server) providers.Provider {
	t.Helper()
	account := s.Account(s.URL).Named("mine", t.TempDir())
	requireLoopback(t, account)
	adapter, err := modal.Definition.Open(account)
	if err != nil {
		t.Fatal(err)
	}
	return adapter
}

func create(t *testing.T, p providers.Provider, public bool) string {
	t.Helper()
	info, err := p.Create(t.Context(), providers.Spec{
		Token: model.RandomHex(12), Workload: providers.WorkloadJobs, Lifetime: time.Hour, PublicPreviews: public,
	})
	if err != nil {
		t.Fatal(err)
	}
	return info.ID
}

func command(script string) providers.Command {
	return providers.Command{Script: script, Stdout: io.Discard, Stderr: io.Discard, Timeout: time.Minute}
}

// onOutput returns a command that calls then once it has begun, and never ends.
func onOutput(then func()) providers.Command {
	cmd := command("echo $$ >/root/pid; echo begun; exec sleep 600")
	cmd.Timeout, cmd.Stdout = 0, emulate.WriterFunc(func(p []byte) (int, error) {
		then()
		return len(p), nil
	})
	return cmd
}

func TestTheSDKsOwnSettingsCannotRedirectTheKey(t *testing.T) {
	s, other := emulate.Start(t, emulator.Emulator), emulate.Start(t, emulator.Emulator)
	config := filepath.Join(t.TempDir(), "modal.toml")
	if err := os.WriteFile(config, []byte("[work]\nactive = true\nserver_url = \""+other.URL+"\"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("MODAL_CONFIG_PATH", config)
	t.Setenv("MODAL_PROFILE", "work")
	t.Setenv("MODAL_SANDBOX_V2", "0")
	create(t, open(t, s), false)

	t.Setenv("MODAL_SERVER_URL", other.URL)
	if _, err := open(t, s).List(t.Context()); !errors.Is(err, providers.ErrRefused) || other.Count() > 0 {
		t.Errorf("got %v, and the other server got %d requests", err, other.Count())
	}
}

func TestTheSDKPrintsNothing(t *testing.T) {
	t.Parallel()
	if os.Getenv("MODAL_LOGLEVEL") == "DEBUG" {
		s := emulate.Start(t, emulator.Emulator)
		p := open(t, s)
		s.Inject(emulate.Path("TaskExecStart"), 1, emulate.Drop)
		if _, err := p.Run(t.Context(), create(t, p, false), command("true")); err != nil {
			t.Fatal(err)
		}
		return
	}
	var stdout, stderr strings.Builder
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestTheSDKPrintsNothing$")
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), "MODAL_LOGLEVEL=DEBUG", "GRPC_GO_LOG_SEVERITY_LEVEL=info"), &stdout, &stderr
	if err := child.Run(); err != nil || !strings.HasPrefix(stdout.String(), "PASS\n") || stderr.Len() > 0 {
		t.Errorf("%v\n%s%s", err, &stdout, &stderr)
	}
}

func TestCancellingEndsTheScript(t *testing.T) {
	t.Parallel()
	p := open(t, emulate.Start(t, emulator.Emulator))
	id := create(t, p, false)
	keys, keyboard := io.Pipe()
	defer keyboard.Close()
	for name, begin := range map[string]func(context.Context, providers.Command) (int, error){
		"run": func(ctx context.Context, cmd providers.Command) (int, error) { return p.Run(ctx, id, cmd) },
		"terminal": func(ctx context.Context, cmd providers.Command) (int, error) {
			return p.(providers.TerminalOpener).Terminal(ctx, id, providers.Terminal{Script: cmd.Script, Input: keys, Output: cmd.Stdout})
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := begin(ctx, onOutput(cancel)); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
		if _, err := p.Run(t.Context(), id, command(`while kill -0 "$(cat /root/pid)"; do sleep 0.05; done`)); err != nil {
			t.Errorf("%s: the script lives on: %v", name, err)
		}
	}
}

func TestASandboxThatEndsUnderACommand(t *testing.T) {
	t.Parallel()
	s := emulate.Start(t, emulator.Emulator)
	p := open(t, s)
	id := create(t, p, false)
	if _, err := p.Run(t.Context(), id, onOutput(func() { s.Elapse(id, 2*time.Hour) })); !errors.Is(err, providers.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestAFirstCommandAsksItsThreeLookupsTogetherAndOnce(t *testing.T) {
	t.Parallel()
	s := emulate.Start(t, emulator.Emulator)
	id := create(t, open(t, s), false)
	var arrived sync.WaitGroup
	for _, method := range []string{"SandboxTagsGetV2", "SandboxGetTaskIdV2", "SandboxGetCommandRouterAccess"} {
		arrived.Add(1)
		s.Inject(emulate.Path(method), 1, func(w http.ResponseWriter, r *http.Request, vendor http.Handler) {
			arrived.Done()
			arrived.Wait()
			vendor.ServeHTTP(w, r)
		})
	}
	s.Record()
	if code, err := open(t, s).Run(t.Context(), id, command("true")); code != 0 || err != nil {
		t.Fatal(code, err)
	}
	asked := map[string]int{}
	for _, exchange := range s.Recorded() {
		asked[path.Base(exchange.URL.Path)]++
	}
	if asked["SandboxGetTaskIdV2"] > 1 || asked["SandboxGetCommandRouterAccess"] > 1 || asked["TaskExecWait"] > 0 {
		t.Errorf("asked %v", asked)
	}
}

func TestOnlyListedPortsArePublic(t *testing.T) {
	t.Parallel()
	p := open(t, emulate.Start(t, emulator.Emulator))
	id := create(t, p, true)
	for port, public := range map[int]bool{5173: true, 5432: false} {
		endpoint, err := p.Port(t.Context(), id, port, providers.Private)
		if err != nil || endpoint.Public != public || (endpoint.Header == nil) != public {
			t.Errorf("port %d: public %t, %v", port, endpoint.Public, err)
		}
	}
}

func TestListingCreatesNoApp(t *testing.T) {
	t.Parallel()
	s := emulate.Start(t, emulator.Emulator)
	s.Inject(emulate.Path("SandboxList"), emulate.Always, emulate.Status(http.StatusInternalServerError))
	if listed, err := open(t, s).List(t.Context()); len(listed) > 0 || err != nil {
		t.Errorf("got %+v, %v", listed, err)
	}
}

func TestBadFieldsAreRefusedByName(t *testing.T) {
	for fields, want := range map[string]string{
		`{}`: "tokenId", `{"tokenId":"ak-1","cpu":-1}`: "cpu", `{"tokenId":"ak-1","publicPorts":[0]}`: "publicPorts",
	} {
		account := emulate.Account{Fields: jsontext.Value(fields)}.Named("mine", t.TempDir())
		if _, err := modal.Definition.Open(account); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", fields, err)
		}
	}
}
