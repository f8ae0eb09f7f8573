package config_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
	"sandbar/records"
)

// The files that configure sandbar, from a machine's root.
const (
	gittermFile     = "home/.config/gitterm/sandbox.json"
	userOpenCode    = "home/.config/opencode/opencode.json"
	userFile        = "home/.config/sandbar/config.jsonc"
	projectOpenCode = "shop/opencode.jsonc"
	projectFile     = "shop/.sandbar/config.jsonc"
)

// machine is a home folder and a checkout, with made-up providers.
type machine struct {
	config.Sources
	t    testing.TB
	root string
	env  map[string]string
}

func newMachine(t testing.TB, files ...string) *machine {
	root := testenv.Must(filepath.EvalSymlinks(t.TempDir()))
	m := &machine{t: t, root: root, env: map[string]string{"HOME": filepath.Join(root, "home"), "KEY": "secret-1"}}
	m.Getenv = func(name string) string { return m.env[name] }
	m.Paths, m.Catalog = testenv.Must(records.Locate(m.Getenv)), catalog()
	shop := filepath.Join(root, "shop")
	m.Checkout = model.Checkout{Dir: shop, Root: shop, Repository: filepath.Join(shop, ".git"), IsGit: true}
	m.write(append(files, "shop/.git/HEAD", "")...)
	return m
}

func catalog() providers.Catalog {
	here := func(name string) providers.Definition {
		return providers.Definition{
			Name: name, Title: name, Mode: model.Direct,
			Fields:       []providers.Field{{Name: "network", Kind: providers.StringField, Choices: []string{"public", "none"}}},
			Capabilities: func(providers.Account) providers.Capabilities { return providers.Capabilities{OnThisMachine: true} },
			Diagnose: func(_ context.Context, account providers.Account) []providers.Obstacle {
				return []providers.Obstacle{{Problem: "it is off", Fix: "start " + name, Fatal: strings.Contains(account.Host.Getenv("BROKEN"), name)}}
			},
		}
	}
	return providers.Catalog{here("jail"), here("crate"),
		{Name: "cloud", Title: "Cloud", Mode: model.Direct, KeyVariable: "CLOUD_KEY", Fields: []providers.Field{
			{Name: "template", Kind: providers.StringField},
			{Name: "apiUrl", Kind: providers.StringField},
			{Name: "ports", Kind: providers.IntegerListField},
			{Name: "resources", Kind: providers.ObjectField, Fields: []providers.Field{{Name: "cpu", Kind: providers.NumberField}}},
		}},
		{Name: "teams", Title: "Teams", Mode: model.Direct, KeyVariable: "TEAMS_KEY", Fields: []providers.Field{
			{Name: "teamId", Kind: providers.StringField, Required: true, Variable: "TEAMS_ID"}, providers.UnboundedLifetimeField,
		}},
		{Name: "gitterm", Title: "Gitterm", Mode: model.Managed,
			Fields:     []providers.Field{{Name: "serverUrl", Kind: providers.StringField}, {Name: "token", Kind: providers.SecretField}},
			Credential: func(account providers.Account) model.Secret { return model.Secret(account.Host.Getenv("LOGIN")) }},
	}
}

// write takes pairs of a path and its content.
func (m *machine) write(files ...string) {
	m.t.Helper()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(m.root, files[i])
		m.succeeds(os.MkdirAll(filepath.Dir(path), 0o755))
		m.succeeds(os.WriteFile(path, []byte(files[i+1]), 0o644))
	}
}

func (m *machine) read(path string) string {
	return string(testenv.Must(os.ReadFile(filepath.Join(m.root, path))))
}

func (m *machine) load() *config.Config {
	m.t.Helper()
	cfg, err := config.Load(m.Sources)
	m.succeeds(err)
	return cfg
}

func (m *machine) trust() *machine {
	m.t.Helper()
	m.succeeds(m.Trust(testenv.Must(m.Review()).Files...))
	return m
}

func (m *machine) account(name string) (config.Account, error) {
	cfg, err := config.Load(m.Sources)
	if err != nil {
		return config.Account{}, err
	}
	return cfg.Account(m.t.Context(), name)
}

func (m *machine) succeeds(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

// fails demands an error that holds each piece, and no secret. Paths start at the machine's root.
func (m *machine) fails(err error, pieces ...string) {
	m.t.Helper()
	if err == nil {
		m.t.Fatalf("no error, want %q", pieces)
	}
	m.holds(err.Error(), pieces...)
}

func (m *machine) holds(text string, pieces ...string) {
	m.t.Helper()
	text = strings.ReplaceAll(text, m.root+"/", "")
	for _, piece := range pieces {
		if !strings.Contains(text, piece) {
			m.t.Errorf("no %q in:\n%s", piece, text)
		}
	}
	if strings.Contains(text, "secret-") {
		m.t.Errorf("a secret is shown:\n%s", text)
	}
}

func plugin(options string) string {
	return `{"model": "x", "plugins": ["other", {"package": "@gitterm/opencode-sandbox", "options": ` + options + `}]}`
}
