package docker_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
	"sandbar/providers/docker"
)

func TestEngineIsChosenAsDockerDoes(t *testing.T) {
	home := t.TempDir()
	files := map[string]string{"config.json": `{"auths":{},"currentContext":"colima"}`}
	for _, name := range []string{"colima", "orbstack"} {
		files["contexts/meta/"+model.HashText(name)+"/meta.json"] = `{"Name":"x","Endpoints":{"docker":{"Host":"unix:///` + name + `"}}}`
	}
	for name, content := range files {
		path := filepath.Join(home, ".docker", name)
		testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testenv.Check(t, os.WriteFile(path, []byte(content), 0o600))
	}
	for want, env := range map[string]map[string]string{
		"unix:///colima":   nil,
		"unix:///orbstack": {"DOCKER_CONTEXT": "orbstack"},
		"unix:///host":     {"DOCKER_CONTEXT": "orbstack", "DOCKER_HOST": "unix:///host"},
	} {
		account := providers.Account{Host: providers.Host{Home: home, Getenv: func(name string) string { return env[name] }}}
		if got := docker.Definition.Credential(account).Reveal(); got != want {
			t.Errorf("%v chose %s, want %s", env, got, want)
		}
	}
}

func TestUnusableEnginesAreExplained(t *testing.T) {
	for address, want := range map[string]string{
		"unix://" + t.TempDir() + "/absent": "start that engine, or change DOCKER_HOST",
		"ssh://me@engine.invalid":           "ssh -NL",
		"tcp://engine.invalid:2375":         "unencrypted",
	} {
		account := accountAt(t, address, "debian")
		if got := docker.Definition.Diagnose(t.Context(), account); len(got) != 1 || !got[0].Fatal || !strings.Contains(got[0].Fix, want) {
			t.Errorf("%s: %+v", address, got)
		}
		adapter, err := docker.Definition.Open(account)
		if err == nil {
			_, err = adapter.Get(t.Context(), "0123456789ab")
		}
		if err == nil || errors.Is(err, providers.ErrNotFound) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", address, err)
		}
	}
}

// No registry is within a test's reach, so a stand-in engine does the pulling.
func TestPullReportsProgressAndFailure(t *testing.T) {
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/_ping":
			w.Header().Set("Api-Version", "1.44")
		case strings.HasSuffix(r.URL.Path, "/images/create") && r.FormValue("tag") == "22":
			_, _ = io.WriteString(w, `{"status":"Downloading","id":"a","progressDetail":{"current":1048576,"total":4194304}}
{"status":"Downloading","id":"a","progressDetail":{"current":1048577,"total":4194304}}
{"status":"Download complete","id":"a"}
{"errorDetail":{"message":"no space left"},"error":"no space left"}`)
		default:
			http.NotFound(w, r)
		}
	}))
	defer engine.Close()
	client := clientOf(t, accountAt(t, "tcp://"+engine.Listener.Addr().String(), "node:22"))
	var steps []string
	info, err := client.Create(t.Context(), providers.Spec{Progress: func(step string) { steps = append(steps, step) }})
	if info.ID != "" || !errors.Is(err, providers.ErrRefused) || !strings.Contains(err.Error(), "pull node:22: no space left") {
		t.Errorf("create gave %+v, %v", info, err)
	}
	if want := []string{"pulling node:22", "pulling node:22: 25% of 4.0 MiB", "pulling node:22: 100% of 4.0 MiB"}; !slices.Equal(steps, want) {
		t.Errorf("progress was %q", steps)
	}
	if _, err := client.Get(t.Context(), "0123456789ab"); err == nil || errors.Is(err, providers.ErrNotFound) {
		t.Errorf("a bare 404 gave %v", err)
	}
}
