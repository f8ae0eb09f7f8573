package managed_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandbar/providers"
	"sandbar/providers/emulate"
	"sandbar/providers/managed"
)

func TestLogin(t *testing.T) {
	s, _ := start(t)
	account := emulate.Account{}.Named("gitterm", t.TempDir())
	s.Inject(emulate.Path("/device/token"), 1, emulate.Answer(http.StatusPreconditionRequired, `{"error":"authorization_pending"}`))
	got, err := managed.Definition.Login(t.Context(), account.Host, s.URL+"/", func(prompt providers.LoginPrompt) {
		resp, err := http.Get(prompt.URL + "?code=" + prompt.Code)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
	})
	want := providers.LoginResult{User: "dev@example.com", Server: s.URL, File: filepath.Join(account.Host.Home, ".config/gitterm/cli.json")}
	if got != want || err != nil {
		t.Fatalf("got %+v, %v", got, err)
	}
	if stat, err := os.Stat(got.File); err != nil || stat.Mode().Perm() != 0o600 {
		t.Errorf("the login's file: %v, %v", stat, err)
	}
	create(t, open(t, account))
}

func TestFailedLoginKeepsTheOldOne(t *testing.T) {
	s, _ := start(t)
	host := emulate.Account{}.Named("gitterm", t.TempDir()).Host
	file, before := filepath.Join(host.Home, ".config/gitterm/cli.json"), `{"serverUrl":"`+s.URL+`","token":"gt_old"}`
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(before), 0o600)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		path   string
		effect emulate.Effect
		want   string
	}{
		{"/device/code", emulate.Answer(200, `{"deviceCode":"d","userCode":"u","intervalSeconds":1,"expiresInSeconds":0.5}`), "not approved in time"},
		{"/device/code", emulate.Answer(200, `{"deviceCode":"d","userCode":"u","verificationUri":"file:///etc/passwd"}`), "not a Gitterm server's"},
		{"/device/code", emulate.Status(http.StatusFound), "HTTP 302"},
		{"/device/token", emulate.Answer(400, `{"error":"invalid_request"}`), "HTTP 400"},
		{"/device/token", emulate.Answer(200, `{}`), "no token"},
	} {
		s.Inject(emulate.Path(c.path), 1, c.effect)
		if _, err := managed.Definition.Login(t.Context(), host, "", func(providers.LoginPrompt) {}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := managed.Definition.Login(ctx, host, "", func(providers.LoginPrompt) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted login gave %v", err)
	}
	if after, _ := os.ReadFile(file); string(after) != before {
		t.Errorf("the login became %s", after)
	}
}
