package main

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/providers/all"
	"sandbar/providers/all/emulated"
	"sandbar/providers/emulate"
	"sandbar/providers/local/localtest"
)

// user is someone with a home folder of their own, working in a tree.
type user struct {
	lab *lab
	tree
	home     string
	env      map[string]string
	accounts map[string]jsontext.Value
}

// user returns a new user, whose account is local until they add another.
func (l *lab) user(in tree) *user {
	home := l.folder()
	l.later(func() { localtest.DestroyAll(home) })
	return &user{lab: l, tree: in, home: home, env: enginetest.Environment(home), accounts: map[string]jsontext.Value{}}
}

// addAccount configures an account, given as JSON, and selects it.
func (u *user) addAccount(name string, fields jsontext.Value) {
	u.accounts[name] = fields
	writeFile(filepath.Join(u.home, ".config/sandbar/config.jsonc"), fmt.Appendf(nil,
		`{"account":%q,"accounts":%s,"limits":{"maxSandboxes":1000}}`, name, emulate.Fields(u.accounts)))
}

// addVendor starts a vendor's emulator, and selects an account that reaches it
// through the link.
func (u *user) addVendor(name string, through *link) *emulate.Server {
	emulator, ok := emulated.Find(name)
	if !ok {
		check(fmt.Errorf("no emulator of %s", name))
	}
	server := must(emulate.Listen(emulator, "127.0.0.1:0"))
	u.lab.later(func() { _ = server.Close() })
	account := server.Account("http://" + through.to(server.URL[len("http://"):]))
	maps.Copy(u.env, account.Env)
	u.addAccount(name, account.Config())
	return server
}

// command is the built program, as the user would start it.
func (u *user) command(args ...string) *exec.Cmd {
	return u.start(u.lab.program("sandbar"), args...)
}

func (u *user) start(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.lab.ctx, program, args...)
	cmd.Dir, cmd.Env = u.dir, emulate.Account{Env: u.env}.Environ()
	return cmd
}

// sandbar runs a verb in a new process, approving everything, and returns its output.
func (u *user) sandbar(args ...string) string {
	return output(u.command(append([]string{"--yes"}, args...)...))
}

// doing returns a contender that runs a verb.
func (u *user) doing(args ...string) func() {
	u.lab.program("sandbar")
	return func() { u.sandbar(args...) }
}

// peakMB runs a verb, and returns the most memory that it held.
func (u *user) peakMB(args ...string) float64 {
	// A child's figure starts from its parent's, so a small process goes between.
	report := filepath.Join(u.lab.folder(), "peak")
	output(u.start(u.lab.program("sandbar/bench/programs/peak"), append([]string{report, u.lab.program("sandbar"), "--yes"}, args...)...))
	return must(strconv.ParseFloat(string(must(os.ReadFile(report))), 64)) / 1e6
}

// engine opens the engine in this process, as the panel and the MCP server hold it.
func (u *user) engine() *engine.Engine {
	eng := must(engine.Open(engine.Options{Dir: u.dir, Getenv: func(name string) string { return u.env[name] }, Catalog: all.Definitions()}))
	u.lab.later(eng.Close)
	return eng.As(engine.Caller{Origin: model.FromPanel, Ask: approval.Yes})
}

// create makes a sandbox that `sandbar run` will reuse.
func (u *user) create() (*engine.Engine, model.Ref) {
	eng := u.engine()
	return eng, must(eng.Create(u.lab.ctx, engine.CreateOptions{})).Ref
}

// syncing returns a contender that syncs through an open engine.
func (u *user) syncing(eng *engine.Engine, ref model.Ref) func() {
	return func() { must(eng.Sync(u.lab.ctx, ref, engine.SyncOptions{})) }
}
