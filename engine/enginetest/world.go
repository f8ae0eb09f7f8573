// Package enginetest gives a test a home folder, a Git checkout and accounts of
// its own, with real sandboxes behind them that end with the test.
package enginetest

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers/all"
	"sandbar/providers/all/emulated"
	"sandbar/providers/emulate"
	"sandbar/providers/local/localtest"
	gitterm "sandbar/providers/managed/emulator"
)

// World is one user's machine.
type World struct {
	// Home is the user's home folder, and Dir an empty Git checkout named shop.
	Home, Dir string
	// Emulator serves the selected account, when that is a vendor's.
	Emulator *emulate.Server

	t        testing.TB
	mu       sync.Mutex
	env      map[string]string
	options  map[string]jsontext.Value
	accounts map[string]jsontext.Value
	notices  []string
}

// New returns a world whose selected account is "local", with no outbound network.
func New(t testing.TB) *World {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	w := &World{
		Home: filepath.Join(root, "home"), Dir: filepath.Join(root, "shop"), t: t,
		options: map[string]jsontext.Value{}, accounts: map[string]jsontext.Value{},
	}
	w.env = Environment(w.Home)
	t.Cleanup(func() { localtest.DestroyAll(w.Home) })
	w.WriteFile(filepath.Join(w.Home, ".gitconfig"), GitConfig)
	if err := os.Mkdir(w.Dir, 0o755); err != nil {
		t.Fatal(err)
	}
	w.Git("init", "-q")
	w.Use("local")
	return w
}

// GitConfig lets git commit in a fresh home folder.
const GitConfig = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n"

// Environment is that of a user with this home folder, and no container engine.
func Environment(home string) map[string]string {
	return map[string]string{
		"HOME":                home,
		"PATH":                os.Getenv("PATH"),
		"GIT_CONFIG_NOSYSTEM": "1",
		"DOCKER_HOST":         "unix://" + filepath.Join(home, "no-docker.sock"),
	}
}

// Each runs a parallel subtest in a fresh world for each provider.
func Each(t *testing.T, providers []string, test func(t *testing.T, w *World)) {
	t.Helper()
	for _, provider := range providers {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			w := New(t)
			w.Use(provider)
			test(t, w)
		})
	}
}

// Extremes are the providers that offer the most and the least.
func Extremes() []string { return []string{"local", localtest.Definition.Name} }

// Vendors are the providers that have an emulator.
func Vendors() []string {
	var names []string
	for _, emulator := range emulated.All() {
		names = append(names, emulator.Name())
	}
	return names
}

// Remotes are the Vendors and "aws", which is reached through Gitterm.
func Remotes() []string { return append(Vendors(), "aws") }

// Use adds an account named after the provider, and selects it. A vendor's
// emulator is started for it.
func (w *World) Use(provider string) {
	w.t.Helper()
	if provider == "docker" {
		w.useContainers()
		return
	}
	account := jsontext.Value(`{"provider":"` + provider + `"}`)
	emulator, ok := emulated.Find(provider)
	if provider == "aws" {
		emulator, ok = gitterm.For(provider), true
	}
	if ok {
		w.Emulator = emulate.Start(w.t, emulator)
		settings := w.Emulator.Account(w.Emulator.URL)
		account = settings.Config()
		for name, value := range settings.Env {
			w.Setenv(name, value)
		}
	} else if provider == "local" {
		account = jsontext.Value(`{"provider":"local","network":"none"}`)
	}
	w.AddAccount(provider, string(account))
	w.Configure(`{"account":"` + provider + `"}`)
}

// useContainers selects the engine that CI provides. Other tests share it, and an
// account sees every sandbox with its name, so the name is this world's own.
func (w *World) useContainers() {
	name := "docker-" + model.RandomHex(8)
	w.Setenv("DOCKER_HOST", testenv.Variable(w.t, "SANDBAR_TEST_DOCKER_HOST"))
	w.AddAccount(name, `{"provider":"docker","network":"none","image":"`+testenv.Variable(w.t, "SANDBAR_TEST_DOCKER_IMAGE")+`"}`)
	w.Configure(`{"account":"` + name + `"}`)
	w.t.Cleanup(func() {
		eng := w.Open()
		found, _ := eng.List(engine.Scope{})
		for _, row := range found.Rows {
			_, _ = eng.Destroy(context.Background(), row.Ref)
		}
		kept, _ := eng.AllSnapshots()
		for _, snapshot := range kept {
			_, _ = eng.DeleteSnapshot(context.Background(), snapshot.Ref())
		}
	})
}

// AddAccount puts an account, given as a JSON object, in the user's config.jsonc.
func (w *World) AddAccount(name, fields string) {
	w.t.Helper()
	w.accounts[name] = jsontext.Value(fields)
	w.Configure(`{"accounts":` + string(emulate.Fields(w.accounts)) + `}`)
}

// Configure sets the top-level members of a JSON object in the user's config.jsonc.
func (w *World) Configure(options string) {
	w.t.Helper()
	var changed map[string]jsontext.Value
	if err := json.Unmarshal([]byte(options), &changed); err != nil {
		w.t.Fatal(err)
	}
	maps.Copy(w.options, changed)
	w.WriteFile(filepath.Join(w.Home, ".config/sandbar/config.jsonc"), string(emulate.Fields(w.options)))
}

// Setenv sets a variable of the world, and not of the process.
func (w *World) Setenv(name, value string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.env[name] = value
}

// Getenv reads a variable of the world.
func (w *World) Getenv(name string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.env[name]
}

// Environ is the world's environment for a child process.
func (w *World) Environ() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return emulate.Account{Env: w.env}.Environ()
}

// WriteFile writes a file, whose path may be relative to Dir, and its folders.
func (w *World) WriteFile(path, content string) {
	w.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(w.Dir, path)
	}
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, []byte(content), 0o644)
	}
	if err != nil {
		w.t.Fatal(err)
	}
}

// Git runs git in Dir, and returns its trimmed output.
func (w *World) Git(args ...string) string {
	w.t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = w.Dir, w.Environ()
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return strings.TrimSpace(string(output))
}

// Open returns a new engine in Dir, as another process would have, acting for Caller.
func (w *World) Open() *engine.Engine {
	w.t.Helper()
	eng, err := engine.Open(engine.Options{Dir: w.Dir, Getenv: w.Getenv, Catalog: append(all.Definitions(), localtest.Definition)})
	if err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(eng.Close)
	return eng.As(w.Caller())
}

// Caller is a person who approves everything, and whose notices are kept.
func (w *World) Caller() engine.Caller {
	return engine.Caller{Origin: model.FromCreate, Ask: approval.Yes, Report: func(notice engine.Notice) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if !notice.Step {
			w.notices = append(w.notices, notice.Text)
		}
	}}
}

// Notices returns what the world's callers have been told, steps left out.
func (w *World) Notices() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.notices)
}

// Create opens an engine and makes a sandbox on the selected account.
func (w *World) Create() (*engine.Engine, model.Row) {
	w.t.Helper()
	eng := w.Open()
	row, err := eng.Create(w.t.Context(), engine.CreateOptions{})
	if err != nil {
		w.t.Fatal(err)
	}
	return eng, row
}
