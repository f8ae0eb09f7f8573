package config_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/model/testenv"
)

func TestLaterSourcesReplaceAnAccountWhole(t *testing.T) {
	m := newMachine(t)
	options := func(template string) string {
		return `{"account": "work", "accounts": {"work": {"provider": "cloud", "apiKey": "{env:KEY}", "template": "` + template + `"}}}`
	}
	expect := func(template string) {
		t.Helper()
		if got := string(testenv.Must(m.trust().account("")).Options); got != `{"template":"`+template+`"}` {
			t.Errorf("%s does not win: %s", template, got)
		}
	}
	m.write(gittermFile, `{"accounts": {"work": {"provider": "cloud", "apiKeyEnv": "KEY", "ports": [1]}}}`)
	if account := testenv.Must(m.account("")); account.Key != "secret-1" || string(account.Options) != `{"ports":[1]}` {
		t.Errorf("sandbox.json gave %s", account.Options)
	}
	m.Checkout.Dir += "/web"
	for _, file := range []string{userOpenCode, userFile, "shop/opencode.json", projectOpenCode, "shop/web/opencode.json", "shop/.opencode/opencode.json", projectFile} {
		if strings.Contains(file, "opencode") {
			m.write(file, plugin(options(file)))
		} else {
			m.write(file, options(file))
		}
		expect(file)
	}
	m.write("other.json", options("file variable"))
	m.env["GITTERM_SANDBOX_CONFIG"] = filepath.Join(m.root, "other.json")
	expect("file variable")
	m.env["GITTERM_SANDBOX_SETTINGS"] = options("inline variable")
	expect("inline variable")
	m.env["SANDBAR_ACCOUNT"] = "crate"
	if testenv.Must(m.account("")).Name != "crate" || testenv.Must(m.account("work")).Name != "work" {
		t.Error("SANDBAR_ACCOUNT must beat the files, and lose to a name")
	}
}

func TestWhichAccountAFileMakes(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{userFile, ``, "jail direct jail"},
		{userFile, `{"provider": "cloud", "apiKey": "{env:KEY}"}`, "cloud direct cloud"},
		{userFile, `{"provider": "cloud"}`, "cloud managed cloud"},
		{userFile, `{"provider": "{env:PROVIDER}", "apiKey": "k"}`, "cloud direct cloud"},
		{userFile, `{"token": "{env:KEY}"}`, "gitterm managed "},
		{userFile, `{"provider": "crate", "network": "none"}`, "crate direct crate"},
		{userFile, `{"accounts": {"crate": {"network": "none"}}}`, "crate direct crate"},
		{strings.TrimSuffix(userFile, "c"), `{"account": "crate"}`, "crate direct crate"},
		{userOpenCode, plugin(`{"provider": "aws", "mode": "direct", "addedLater": 1, "templateId": 1, "limits": {"gpus": 1}}`), "aws managed aws"},
		{userOpenCode, `{"plugins": [{"package": "@gitterm/opencode@1.2", "options": {"sandbox": {"provider": "cloud", "apiKey": "k"}}}]}`, "cloud direct cloud"},
		{userOpenCode, `{"plugins": [{"package": "@gitterm/opencode", "options": {"sandbox": false}}]}`, "jail direct jail"},
		{userOpenCode, `{"plugins": [{"package": "~/plugin", "options": {"provider": "crate"}}]}`, "crate direct crate"},
		{userOpenCode, `{"plugins": [{"package": "other", "options": {"provider": "crate"}}]}`, "jail direct jail"},
		{userOpenCode, `{"port": {env:PORT}}`, "jail direct jail"},
	} {
		m := newMachine(t, c.file, c.text, "home/plugin/package.json", `{"name": "@gitterm/opencode-sandbox"}`)
		m.env["PROVIDER"] = "cloud"
		account, err := m.account("")
		if got := fmt.Sprintf("%s %s %s", account.Name, account.Mode, account.Provider); got != c.want {
			t.Errorf("%s gave %q (%v), want %q", c.text, got, err, c.want)
		}
	}
}

func TestErrorsNameFileLineAndField(t *testing.T) {
	cloud := func(fields string) string {
		return "{\"accounts\": {\"w\": {\"provider\": \"cloud\",\n" + fields + "}}}"
	}
	for text, want := range map[string]string{
		"{\n\"exlude\": []}":                                     `:2: exlude: unknown option; did you mean "exclude"?`,
		"{\n\"colour\": 1}":                                      `:2: colour: unknown option; choose from`,
		"{\n\"exclude\": [\"a\", 1]}":                            `:2: exclude[1]: must be text`,
		"{\"limits\": {\n\"maxSandboxs\": 1}}":                   `:2: limits.maxSandboxs: unknown limit; did you mean "maxSandboxes"?`,
		`{"limits": {"maxSandboxes": 0}}`:                        `limits.maxSandboxes: must be a whole number from 1`,
		`{"limits": {"maxJobMinutes": 1e99}}`:                    `limits.maxJobMinutes: must be a whole number`,
		`{"account": ""}`:                                        `account: is empty`,
		`{"snapshots": "true"}`:                                  `snapshots: must be true or false`,
		`{"accounts": {"-x": {}}}`:                               `accounts.-x: a name starts with`,
		`{"account": "crete"}`:                                   `:1: account: no such account: crete; did you mean "crate"?`,
		`{"accounts": {"a": {}, "b": {}}}`:                       ` to one of a, b, jail, crate`,
		`{"provider": "clod", "apiKey": "secret-2"}`:             `provider: unknown provider; did you mean "cloud"?`,
		`{"apiKey": "secret-2"}`:                                 `needs a provider`,
		`{"provider": "jail", "apiKey": "secret-2"}`:             `jail takes no key`,
		`{"provider": "jail", "network": "nome"}`:                `network: unknown value; did you mean "none"?`,
		`{"network": "none"}`:                                    `network: is a field of jail, crate accounts only`,
		`{"provider": "teams", "apiKey": "secret-2"}`:            `needs teamId`,
		`{"permissions": [{"action": "*", "effect": "allow"}]}`:  `permissions[0]: a rule needs`,
		cloud(`"apikey": "secret-2"`):                            `:2: accounts.w.apikey: unknown field; did you mean "apiKey"?`,
		cloud(`"apiKey": "{env:UNSET}"`):                         `:2: accounts.w.apiKey: the variable UNSET is not set`,
		cloud(`"apiKey": "{env:secret-2}"`):                      `the variable that it names is not set`,
		cloud(`"apiKey": "{file:key}"`):                          `home/.config/sandbar/key does not exist`,
		cloud(`"apiKey": "{env:KEY"`):                            `cannot expand`,
		cloud(`"apiKey": "$KEY"`):                                `cannot expand`,
		cloud(`"apiKey": " "`):                                   `is empty`,
		cloud(`"apiKey": "secret-2\nmore"`):                      `must be a single line`,
		cloud(`"apiKey": "secret-2", "resources": {"cpu": "2"}`): `accounts.w.resources.cpu: must be a number`,

		`{"permissions": [{"action": "gitterm.sandbox.exce", "resource": "*", "effect": "deny"}]}`: `did you mean "gitterm.sandbox.exec"?`,
		`{"limits": {"defaultLifetimeMinutes": 9, "maxLifetimeMinutes": 8}}`:                       `may not exceed maxLifetimeMinutes`,
	} {
		m := newMachine(t, userFile, text)
		_, err := m.account("")
		m.fails(err, userFile, want)
	}

	m := newMachine(t, userOpenCode, plugin("{\"provider\": \"cloud\",\n\"apikey\": \"secret-2\"}"))
	_, err := m.account("")
	m.fails(err, userOpenCode+`:2: plugins[1].options.apikey: unknown option; did you mean "apiKey"?`)
	m.write(userOpenCode, plugin(`{"limtis": {}}`))
	_, err = m.account("")
	m.fails(err, `did you mean "limits"?`)
	m.write(userOpenCode, plugin(`{"provider": }`))
	_, err = m.account("")
	m.fails(err, userOpenCode+":1:", "not valid JSON")
}

func TestPlaceholdersAreExpandedAfterParsingAndPerAccount(t *testing.T) {
	m := newMachine(t, "home/keys/a", "\ufeffsecret-3\r\n", userFile, `{"accounts": {
		// "{file:missing}" is inert here.
		"broken": {"provider": "cloud", "apiKey": "{env:UNSET}"},
		"filed":  {"provider": "cloud", "apiKey": "{file:~/{env:FOLDER}/a}", "template": "x-{env:ODD}"},
	}}`)
	m.env["FOLDER"], m.env["ODD"] = "keys", `"{env:KEY}`
	account := testenv.Must(m.account("filed"))
	if account.Key != "secret-3" || string(account.Options) != `{"template":"x-\"{env:KEY}"}` {
		t.Errorf("key %q, options %s", account.Key.Reveal(), account.Options)
	}
	if _, err := m.account("broken"); err == nil || errors.Is(err, config.ErrNoAccount) {
		t.Errorf("a broken account must fail as itself: %v", err)
	}
}

func TestAccountsThatNeedNoFile(t *testing.T) {
	m := newMachine(t)
	for name, advice := range map[string]string{"cloud": "set CLOUD_KEY", "gitterm": "sandbar login", "clou": `did you mean "cloud"?`} {
		_, err := m.account(name)
		if m.fails(err, advice); !errors.Is(err, config.ErrNoAccount) {
			t.Errorf("%v is no ErrNoAccount", err)
		}
	}
	m.env["TEAMS_KEY"], m.env["LOGIN"] = "secret-4", "secret-5"
	_, err := m.account("teams")
	m.fails(err, "set TEAMS_ID")
	m.env["TEAMS_ID"] = "t1"
	if teams := testenv.Must(m.account("teams")); teams.Key != "secret-4" || string(teams.Options) != `{"teamId":"t1"}` {
		t.Errorf("teams has %s", teams.Options)
	}
	if names := m.load().AccountNames(); !slices.Equal(names, []string{"jail", "crate", "teams", "gitterm"}) {
		t.Errorf("names %v", names)
	}

	m.env["BROKEN"] = "jail"
	if name := testenv.Must(m.account("")).Name; name != "crate" {
		t.Errorf("the default is %s", name)
	}
	m.env["BROKEN"] = "jail crate"
	_, err = m.account("")
	m.fails(err, "start jail", "start crate", "sandbar account add")
}

func TestOptionsMerge(t *testing.T) {
	m := newMachine(t,
		userOpenCode, `{"permissions": [{"action": "shell", "effect": "odd"}, {"action": "gitterm.*", "resource": "*", "effect": "allow"}],
			"plugins": [{"package": "@gitterm/opencode-sandbox", "options": {"exclude": ["a"], "snapshots": true, "limits": {"maxSandboxes": 3, "maxJobMinutes": 5}}}]}`,
		userFile, `{"exclude": ["b"], "publicPreviews": true, "limits": {"maxLifetimeMinutes": 90}, "envFiles": ["~/x.env"]}`,
		projectFile, `{"exclude": ["c"], "include": ["d"], "publicPreviews": false, "setup": "echo {env:KEY}", "envFiles": [".env"], "gitBaseline": true, "maxSourceMiB": 7}`)
	cfg := m.trust().load()
	got := []any{cfg.Exclude, cfg.Include, cfg.Snapshots, cfg.PublicPreviews, cfg.Setup, cfg.EnvFiles, cfg.GitBaseline, cfg.MaxSourceMiB, len(cfg.Permissions),
		cfg.LimitsFor(false), cfg.LimitsFor(true)}
	want := []any{[]string{"a", "b", "c"}, []string{"d"}, true, false, "echo {env:KEY}", []string{m.root + "/home/x.env", m.root + "/shop/.env"}, true, 7, 1,
		model.Limits{MaxSandboxes: 3, MaxLifetimeMinutes: 90, DefaultLifetimeMinutes: 30, MaxJobMinutes: 5},
		model.Limits{MaxSandboxes: 20, MaxLifetimeMinutes: 90, DefaultLifetimeMinutes: 90}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestGittermsOffSwitch(t *testing.T) {
	const projects = "home/.config/gitterm/projects.json"
	m := newMachine(t)
	m.write(projects, fmt.Sprintf(`{%q: {"sandbox": false}}`, m.root))
	m.fails(m.load().Usable(), projects+":1: sandboxes are switched off")
	m.succeeds(m.load().Trusted())
	m.write(projects, fmt.Sprintf(`{%q: {"sandbox": false}, %q: {"cloud": false}}`, m.root, m.Checkout.Root))
	m.succeeds(m.load().Usable())
	m.write(projects, `{"`)
	m.fails(m.load().Usable(), "not valid JSON")
}

func TestPanelOptions(t *testing.T) {
	m := newMachine(t, userFile, `{"keys": {"sync": "S", "quit": ["q", "ctrl+q"]}, "mouse": true, "notifications": false, "theme": "light"}`, projectFile, `{"mouse": false}`)
	want := config.Panel{Keys: map[string][]string{"sync": {"S"}, "quit": {"q", "ctrl+q"}}, Mouse: true, Theme: "light"}
	if got := testenv.Must(config.LoadPanel(m.Sources, []string{"sync", "quit"})); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	_, err := config.LoadPanel(m.Sources, []string{"sync", "quiet"})
	m.fails(err, `:1: keys.quit: unknown action; did you mean "quiet"?`)
	m.fails(m.load().Trusted(), projectFile+":1: mouse: can be set only in "+userFile)
}

// FuzzProjectFiles checks that no text in a project makes Load fail, or reads the user's variables.
func FuzzProjectFiles(f *testing.F) {
	for _, seed := range []string{`{"provider": "{env:KEY}"}`, `{"account": "{file:{env:KEY}}"}`, `{"accounts": {"a": []}}`, `{"settings": {"tunnelPorts": [1e9]}}`,
		`{"accounts": {"a": {"provider": "cloud", "apiKey": "{env:KEY}", "resources": {"cpu": "{env:KEY}"}}}, "envFiles": ["~"]}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, options string) {
		m := newMachine(t, projectFile, options, projectOpenCode, plugin(options))
		m.Getenv = func(name string) string {
			if name == "KEY" {
				t.Error("an untrusted file made sandbar read a variable")
			}
			return m.env[name]
		}
		_, _ = m.Review()
		if account := testenv.Must(m.account("")); account.Name != "jail" {
			t.Errorf("an untrusted file selected %s", account.Name)
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	const options = `{"provider": "cloud", "apiKey": "{env:KEY}", "limits": {"maxSandboxes": 4}, "exclude": ["dist"], "settings": {"tunnelPorts": [3000]}}`
	m := newMachine(b, userOpenCode, plugin(options), userFile, options, projectOpenCode, plugin(options), projectFile, options).trust()
	for b.Loop() {
		testenv.Must(m.account(""))
	}
}
