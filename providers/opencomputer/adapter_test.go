package opencomputer_test

import (
	"encoding/json/jsontext"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
	"sandbar/providers/opencomputer"
	"sandbar/providers/opencomputer/emulator"
	"sandbar/providers/wire"
)

const lifetime = 20 * time.Minute

type world struct {
	*emulate.Server
	t       *testing.T
	account providers.Account
}

func start(t *testing.T, vendor emulate.Emulator) world {
	t.Parallel()
	s := emulate.Start(t, vendor)
	return world{s, t, s.Account(s.URL).Named("mine", t.TempDir())}
}

func (w world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// process is a client that remembers nothing.
func (w world) process() *providers.Client {
	w.t.Helper()
	adapter, err := opencomputer.Definition.Open(w.account)
	w.must(err)
	return providers.NewClient(adapter, opencomputer.Definition.Capabilities(w.account))
}

func spec() providers.Spec {
	return providers.Spec{Token: model.RandomHex(12), Workload: providers.WorkloadJobs, Lifetime: lifetime}
}

func (w world) create(spec providers.Spec) string {
	w.t.Helper()
	info, err := w.process().Create(w.t.Context(), spec)
	w.must(err)
	return info.ID
}

func (w world) run(id, script string, timeout time.Duration) (int, error) {
	return w.process().Run(w.t.Context(), id, providers.Command{Script: script, Stdout: io.Discard, Stderr: io.Discard, Timeout: timeout})
}

// call is a request from the vendor's own tools.
func (w world) call(method, path, body string) string {
	w.t.Helper()
	base, err := wire.ParseOrigin(w.URL + "/api")
	w.must(err)
	api := wire.API{Base: base, Header: http.Header{"X-Api-Key": {w.account.Key.Reveal()}}}
	reply, err := wire.Fetch[jsontext.Value](w.t.Context(), api, wire.Request{Method: method, Path: path, Body: []byte(body)})
	w.must(err)
	return string(reply)
}

// wantPrivate has a new process open a port on which nothing listens.
func (w world) wantPrivate(id string) providers.Endpoint {
	w.t.Helper()
	endpoint, err := w.process().Port(w.t.Context(), id, 3000, providers.Private)
	w.must(err)
	if with, without := w.status(endpoint), w.status(providers.Endpoint{URL: endpoint.URL}); endpoint.Public || with != 502 || without != 401 {
		w.t.Errorf("public: %t; status %d with the token and %d without", endpoint.Public, with, without)
	}
	return endpoint
}

func (w world) status(endpoint providers.Endpoint) int {
	w.t.Helper()
	resp, err := wire.HTTP.Do(&http.Request{URL: endpoint.URL, Header: endpoint.Header})
	w.must(err)
	resp.Body.Close()
	return resp.StatusCode
}

func TestProcessesShareAPreviewTokenThatIsStoredNowhereInTheClear(t *testing.T) {
	w := start(t, emulator.Emulator)
	id := w.create(spec())
	first := w.wantPrivate(id)
	w.wantPrivate(id)
	if w.status(first) != http.StatusBadGateway {
		t.Error("a second process locked the first out")
	}
	if tags := w.call("GET", "/sandboxes/"+id+"/tags", ""); strings.Contains(tags, first.Header.Get("X-OC-Preview-Token")) {
		t.Errorf("the tags show the token: %s", tags)
	}
	if files, _ := filepath.Glob(filepath.Join(w.account.Host.StateDir, "*", "*", "*", "*")); len(files) > 0 {
		t.Errorf("wrote %v", files)
	}
}

func TestATokenSealedUnderAnotherKeyIsReplaced(t *testing.T) {
	w := start(t, emulator.Emulator)
	id := w.create(spec())
	w.call("PUT", "/sandboxes/"+id+"/tags", `{"gitterm_account":"mine","gitterm_workload":"sandbox","sandbar_preview":"`+strings.Repeat("A", 96)+`"}`)
	w.wantPrivate(id)
}

func TestASandboxFromASnapshotIsPrivateFromTheStart(t *testing.T) {
	w := start(t, emulator.Emulator)
	public := spec()
	public.PublicPreviews = true
	restored := spec()
	var err error
	restored.Snapshot, err = w.process().SaveSnapshot(t.Context(), w.create(public), "setup")
	w.must(err)
	id := w.create(restored)
	unasked, err := wire.ParseOrigin(strings.Replace(w.URL, "127.0.0.1", id+"-p3000.localhost", 1))
	w.must(err)
	if status := w.status(providers.Endpoint{URL: unasked}); status != http.StatusUnauthorized {
		t.Errorf("a port that nobody opened answers %d", status)
	}
	w.wantPrivate(id)

	w.Inject(emulate.Path("/preview/rotate"), 1, emulate.Status(http.StatusNotFound))
	if info, err := w.process().Create(t.Context(), restored); err == nil || info.ID == "" {
		t.Errorf("a sandbox whose ports stayed open must be handed back to be destroyed: %+v, %v", info, err)
	}
}

func TestAForgottenSandboxHibernatesAndLookingLeavesItSo(t *testing.T) {
	w := start(t, emulator.Emulator)
	id := w.create(spec())
	for _, want := range []model.State{model.Running, model.Paused, model.Paused} {
		w.Elapse(id, lifetime*2/3)
		listed, err := w.process().List(t.Context())
		info, getErr := w.process().Get(t.Context(), id)
		if w.must(errors.Join(err, getErr)); len(listed) != 1 || listed[0].State != want || info.State != want {
			t.Fatalf("listed %+v and got %+v, want %s", listed, info, want)
		}
	}
	if _, err := w.run(id, "true", time.Minute); !errors.Is(err, providers.ErrNotRunning) {
		t.Errorf("run: %v", err)
	}
}

func TestATimeoutSparesOtherJobs(t *testing.T) {
	w := start(t, emulator.Emulator)
	id := w.create(spec())
	_, err := w.run(id, "setsid sleep 600 >/dev/null 2>&1 & echo $! >/home/sandbox/pid", time.Minute)
	w.must(err)
	if _, err := w.run(id, "trap '' TERM; sleep 60", time.Second); !errors.Is(err, providers.ErrTimeout) {
		t.Errorf("got %v", err)
	}
	if code, err := w.run(id, `grep -q 600 "/proc/$(cat /home/sandbox/pid)/cmdline"`, time.Minute); code != 0 || err != nil {
		t.Errorf("the other job is gone: %d, %v", code, err)
	}
}

func TestALostCreateIsTakenWhereMetadataProvesIt(t *testing.T) {
	w := start(t, emulator.Documented)
	w.call("POST", "/sandboxes", "{}")
	w.Inject(nil, 1, emulate.LoseReply)
	id := w.create(spec())
	if listed, err := w.process().List(t.Context()); err != nil || len(listed) != 1 || id != w.IDs()[1] {
		t.Fatalf("took %s of %v, and listed %+v, %v", id, w.IDs(), listed, err)
	}
	w.wantPrivate(id)
}

func TestACreateThatEndedBeforeTaggingIsFinishedByTheNextProcess(t *testing.T) {
	w := start(t, emulator.Emulator)
	w.Inject(emulate.Path("/tags"), 1, emulate.Status(http.StatusBadRequest))
	made := spec()
	if _, err := w.process().Create(t.Context(), made); err == nil {
		t.Fatal("the sandbox was tagged")
	}
	listed, err := w.process().List(t.Context())
	if err != nil || len(listed) != 1 || !listed[0].MadeWith(made.Token) {
		t.Fatalf("listed %+v, %v", listed, err)
	}
	w.wantPrivate(listed[0].ID)
}

func TestALostCreateTouchesNoSandboxThatItOnlySuspects(t *testing.T) {
	w := start(t, emulator.Emulator)
	w.call("POST", "/sandboxes", "{}")
	w.Inject(nil, 1, emulate.LoseReply)
	w.Record()
	if _, err := w.process().Create(t.Context(), spec()); !errors.Is(err, providers.ErrUnavailable) {
		t.Fatalf("create: %v", err)
	}
	client, ctx := w.process(), t.Context()
	listed, err := client.List(ctx)
	if err != nil || len(listed) != 2 {
		t.Fatalf("listed %+v, %v", listed, err)
	}
	for _, info := range listed {
		_, runErr := w.run(info.ID, "true", time.Minute)
		_, portErr := client.Port(ctx, info.ID, 3000, providers.Private)
		for _, err := range []error{runErr, portErr, client.WriteFile(ctx, info.ID, "/tmp/a", nil), client.Pause(ctx, info.ID), client.Resume(ctx, info.ID, lifetime)} {
			if !info.Unclaimed || !errors.Is(err, providers.ErrForeign) {
				t.Errorf("using %+v gave %v", info, err)
			}
		}
	}
	for _, exchange := range w.Recorded()[1:] {
		if exchange.Method != http.MethodGet {
			t.Errorf("sent %s %s", exchange.Method, exchange.URL)
		}
	}
}

func TestAPassiveCommandWaitsOutAPauseAndLeavesIt(t *testing.T) {
	w := start(t, emulator.Emulator)
	id := w.create(spec())
	follower, err := opencomputer.Definition.Open(w.account)
	w.must(err)
	poll := func() error {
		_, err := follower.Run(t.Context(), id, providers.Command{Script: "true", Stdout: io.Discard, Stderr: io.Discard, Timeout: time.Minute, Passive: true})
		return err
	}
	w.must(poll())
	during := make(chan error, 1)
	w.Inject(emulate.Path("/hibernate"), 1, func(rw http.ResponseWriter, r *http.Request, vendor http.Handler) {
		during <- poll()
		vendor.ServeHTTP(rw, r)
	})
	w.must(w.process().Pause(t.Context(), id))
	if during, after := <-during, poll(); !errors.Is(during, providers.ErrBusy) || !errors.Is(after, providers.ErrNotRunning) {
		t.Errorf("during the pause: %v; after it: %v", during, after)
	}
}

func TestAPassiveCommandThatCrossesAnotherMachinesPauseRestoresIt(t *testing.T) {
	w := start(t, emulator.Emulator)
	id := w.create(spec())
	elsewhere := world{w.Server, t, w.Account(w.URL).Named("mine", t.TempDir())}.process()
	poll := func() error {
		_, err := w.process().Run(t.Context(), id, providers.Command{Script: "true", Stdout: io.Discard, Stderr: io.Discard, Timeout: time.Minute, Passive: true})
		return err
	}
	paused := make(chan error, 1)
	w.Inject(emulate.Path("/exec/run"), 1, func(rw http.ResponseWriter, r *http.Request, vendor http.Handler) {
		paused <- elsewhere.Pause(t.Context(), id)
		vendor.ServeHTTP(rw, r)
	})
	pollErr := poll()
	info, err := w.process().Get(t.Context(), id)
	if w.must(errors.Join(err, <-paused)); !errors.Is(pollErr, providers.ErrNotRunning) || info.State != model.Paused {
		t.Errorf("the poll gave %v, and the sandbox is %s", pollErr, info.State)
	}
	w.must(elsewhere.Resume(t.Context(), id, lifetime))
	w.must(poll())
}

func TestATerminalsSecretsAreNeverOnTheDisk(t *testing.T) {
	w := start(t, emulator.Emulator)
	id := w.create(spec())
	found := make(chan int, 1)
	w.Inject(emulate.Path("/pty"), 1, func(rw http.ResponseWriter, r *http.Request, vendor http.Handler) {
		code, _ := w.run(id, `grep -rqs -D skip 'hunter[2]' /tmp "$HOME"`, time.Minute)
		found <- code
		vendor.ServeHTTP(rw, r)
	})
	var screen strings.Builder
	_, err := w.process().Terminal(t.Context(), id, providers.Terminal{
		Script: `printf %s "$TOKEN"`, Env: []model.Variable{{Name: "TOKEN", Value: "hunter2"}}, Output: &screen,
	})
	if w.must(err); <-found != 1 || screen.String() != "hunter2" {
		t.Errorf("the secret was in a file, or the terminal showed %q", screen.String())
	}
}

func TestUnknownAndBrokenStatesStayListedAndDeletable(t *testing.T) {
	w := start(t, emulator.Emulator)
	for _, status := range []string{"migrating", "error"} {
		id := w.create(spec())
		row := `{"sandboxID":"` + id + `","status":"` + status + `"}`
		for path, body := range map[string]string{"/api/sandboxes": "[" + row + "]", "/api/sandboxes/" + id: row} {
			w.Inject(func(r *http.Request) bool { return r.Method == "GET" && r.URL.Path == path }, 1,
				func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = io.WriteString(w, body) })
		}
		listed, err := w.process().List(t.Context())
		if err != nil || len(listed) != 1 || listed[0].State != model.Pending || listed[0].Detail != status || listed[0].Broken != (status == "error") {
			t.Errorf("listed %+v, %v", listed, err)
		}
		if w.must(w.process().Destroy(t.Context(), id)); len(w.IDs()) > 0 {
			t.Errorf("a sandbox that is %s was not destroyed", status)
		}
	}
}

func TestBadInputIsRefusedByNameBeforeAnyRequest(t *testing.T) {
	w := start(t, emulator.Emulator)
	for fields, want := range map[string]string{
		`{"memoryMB":2048}`: "memoryMB", `{"diskMB":10}`: "diskMB", `{"template":"a","snapshot":"b"}`: "template or snapshot",
	} {
		account := w.account
		account.Options = jsontext.Value(fields)
		if _, err := opencomputer.Definition.Open(account); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", fields, err)
		}
	}
	huge := spec()
	huge.Resources.CPUCores = 8
	if _, err := w.process().Create(t.Context(), huge); !errors.Is(err, providers.ErrRefused) || w.Count() > 0 {
		t.Errorf("8 CPUs: %v after %d requests", err, w.Count())
	}
}

func TestTheAddressComesFromTheVendorsConfig(t *testing.T) {
	w := start(t, emulator.Emulator)
	w.account.Host.Getenv = func(string) string { return "" }
	file := filepath.Join(w.account.Host.Home, ".oc", "config.json")
	w.must(os.MkdirAll(filepath.Dir(file), 0o700))
	w.must(os.WriteFile(file, []byte("\ufeff"+`{"api_url":"`+w.URL+`/api/"}`), 0o600))
	if credential := opencomputer.Definition.Credential(w.account).Reveal(); !strings.HasPrefix(credential, w.URL) {
		t.Fatal("the key would go to another server")
	}
	w.create(spec())

	// Falling back would send a private server's key to the hosted service.
	w.must(os.WriteFile(file, []byte(`{"api_url":`), 0o600))
	if _, err := opencomputer.Definition.Open(w.account); err == nil || !strings.Contains(err.Error(), file) {
		t.Errorf("a damaged file gave %v", err)
	}
}
