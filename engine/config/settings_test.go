package config_test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
)

var capable = providers.Capabilities{Resources: true, Snapshots: providers.SnapshotsPause}

// set takes pairs of a setting and its text.
func (m *machine) set(scope config.Scope, pairs ...string) error {
	var changes []config.Change
	for i := 0; i < len(pairs); i += 2 {
		changes = append(changes, config.Change{Name: pairs[i], Text: pairs[i+1]})
	}
	return m.load().ChangeSettings(m.t.Context(), scope, capable, changes...)
}

func TestLayersInherit(t *testing.T) {
	m := newMachine(t,
		userFile, `{"settings": {"terminalEnabled": true, "cpuCores": 4, "memoryMib": 2048, "tunnelPorts": [1, 2], "sandboxTimeoutMs": 36e5},
			"environments": {"small": {"vncPort": 7000, "memoryMib": 1}}}`,
		projectFile, `{"settings": {"terminalEnabled": false, "tunnelPorts": [3000, 3000.0], "cpuCores": null},
			"environments": {"small": {"memoryMib": 512, "finalSnapshotBufferMs": 300000}}}`).trust()
	want := model.DefaultSettings()
	want.TunnelPorts, want.MemoryMiB, want.SandboxTimeoutMs = []int{3000}, 2048, 3_600_000
	if got := testenv.Must(m.load().Settings("", capable)); !reflect.DeepEqual(got, want) {
		t.Errorf("repository: %+v", got)
	}
	want.Environment, want.VNCPort, want.MemoryMiB, want.FinalSnapshotBufferMs, want.FinalSnapshotAsked = "small", 7000, 512, 300_000, true
	if got := testenv.Must(m.load().Settings("small", capable)); !reflect.DeepEqual(got, want) {
		t.Errorf("environment: %+v", got)
	}
	_, err := m.load().Settings("smal", capable)
	m.fails(err, `did you mean "small"?`)

	view := testenv.Must(m.load().View(config.Environment("small"), capable))
	for name, want := range map[string]string{
		"cpuCores": "default repo", "memoryMib": "512 env:small", "sandboxTimeoutMs": "1h global", "terminalPort": "7680 ", "maxSessionCostUsd": " ",
	} {
		if value, _ := view.Find(name); value.Text+" "+string(value.From) != want {
			t.Errorf("%s: %+v, want %s", name, value, want)
		}
	}
}

// Each rule's change is saved together with those of all later rules, so the
// error shows that the rules are checked in order.
func TestRulesInOrder(t *testing.T) {
	rules := []struct{ name, text, want string }{
		{"tunnelPorts", "80, 0, web", `not valid: 0, "web"`},
		{"maxSessionCostUsd", "0", "positive amount"},
		{"maxConcurrentChildSessions", "0", "positive whole number"},
		{"maxTotalChildSessions", "1.5", "positive whole number"},
		{"cpuCores", "-1", "positive number"},
		{"memoryMib", "0.5", "whole number of MiB"},
		{"codeServerPort", "65536", "1 to 65535"},
		{"vncPort", "0", "1 to 65535"},
		{"terminalPort", "x", "1 to 65535"},
		{"buildTimeoutSeconds", "3601", "1 to 3600"},
		{"sandboxTimeoutMs", "1500", "in whole seconds"},
		{"finalSnapshotBufferMs", "4m59s", "at least 5 minutes"},
		{"terminalEnabled", "maybe", "true or false"},
	}
	const text = "{ // mine\n}\n"
	m := newMachine(t, userFile, text)
	for i, rule := range rules {
		var pairs []string
		for _, later := range rules[i:] {
			pairs = append(pairs, later.name, later.text)
		}
		m.fails(m.set(config.Global, pairs...), userFile+":", "settings."+rule.name+": ", rule.want)
	}
	m.fails(m.set(config.Global, "vncPort", "5900", "sandboxTimeoutMs", "10m", "maxTotalChildSessions", "4"), "may not exceed the total", "is 5 by default")
	m.fails(m.set(config.Global, "vncPort", "5900", "sandboxTimeoutMs", "10m"), "buffer must be shorter")
	m.fails(m.set(config.Global, "vncPort", "5900"), "port 5900 is reserved")
	m.fails(m.set(config.Global, "tunnelPorts", "7681"), "port 7681 is reserved")
	m.fails(m.set(config.Global, "tunnelPorts", "8080"), "must all be different", "codeServerPort is 8080 by default")
	m.fails(m.set(config.Global, "tunnelPorts", "1 2 3 4 5 6 7 8 9 10 11"), "at most 10")
	m.fails(m.set(config.Global, "vncPorts", "1"), `did you mean "vncPort"?`)
	if m.read(userFile) != text {
		t.Errorf("a refused change was saved:\n%s", m.read(userFile))
	}
	m.succeeds(m.set(config.Global, "tunnelPorts", "8080", "codeServerPort", "8081", "sandboxTimeoutMs", "5m1s", "finalSnapshotBufferMs", "5m"))
}

func TestAConflictNamesBothFiles(t *testing.T) {
	m := newMachine(t, projectFile, "{\"environments\": {\"web\":\n{\"tunnelPorts\": [3000]}}}").trust()
	both := []string{"must all be different", "environments.web.tunnelPorts has 3000 at " + projectFile + ":2", "settings.vncPort has 3000 at " + userFile}
	m.fails(m.set(config.Global, "vncPort", "3000"), both...)
	m.write(userFile, `{"settings": {"vncPort": 3000}}`)
	_, err := m.load().Settings("web", capable)
	m.fails(err, both...)
}

func TestABrokenLayerIsMendedOneRuleAtATime(t *testing.T) {
	m := newMachine(t, userFile, `{"settings": {"vncPrt": 1, "terminalPort": "80"}}`)
	_, err := m.load().Settings("", capable)
	m.fails(err, userFile+`:1: settings.vncPrt: unknown setting; did you mean "vncPort"?`)
	m.fails(m.set(config.Global, "cpuCores", "1"), "vncPrt")
	m.succeeds(m.load().ChangeSettings(t.Context(), config.Global, capable, config.Change{Name: "vncPrt", Unset: true}))
	m.succeeds(m.set(config.Global, "terminalPort", "80"))
	m.holds(m.read(userFile), `{"settings": { "terminalPort": 80}}`)
}

func TestHiddenSettingsAreKeptButNotApplied(t *testing.T) {
	m := newMachine(t, userFile, `{"settings": {"cpuCores": 2, "memoryMib": "lots"}}`)
	var plain providers.Capabilities
	m.succeeds(m.load().ChangeSettings(t.Context(), config.Global, plain, config.Change{Name: "sandboxTimeoutMs", Text: "2m"}))
	m.holds(m.read(userFile), `"cpuCores": 2, "memoryMib": "lots", "sandboxTimeoutMs": 120000`)
	if got := testenv.Must(m.load().Settings("", plain)); got.CPUCores != 0 || got.SandboxTimeoutMs != 120_000 {
		t.Errorf("got %+v", got)
	}
	if cpu, _ := testenv.Must(m.load().View(config.Global, plain)).Find("cpuCores"); cpu.Hidden == "" || cpu.Text != "2" {
		t.Errorf("got %+v", cpu)
	}
	m.fails(m.load().ChangeSettings(t.Context(), config.Global, plain, config.Change{Name: "cpuCores", Text: "0"}), "positive number")
}

func TestClearing(t *testing.T) {
	const text = `{"settings": {"cpuCores": 2, "tunnelPorts": [1]}}`
	m := newMachine(t, userFile, text, projectFile, text).trust()
	for scope, file := range map[config.Scope]string{config.Global: userFile, config.Repository: projectFile} {
		m.succeeds(m.set(scope, "cpuCores", "", "tunnelPorts", "[]"))
		if got := m.read(file); strings.Contains(got, "tunnelPorts") || strings.Contains(got, `"cpuCores": null`) != (scope == config.Repository) {
			t.Errorf("%s: %s", scope, got)
		}
	}
}

func TestEditsCarryTrustButNeverGrantIt(t *testing.T) {
	m := newMachine(t)
	m.succeeds(m.set(config.Environment("big"), "cpuCores", "8"))
	m.succeeds(m.set(config.Repository, "vncEnabled", "on"))
	if got := testenv.Must(m.load().Settings("big", capable)); m.untrusted() || got.CPUCores != 8 || !got.VNCEnabled {
		t.Errorf("got %+v", got)
	}

	loadedEarlier := m.load()
	m.write(projectFile, `{"setup": "pulled meanwhile"}`)
	m.fails(loadedEarlier.ChangeSettings(t.Context(), config.Repository, capable, config.Change{Name: "vncPort", Text: "1"}), "sandbar trust")
	m.fails(m.set(config.Repository, "vncPort", "1"), "sandbar trust")
	if m.succeeds(m.set(config.Global, "vncPort", "1")); !m.untrusted() {
		t.Error("an edit granted trust")
	}
}

func TestAnEnvironmentIsEditedWhereItIs(t *testing.T) {
	m := newMachine(t, userFile, `{"environments": {"mine": {}}}`)
	m.succeeds(m.set(config.Environment("mine"), "cpuCores", "0.5"))
	m.holds(m.read(userFile), `"cpuCores": 0.5`)
	m.succeeds(os.Chmod(m.UserFile(), 0o444))
	if !testenv.Must(m.load().View(config.Environment("mine"), capable)).ReadOnly || testenv.Must(m.load().View(config.Repository, capable)).ReadOnly {
		t.Error("only the layers of the locked file are read-only")
	}
	m.fails(m.set(config.Global, "cpuCores", "1"), "read-only")
}

func TestEveryShownValueCanBeTypedBack(t *testing.T) {
	m := newMachine(t, userFile, `{"settings": {"tunnelPorts": [1, 2], "sandboxTimeoutMs": 3630000, "cpuCores": 0.125, "maxSessionCostUsd": 2.5}}`)
	before := testenv.Must(m.load().View(config.Global, capable))
	for _, value := range before.Values {
		m.succeeds(m.set(config.Global, value.Name, value.Text))
		if after, _ := testenv.Must(m.load().View(config.Global, capable)).Find(value.Name); after.Text != value.Text {
			t.Errorf("%s: %q became %q", value.Name, value.Text, after.Text)
		}
	}
}
