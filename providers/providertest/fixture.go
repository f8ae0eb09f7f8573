package providertest

import (
	"io"
	"net/http"
	"testing"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

// Fixture is an adapter and its emulator, for tests of what only one vendor does.
type Fixture struct {
	*emulate.Server
	// Adapter is called directly, so that no failure is hidden by a retry.
	Adapter providers.Provider
	t       *testing.T
	suite   *suite
}

// NewFixture opens the emulator's account under a name, after any adjustment.
func NewFixture(t *testing.T, emulator emulate.Emulator, name string, adjust ...func(*providers.Account)) *Fixture {
	t.Helper()
	server := emulate.Start(t, emulator)
	account := server.Account(server.URL).Named(name, t.TempDir())
	for _, change := range adjust {
		change(&account)
	}
	f := &Fixture{Server: server, t: t, suite: newSuite(t, Target{Definition: emulator.Definition, Account: account, Server: server})}
	f.Adapter = f.NewProcess()
	return f
}

// NewProcess opens the account again, with nothing remembered.
func (f *Fixture) NewProcess() providers.Provider { return f.suite.open(f.t, f.suite.Account) }

// Spec returns a valid request for a sandbox.
func (f *Fixture) Spec() providers.Spec { return f.suite.spec() }

// Create returns the id of a running sandbox.
func (f *Fixture) Create(spec providers.Spec) string {
	f.t.Helper()
	info, err := f.Adapter.Create(f.t.Context(), spec)
	must(f.t, "create", err)
	f.Await(info.ID, func(info providers.Info) bool { return info.State == model.Running })
	return info.ID
}

// Await looks a sandbox up until it is as wanted.
func (f *Fixture) Await(id string, wanted func(providers.Info) bool) (info providers.Info) {
	f.t.Helper()
	eventually(f.t, "the sandbox is as wanted", func() bool {
		var err error
		info, err = f.Adapter.Get(f.t.Context(), id)
		must(f.t, "get", err)
		return wanted(info)
	})
	return info
}

// Run runs a script, and returns its standard output and exit code.
func (f *Fixture) Run(id, script string) (string, int, error) {
	var stdout output
	cmd := f.suite.command(script)
	cmd.Stdout = &stdout
	code, err := f.Adapter.Run(f.t.Context(), id, cmd)
	return stdout.String(), code, err
}

// Sh returns the output of a script that must succeed.
func (f *Fixture) Sh(id, script string) string {
	f.t.Helper()
	stdout, code, err := f.Run(id, script)
	if must(f.t, script, err); code != 0 {
		f.t.Fatalf("%s: exit %d: %s", script, code, stdout)
	}
	return stdout
}

// Answer gives the next request this reply, in the vendor's place.
func (f *Fixture) Answer(status int, body string) {
	f.Inject(nil, 1, emulate.Answer(status, body))
}

// AwaitPage requests a path from an endpoint until the reply is 200, and returns its body.
func (f *Fixture) AwaitPage(endpoint func() providers.Endpoint, path string) (page string) {
	f.t.Helper()
	eventually(f.t, "the port answers", func() bool {
		resp, err := visit(f.t.Context(), endpoint(), path, http.Header{})
		must(f.t, "visit", err)
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		page = string(body)
		return resp.StatusCode == http.StatusOK
	})
	return page
}
