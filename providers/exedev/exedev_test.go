package exedev_test

import (
	"encoding/json/jsontext"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
	"sandbar/providers/exedev"
	"sandbar/providers/exedev/emulator"
	"sandbar/providers/providertest"
	"sandbar/providers/wire"
)

func TestEmulated(t *testing.T) {
	t.Parallel()
	providertest.Emulated(t, emulator.Emulator)
}

func TestLive(t *testing.T) { providertest.Live(t, exedev.Definition) }

func newFixture(t *testing.T, adjust ...func(*providers.Account)) *providertest.Fixture {
	t.Parallel()
	return providertest.NewFixture(t, emulator.Emulator, "exedev", adjust...)
}

func withToken(token model.Secret) func(*providers.Account) {
	return func(a *providers.Account) { a.Key = token }
}

// ours is a name that Gitterm would give a VM of the account "exedev".
const ours = "gitterm-sbx-942b180b2a-0a1b2c3d"

func TestCreateCommand(t *testing.T) {
	f := newFixture(t, func(a *providers.Account) {
		a.Options = jsontext.Value(`{"image":"it's; x","cpu":4,"memory":"8GB","disk":"20GB",` + string(a.Options[1:]))
	})
	for flags, resources := range map[string]providers.Resources{
		"--cpu=4 --memory='8GB'": {},
		"--cpu=2 --memory=3GB":   {CPUCores: 1.5, MemoryMiB: 2500},
	} {
		f.Record()
		spec := f.Spec()
		spec.Resources = resources
		f.Create(spec)
		want := "new --name=gitterm-sbx-942b180b2a-" + spec.Token[:8] + ` --no-email --image='it'"'"'s; x' ` + flags + " --disk='20GB' --json"
		if got := string(f.Recorded()[0].Body); got != want {
			t.Errorf("sent %s\nwant %s", got, want)
		}
	}
}

func TestNamesNeverReachTheShell(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{ours + " other", ours + "*", ours + "\nls", "-" + ours, "my-own-vm"} {
		if err := f.Adapter.Destroy(t.Context(), name); !errors.Is(err, providers.ErrForeign) || f.Count() > 0 {
			t.Errorf("%q: %v after %d requests", name, err, f.Count())
		}
	}
}

func TestFailuresWithStatus200(t *testing.T) {
	f := newFixture(t)
	name := f.Create(f.Spec())
	for _, body := range []string{
		`{"deleted":[],"failed":["` + name + `"]}`,
		`{"error":"host is down"}` + "\n" + `{"deleted":[],"failed":[]}`,
		`{"error":"VM not found"}`,
		`{"deleted":[],"not_found":["` + name + `"]}`,
	} {
		f.Answer(http.StatusOK, body)
		if err := f.Adapter.Destroy(t.Context(), name); !errors.Is(err, providers.ErrRefused) {
			t.Errorf("%s, of a VM that is still listed, gave %v", body, err)
		}
	}

	spec := f.Spec()
	f.Answer(http.StatusOK, `{"error":"over your plan's limit"}`)
	if info, err := f.Adapter.Create(t.Context(), spec); info.ID != "" || !errors.Is(err, providers.ErrRefused) {
		t.Errorf("a refused create gave %q and %v", info.ID, err)
	}
	f.Answer(http.StatusOK, `{"vm_name":"`+spec.OwnedName("exedev")+`","error":"setup failed"}`)
	if info, err := f.Adapter.Create(t.Context(), spec); info.ID == "" || err == nil {
		t.Errorf("a create that left a VM behind gave %q and %v", info.ID, err)
	}
}

func TestLookups(t *testing.T) {
	f := newFixture(t)
	name := f.Create(f.Spec())
	for _, body := range []string{`{"vms":[]}`, `{"vms":null}`, `{"error":"no match"}`, `{"vms":[{"vm_name":"` + ours + `0"}]}`} {
		f.Answer(http.StatusOK, body)
		if _, err := f.Adapter.Get(t.Context(), ours); !errors.Is(err, providers.ErrNotFound) {
			t.Errorf("%s gave %v", body, err)
		}
	}
	f.Answer(http.StatusUnprocessableEntity, `{"error":"try later"}`)
	if info, err := f.Adapter.Get(t.Context(), name); err != nil || info.State != model.Running {
		t.Errorf("a failed lookup of a live VM gave %+v and %v", info, err)
	}
	for _, body := range []string{``, `[]`, `{"vms":"none"}`, `{"vms":[{"name":"renamed"}]}`} {
		f.Answer(http.StatusOK, body)
		if _, err := f.Adapter.List(t.Context()); !errors.Is(err, providers.ErrUnavailable) {
			t.Errorf("the list %q gave %v", body, err)
		}
	}
	f.Answer(http.StatusOK, `{"vms":[{"vm_name":"`+name+`","status":"migrating","created_at":"2026-01-02T03:04:05Z"}]}`)
	listed, err := f.Adapter.List(t.Context())
	if err != nil || len(listed) != 1 || listed[0].State != model.Pending || listed[0].Detail != "migrating" || listed[0].CreatedAt.Year() != 2026 {
		t.Errorf("an unknown status gave %+v and %v", listed, err)
	}
}

func TestCommandReplies(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		body, stdout string
		code         int
		err          error
	}{
		{`{"stdout":"aA=="}` + "\n\n" + `{"ping":1}` + "\n" + `{"output":"aQ=="}` + "\n" + `{"exit_code":7}`, "hi", 7, nil},
		{`{"stdout":"aGk="}`, "hi", 0, providers.ErrUnavailable},
		{`{"error":"no exit status"}`, "", 0, providers.ErrUnavailable},
		{`{"error":"asleep","code":"vm_not_running"}`, "", 0, providers.ErrNotRunning},
	} {
		f.Answer(http.StatusOK, c.body)
		if stdout, code, err := f.Run(ours, "true"); stdout != c.stdout || code != c.code || !errors.Is(err, c.err) {
			t.Errorf("%s: got %q, exit %d, error %v", c.body, stdout, code, err)
		}
	}
}

func TestLimitsAreRefusedBeforeSending(t *testing.T) {
	f := newFixture(t)
	for _, port := range []int{80, 2999, 10_000} {
		if _, err := f.Adapter.Port(t.Context(), ours, port, providers.Private); !errors.Is(err, providers.ErrRefused) || !strings.Contains(err.Error(), "3000 to 9999") {
			t.Errorf("port %d gave %v", port, err)
		}
	}
	err := f.Adapter.WriteFile(t.Context(), f.Create(f.Spec()), "/tmp/x", make([]byte, 48<<10))
	if !errors.Is(err, providers.ErrRefused) || !strings.Contains(err.Error(), "64000 bytes") {
		t.Errorf("a write of 48 KiB gave %v", err)
	}
}

func TestFullWriteToAnAwkwardPath(t *testing.T) {
	f := newFixture(t)
	name := f.Create(f.Spec())
	path := "/tmp/" + strings.Repeat("it's caf\xe9/", 40) + "part"
	content := strings.Repeat("\xff", exedev.Definition.Capabilities(providers.Account{}).MaxWrite)
	var got strings.Builder
	err := errors.Join(f.Adapter.WriteFile(t.Context(), name, path, []byte(content)), f.Adapter.ReadFile(t.Context(), name, path, &got))
	if err != nil || got.String() != content {
		t.Errorf("%d bytes came back, error %v", got.Len(), err)
	}
}

func TestMissingPermissionIsNamed(t *testing.T) {
	f := newFixture(t, withToken(emulator.DefaultCommandsToken))
	name := f.Create(f.Spec())
	_, _, runErr := f.Run(name, "true")
	_, portErr := f.Adapter.Port(t.Context(), name, 3000, providers.Private)
	for command, err := range map[string]error{"ssh": runErr, "ssh-key generate-api-key": portErr, "rm": f.Adapter.Destroy(t.Context(), name)} {
		if !errors.Is(err, providers.ErrAuth) || !strings.Contains(err.Error(), `"`+command+`"`) {
			t.Errorf("without %s: %v", command, err)
		}
	}
}

func keyList(t *testing.T, f *providertest.Fixture) string {
	t.Helper()
	base, _ := wire.ParseOrigin(f.URL)
	api := wire.API{Base: base, Header: http.Header{"Authorization": {"Bearer " + f.Account(f.URL).Key.Reveal()}}}
	keys, err := wire.Fetch[jsontext.Value](t.Context(), api, wire.Request{Method: http.MethodPost, Path: "/exec", Body: []byte("ssh-key list")})
	if err != nil {
		t.Fatal(err)
	}
	return keys.String()
}

func TestPreviewKeysGoWithTheirVM(t *testing.T) {
	f := newFixture(t, withToken(emulator.ExpiringToken))
	doomed, kept := f.Create(f.Spec()), f.Create(f.Spec())
	for _, adapter := range []providers.Provider{f.Adapter, f.Adapter, f.NewProcess()} {
		for _, name := range []string{doomed, kept} {
			if _, err := adapter.Port(t.Context(), name, 3000, providers.Private); err != nil {
				t.Fatal(err)
			}
		}
	}
	if keys := keyList(t, f); strings.Count(keys, doomed) != 2 {
		t.Fatalf("two processes must hold one key each: %s", keys)
	}
	// The VM is deleted, and then the rate limit strikes once.
	f.Inject(nil, 1, emulate.Delay(0))
	f.Inject(nil, 1, emulate.RateLimit(0))
	if err := providers.NewClient(f.NewProcess(), providers.Capabilities{}).Destroy(t.Context(), doomed); !errors.Is(err, providers.ErrNotFound) {
		t.Fatal(err)
	}
	if keys := keyList(t, f); strings.Contains(keys, doomed) || strings.Count(keys, kept) != 2 {
		t.Errorf("the keys left are %s", keys)
	}
}

func TestPreviewKeyIsRenewedAndRequired(t *testing.T) {
	f := newFixture(t)
	name := f.Create(f.Spec())
	f.Inject(nil, 1, emulate.Delay(0))
	f.Answer(http.StatusOK, `{"token":"exe1.stale","expires_at":"2020-01-01T00:00:00Z"}`)
	// Nothing listens, so a request that is let in gets 502.
	for _, want := range []int{http.StatusUnauthorized, http.StatusBadGateway} {
		endpoint, err := f.Adapter.Port(t.Context(), name, 3000, providers.Private)
		if err != nil {
			t.Fatal(err)
		}
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, f.URL, nil)
		request.Host, request.Header = endpoint.URL.Host, endpoint.Header
		resp, err := wire.HTTP.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, resp.Body)
		if resp.Body.Close(); resp.StatusCode != want || endpoint.URL.Host != name+".exe.xyz:3000" {
			t.Errorf("%s gave %s, want %d", endpoint.URL, resp.Status, want)
		}
	}
}
