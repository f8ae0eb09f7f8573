// Package providertest holds the conformance suite that every adapter passes,
// and the means to check an emulator against its vendor's own SDK and schema.
package providertest

import (
	"encoding/json/jsontext"
	"os"
	"slices"
	"strings"
	"testing"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

// Target is an adapter and an account to test it with.
type Target struct {
	Definition providers.Definition
	Account    providers.Account
	// Server is the emulator behind the account, if there is one.
	Server *emulate.Server
	// WarmRunRequests is what a Run may cost when the protocol needs more than one.
	WarmRunRequests int
	// MarksAfterCreate is for a provider whose create cannot carry a token, so that
	// a lost one leaves an Unclaimed sandbox.
	MarksAfterCreate bool
	// NoWebSockets is for a provider whose previews do not carry them.
	NoWebSockets bool
}

// Emulated runs the conformance and fault suites against an emulator.
func Emulated(t *testing.T, emulator emulate.Emulator, adjust ...func(*Target)) {
	for name, run := range map[string]func(*testing.T, Target){"conformance": Run, "faults": runFaults} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := emulate.Start(t, emulator)
			target := Target{
				Definition: emulator.Definition,
				Account:    server.Account(server.URL).Named("conformance", t.TempDir()),
				Server:     server,
			}
			for _, change := range adjust {
				change(&target)
			}
			run(t, target)
		})
	}
}

// Traffic runs the conformance suite against an emulator, and returns the
// requests that it made, apart from those to previews.
func Traffic(t *testing.T, emulator emulate.Emulator) []emulate.Exchange {
	server := emulate.Start(t, emulator)
	server.Record()
	t.Run("conformance", func(t *testing.T) {
		Run(t, Target{Definition: emulator.Definition, Account: server.Account(server.URL).Named("conformance", t.TempDir()), Server: server})
	})
	return slices.DeleteFunc(server.Recorded(), func(e emulate.Exchange) bool { return "http://"+e.Host != server.URL })
}

// Live runs the conformance suite against the vendor's real service, which
// bills. It needs the adapter's name in SANDBAR_LIVE and the vendor's key variable.
// SANDBAR_LIVE_FIELDS may hold the account's other fields, as a JSON object.
func Live(t *testing.T, definition providers.Definition) {
	if !slices.Contains(strings.Split(os.Getenv("SANDBAR_LIVE"), ","), definition.Name) {
		t.Skipf("set SANDBAR_LIVE=%s to create real, billed sandboxes", definition.Name)
	}
	key := os.Getenv(definition.KeyVariable)
	if key == "" && definition.KeyVariable != "" {
		t.Fatalf("a live run needs %s", definition.KeyVariable)
	}
	account := providers.Account{
		Name: "conformance-" + model.RandomHex(8), Mode: definition.Mode, Key: model.Secret(key),
		Options: jsontext.Value(os.Getenv("SANDBAR_LIVE_FIELDS")),
		Host:    providers.Host{Getenv: os.Getenv, Home: t.TempDir(), StateDir: t.TempDir()},
	}
	if definition.Mode == model.Direct {
		account.Provider = definition.Name
	}
	Run(t, Target{Definition: definition, Account: account})
}

// Run checks that an adapter behaves as the contract and its own capabilities
// say. It has at most three sandboxes at a time, and destroys them.
func Run(t *testing.T, target Target) {
	s := newSuite(t, target)
	t.Run("declarations", s.declarations)
	shared := s.create(t, s.spec())
	for _, check := range []struct {
		name string
		run  func(*testing.T, *sandbox)
	}{
		{"get", s.get},
		{"exit codes", s.exitCodes},
		{"awkward script", s.awkwardScript},
		{"longest script", s.longestScript},
		{"largest output", s.largestOutput},
		{"streamed output", s.streamedOutput},
		{"input", s.input},
		{"environment", s.environment},
		{"timeout", s.timeout},
		{"cancel", s.cancel},
		{"detached child", s.detachedChild},
		{"parallel runs", s.parallelRuns},
		{"request counts", s.requestCounts},
		{"file names", s.fileNames},
		{"largest files", s.largestFiles},
		{"missing file", s.missingFile},
		{"port", s.port},
		{"terminal", s.terminal},
		{"usage", s.usage},
		{"extend", s.extend},
		{"foreign", s.foreign},
		{"list and destroy", s.listAndDestroy},
		{"deadline", s.deadline},
		{"pause", s.pause},
		{"snapshot", s.snapshot},
	} {
		t.Run(check.name, func(t *testing.T) { check.run(t, shared) })
	}
}

func (s *suite) declarations(t *testing.T) {
	adapter := s.open(t, s.Account)
	_, pauser := adapter.(providers.Pauser)
	_, extender := adapter.(providers.Extender)
	_, snapshotter := adapter.(providers.Snapshotter)
	_, meter := adapter.(providers.Meter)
	_, opener := adapter.(providers.TerminalOpener)
	for name, is := range map[string]struct{ declared, implemented bool }{
		"Pauser":         {s.can.Pause != providers.PauseNone, pauser},
		"Extender":       {s.can.Extends, extender},
		"Snapshotter":    {s.can.Snapshots != providers.SnapshotsNone, snapshotter},
		"Meter":          {s.can.Usage, meter},
		"TerminalOpener": {s.can.Terminal, opener},
	} {
		// A managed adapter offers only part of itself on some of its providers.
		if is.declared != is.implemented && (is.declared || s.Definition.Mode == model.Direct) {
			t.Errorf("%s: declared %t, implemented %t", name, is.declared, is.implemented)
		}
	}
	if !strings.HasPrefix(s.can.Home, "/") || s.can.Expiry == "" || s.can.Previews == "" {
		t.Errorf("Home, Expiry and Previews must be declared: %+v", s.can)
	}
	if bare := s.Definition.Capabilities(providers.Account{Provider: s.Account.Provider}); bare.Expiry == "" {
		t.Error("an account that holds only Provider has no capabilities")
	}
	for _, field := range s.Definition.Fields {
		if field.Help == "" || field.Kind == "" {
			t.Errorf("field %s lacks its help or its kind", field.Name)
		}
	}
}
