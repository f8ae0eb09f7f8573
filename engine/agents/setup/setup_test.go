package setup

import (
	"encoding/json/jsontext"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
)

// machine is a home and a checkout. In a file's name U/ is the user's setup, P/ the
// project's, and ~/ the home.
type machine struct {
	Sources
	t   testing.TB
	env map[string]string
}

func newMachine(t testing.TB, files ...string) machine {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	m := machine{t: t, env: map[string]string{}}
	m.Sources = Sources{Home: root + "/home", Checkout: model.Checkout{Root: root + "/shop"}, Getenv: func(name string) string { return m.env[name] }}
	for i := 0; i < len(files); i += 2 {
		m.write(files[i], files[i+1])
	}
	return m
}

func (m machine) places() []string {
	return []string{"U/", m.Home + "/.config/agents-sandbox/", "P/", m.projectFolder() + "/", "~/", m.Home + "/"}
}

func (m machine) path(name string) string {
	path := strings.NewReplacer(m.places()...).Replace(name)
	testenv.Check(m.t, os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (m machine) short(text string) string {
	p := m.places()
	return strings.NewReplacer(p[1], p[0], p[3], p[2], p[5], p[4]).Replace(text)
}

func (m machine) write(name, content string) {
	testenv.Check(m.t, os.WriteFile(m.path(name), []byte(content), 0o644))
}

func (m machine) load(agent string) *Setup {
	m.t.Helper()
	setup, err := m.Load(agent)
	testenv.Check(m.t, err)
	return setup
}

func (m machine) files(agent string) string {
	var lines []string
	for _, file := range m.load(agent).Files {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s", file.Target, file.Origin, m.short(file.Source))))
	}
	return strings.Join(lines, "\n")
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func compact(text []byte) string {
	value := jsontext.Value(text).Clone()
	_ = value.Compact()
	return string(value)
}

func TestSnippetsMergeInOrderAndKeepTheirKeys(t *testing.T) {
	setup := newMachine(t,
		"U/opencode/opencode-10.json", `{"z":{"rm *":"deny","*":"ask"},"list":[1,2],"big":12345678901234567890,"n":1,"clash":{"a":1}}`,
		"U/opencode/opencode-2.jsonc", "\ufeff{\r\n// a // comment\r\n\"url\": \"http://x/\", \"list\": [3],}",
		"U/opencode/opencode.json", `{"n":null,"clash":"text"}`,
		"P/opencode/opencode-y.yaml", "z:\n  m: &v {'on': yes, port: 80, zip: 007}\n  b: *v\napiKey: literal-key-123456\n",
		"P/opencode/permission.json5", "{z: {'*': 'allow', /* x: y */ a: .5, hex: 0x10,}, token: '{env:A_LONG_NAME}'} // end",
	).load("opencode")
	const want = `{"z":{"rm *":"deny","*":"allow","m":{"on":"yes","port":80,"zip":"007"},"b":{"on":"yes","port":80,"zip":"007"},"a":0.5,"hex":16},` +
		`"list":[3],"big":12345678901234567890,"n":null,"clash":"text","url":"http://x/","apiKey":"literal-key-123456","token":"{env:A_LONG_NAME}"}`
	equal(t, compact(setup.Merged), want)
	equal(t, compact(setup.Shown), strings.Replace(want, "literal-key-123456", model.Redacted, 1))
}

func TestPrecedenceOfFiles(t *testing.T) {
	m := newMachine(t,
		"~/.config/opencode/opencode.json", "", "~/.config/opencode/tui.json", "", "~/.config/opencode/themes/a", "",
		"~/.config/opencode/node_modules/x", "", "~/.config/opencode/package-lock.json", "", "~/.local/share/opencode/auth.json", "",
		"~/.local/share/opencode/opencode.db", "", "~/.gitconfig", "", "~/dotfiles/skills/s/SKILL.md", "", "~/dotfiles/skills/s/.git/HEAD", "",
		"U/opencode/tui.json", "", "U/opencode/AGENTS.md", "", "U/opencode/agents/opencode.json", "", "U/opencode/config.json", "",
		"P/opencode/AGENTS.md", "", "U/empty", "", "U/config.yaml", "home:\n  .gitconfig:\n  .local/share/opencode/auth.json: empty\n  gone: ~/gone\n",
		"~/.pi/agent/auth.json", "", "~/.pi/agent/settings.json", "", "~/.claude/.credentials.json", "", "U/claude/settings.json", "{}", "P/claude-code/CLAUDE.md", "",
	)
	testenv.Check(t, os.Symlink(m.path("~/dotfiles/skills"), m.path("U/opencode/skills")))
	testenv.Check(t, os.Symlink("..", m.path("~/dotfiles/skills/s/loop")))
	const mapped = "\n.gitconfig home ~/.gitconfig\n.local/share/opencode/auth.json home U/empty"
	const want = `.config/opencode/AGENTS.md mirror P/opencode/AGENTS.md
.config/opencode/agents/opencode.json mirror U/opencode/agents/opencode.json
.config/opencode/opencode.json drop-in ~/.config/opencode/opencode.json
.config/opencode/skills/s/SKILL.md mirror ~/dotfiles/skills/s/SKILL.md
.config/opencode/themes/a drop-in ~/.config/opencode/themes/a
.config/opencode/tui.json mirror U/opencode/tui.json` + mapped
	equal(t, m.files(""), want)
	if warnings := strings.Join(m.load("").Warnings, "\n"); !strings.Contains(warnings, "config.json is left out") || !strings.Contains(warnings, "config.yaml:4: home: gone") {
		t.Error(warnings)
	}
	m.write("P/opencode/opencode-x.json", "{}")
	equal(t, m.files("opencode2"), strings.Replace(want, ".json drop-in ~/.config/opencode/opencode.json", ".jsonc merged", 1))
	equal(t, m.files("pi"), mapped[1:]+"\n.pi/agent/settings.json drop-in ~/.pi/agent/settings.json")
	equal(t, m.files("claude-code"), ".claude/CLAUDE.md mirror P/claude-code/CLAUDE.md\n.claude/settings.json merged"+mapped)
	m.env["OPENCODE_SANDBOX_PROVISION_HOST_CONFIG"] = "false"
	equal(t, m.files("pi"), mapped[1:])
}

func TestLauncherLayers(t *testing.T) {
	m := newMachine(t,
		"U/config.yml", "agent: pi\ncpus: 2\nmemory: 4G\nnetwork:\n  profile: [public, private]\n  egress-deny: [10.0.0.0/8, .example.com]\nnotify: {desktop: true, audio: off}\n",
		"U/my-shop-"+slug("", "example.com:team/My_Shop")[len("project-"):]+"/config.json5", "{cpus: 3, 'manual-prune-age': '1.5d'}",
		"P/config.jsonc", `{"agent": "claude-code", "network.profile": "none", "dind": false}`,
	)
	m.Checkout.IsGit, m.Checkout.Repository = true, m.Checkout.Root
	testenv.Check(t, exec.Command("git", "config", "--file", m.Checkout.Root+"/config", "remote.origin.url", "git@example.com:team/My_Shop.git").Run())
	l := m.load("")
	equal(t, fmt.Sprint(l.Profile.Name, l.Resources, l.Network, l.Egress.Deny, l.PruneAge), "claude-code{3 4096}none[10.0.0.0/8 .example.com] 36h0m0s")
	equal(t, m.short(strings.Join(l.Warnings, "\n")), "U/config.yml:7: notify.desktop: refused: sandbar sends no notifications")
	testenv.Check(t, l.Check("able", providers.Capabilities{Resources: true, Proxy: true, Networks: []string{"none"}}))
	_, refusals, _ := strings.Cut(m.short(fmt.Sprint(l.Check("E2B", providers.Capabilities{Resources: true}))), "\n")
	equal(t, refusals, "U/config.yml:6: network.egress-deny: E2B cannot filter a sandbox's traffic\nP/config.jsonc:1: network.profile: E2B cannot hold a sandbox to that network")
	m.env["OPENCODE_SANDBOX_AGENT"] = "opencode2"
	equal(t, m.load("").Profile.Name+" "+m.load("pi").Profile.Name, "opencode2 pi")
}

func TestVariablesAndSecrets(t *testing.T) {
	setup := newMachine(t,
		"U/env", "\xff\xfeA\x00=\x001\x00\r\x00\n\x00B\x00=\x002\x00", "P/env", "# note\r\n\r\n B = a=b $C \r\nexport K=plain\nstray\n",
		"U/env.secret", "K=p@ss@API.example.com\nL=one@a.example\nM=no-host-hunter2\n", "P/env.secret", "L=two@b.example\nN=n@n.example\n",
		"U/env.secret.yaml", "N: {value: 0123, host: a.example, hosts: ['*.b.example']}\nO: {value: '', allow_any_host_dangerous: true}\nP: {value: hunter2}\n",
	).load("")
	var got []string
	for _, v := range setup.Env {
		got = append(got, v.Name+"="+v.Value.Reveal())
	}
	for _, s := range setup.Secrets {
		got = append(got, fmt.Sprint(s.Name, "=", s.Value.Reveal(), s.Hosts))
	}
	equal(t, strings.Join(got, "|"), "A=1|B=a=b $C|K=p@ss[api.example.com]|L=two[b.example]|N=0123[a.example *.b.example]|O=[*]")
	if len(setup.Warnings) != 3 || strings.Contains(fmt.Sprint(setup.Warnings, setup.Secrets), "hunter2") {
		t.Error(setup.Warnings)
	}
}

func TestBadInputNamesItsPlaceAndNoSecret(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	for _, c := range [][3]string{
		{"opencode/opencode-a.json", "{\n\"a\": 1\n\"b\": hunter2}", ":3: not valid JSON"},
		{"opencode/opencode-a.json", "", ":1: the snippet is empty"},
		{"opencode/opencode-a.json", "[]", ":1: must be an object"},
		{"opencode/opencode-a.json", "{\"p\": {\"a\": 1,\n\"a\": 2}}", ":2: p.a: is already set"},
		{"opencode/permission.json5", "{\np: {bash: 'deny'},\np: {},\n}", ":2: this key is set again"},
		{"opencode/permission.json5", "{a: 1,\np: 1, q: 2,\np: 3}", ":2: this key is set again"},
		{"opencode/permission.json5", "{\na: NaN}", ":2: this value has no form in JSON"},
		{"opencode/permission.json5", "{a: " + strings.Repeat("[", 1e5), ":1: nested deeper"},
		{"opencode/opencode-a.yaml", "a: 1\nb: c: d\n", ":2: not valid YAML"},
		{"opencode/opencode-a.yaml", "a: 1\n---\nb: 2\n", ":3: a second YAML document"},
		{"opencode/opencode-a.yaml", bomb, "too large once its aliases are expanded"},
		{"config.yaml", "\nmemroy: 4G", `:2: memroy: unknown key; did you mean "memory"?`},
		{"config.yaml", "network: {profile: [none, public]}", "must be public, private or none"},
		{"config.yaml", "agent: vim", ":1: agent: unknown agent \"vim\"; choose from opencode, opencode2, pi, claude-code"},
		{"config.yaml", "network:\n\tprofile: none", ":2: not valid YAML: indent with spaces"},
		{"config.yaml", "cpus: -1", "from 0 to 255"},
		{"config.yaml", "home:\n  a/../../x: y", ":2: home.a/../../x: the target is not a path inside the sandbox's home"},
		{"config.yaml", "home: {/etc/x: y}", "not a path inside"},
		{"config.yaml", "home: {~/x: y}", "not a path inside"},
		{"config.yaml", "home: {project/x: y}", "a folder that sandbar fills"},
		{"config.yaml", "home: {x: {hook: shutdown}}", "must be startup"},
		{"config.yaml", "mounts: {/home: ~/x}", "would hide"},
		{"config.yaml", "mounts: {/data: {source: /x, read-only: true}}", `did you mean "readonly"?`},
		{"env", "A=1\nhunter2 x=y", ":2: what comes before ="},
		{"env.secret", "A=hunter2@https://hunter2.example/", ":1: a host of A"},
		{"env.secret.yaml", "A:\n  value: *hunter2\n", ":2: not valid YAML"},
		{"env.secret.yaml", "A:\n  value: !hunter2\n", ":2: a value that starts with !"},
		{"env.secret.yaml", "A:\n  value: !hunter2^x\n", ":2: not valid YAML: a value that starts with !"},
		{"env.secret.yaml", "A: {hunter2}", ":1: an entry is"},
		{"env.secret.yaml", "A: hunter2", ":1: an entry is"},
	} {
		m := newMachine(t, "U/"+c[0], c[1])
		_, err := m.Load("")
		if got := m.short(fmt.Sprint(err)); !strings.HasPrefix(got, "U/"+c[0]+":") || !strings.Contains(got, c[2]) || strings.Contains(got, "hunter2") {
			t.Errorf("%.40q: %s", c[1], got)
		}
	}
}

func TestTrustCoversEveryFileAndWhereLinksLead(t *testing.T) {
	m := newMachine(t, "P/config.yaml", "home: {notes: ../notes, .ssh/id: ~/.ssh/id}\nmounts: {/data: ~/}\n", "P/opencode/plugins/a.js", "1",
		"P/../notes/a", "", "P/env.secret", "K=hunter2@a.example", "~/.ssh/id", "")
	seen := map[model.Secret]bool{}
	review := func() string {
		t.Helper()
		gated, err := m.Gated()
		testenv.Check(t, err)
		if seen[gated[0].Content] {
			t.Error("the change does not ask again")
		}
		seen[gated[0].Content] = true
		return m.short(fmt.Sprint(gated[0].Details))
	}
	if shown := review(); !strings.Contains(shown, "~/.ssh/id → ~/.ssh/id") || !strings.Contains(shown, "WRITABLE") || strings.Contains(shown, "hunter2") {
		t.Error(shown)
	}
	m.write("P/opencode/plugins/a.js", "2")
	review()
	m.write("P/../notes/a", "a hook that has changed")
	review()
	m.write("P/../.env", "A=1")
	testenv.Check(t, os.Symlink("../../.env", m.path("P/opencode/readme.md")))
	if shown := review(); !strings.Contains(shown, "opencode/readme.md → .env") {
		t.Error(shown)
	}
	for _, link := range []string{"P/opencode/AGENTS.md", "P/../notes/b"} {
		testenv.Check(t, os.Symlink(m.path("~/.ssh/id"), m.path(link)))
		if shown := review(); !strings.Contains(shown, filepath.Base(link)+" → ~/.ssh/id") {
			t.Error(shown)
		}
	}
	later := time.Now().Add(time.Hour)
	testenv.Check(t, os.Chtimes(m.path("P/config.yaml"), later, later))
	if gated, _ := m.Gated(); !seen[gated[0].Content] {
		t.Error("touching a file asks again")
	}
}

func TestNoCopyTakesTheSecretFilesAlong(t *testing.T) {
	m := newMachine(t, "U/config.yaml", "home: {.config: }\n", "U/env.secret", "K=v@a.example", "U/env.secret.yaml", "{}", "U/pi/notes.md", "")
	testenv.Check(t, os.Symlink("../env.secret", m.path("U/pi/linked")))
	setup := m.load("pi")
	for _, file := range setup.Files {
		if strings.Contains(file.Source, "env.secret") {
			t.Errorf("%+v", file)
		}
	}
	if !setup.Provides(".config/agents-sandbox/pi/notes.md") || !strings.Contains(fmt.Sprint(setup.Warnings), ".pi/agent/linked is left out") {
		t.Error(setup.Files, setup.Warnings)
	}
}

func FuzzDocuments(f *testing.F) {
	for _, seed := range []string{"{a: [1, {b: 'c'}], /* : */ d: +.5,}", "a: &x\n  - {b: ~}\nc: *x\n", `{"a":{"a":1,"a":2}}`, "{a:1,a:2}", "? [a]\n: b", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"f.json5", "f.yaml"} {
			var top merged
			if node, err := parseDocument(name, []byte(text)); err != nil && !strings.HasPrefix(err.Error(), name) {
				t.Errorf("the error does not name the file: %v", err)
			} else if err == nil && top.add(node) == nil && !jsontext.Value(top.text(false)).IsValid() {
				t.Errorf("the merge is not JSON: %s", top.text(false))
			}
		}
		var setup Setup
		if setup.readSecretLines("f", text) == nil {
			for _, secret := range setup.Secrets {
				if !model.IsVariableName(secret.Name) || len(secret.Hosts) != 1 {
					t.Errorf("%+v", secret)
				}
			}
		}
	})
}
