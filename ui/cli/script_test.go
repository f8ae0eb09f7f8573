package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"sandbar/engine/enginetest"
	"sandbar/providers/all/emulated"
	"sandbar/providers/emulate"
	"sandbar/providers/local/localtest"
	"sandbar/ui/uitest"
)

func TestMain(m *testing.M) { uitest.Main(m) }

// TestScripts runs each script against the built program. A script starts in
// $WORK, with $WORK/home as its home folder and no configuration.
func TestScripts(t *testing.T) {
	binary := uitest.Binary(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			for name, value := range enginetest.Environment(home) {
				env.Setenv(name, value)
			}
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+os.Getenv("PATH"))
			env.Defer(func() { localtest.DestroyAll(env.WorkDir) })
			return errors.Join(os.MkdirAll(home, 0o700), os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(enginetest.GitConfig), 0o600))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":    exits,
			"capture":  capture,
			"until":    until,
			"emulator": emulator,
		},
	})
}

// exits CODE PROGRAM ARGS... is exec that demands an exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// capture NAME REGEXP [FILE] sets a variable to the last group that matches in
// the file, or in stdout.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	file := append(args, "stdout")[2]
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile(file))
	if match == nil {
		ts.Fatalf("no match for %#q in %s", args[1], file)
	}
	ts.Setenv(args[0], match[len(match)-1])
}

// until REGEXP PROGRAM ARGS... repeats a program until its stdout matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	want := regexp.MustCompile("(?m)" + args[0])
	for giveUp := time.Now().Add(time.Minute); time.Now().Before(giveUp); time.Sleep(100 * time.Millisecond) {
		if _ = ts.Exec(args[1], args[2:]...); want.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("stdout never matched %#q", args[0])
}

// emulator PROVIDER starts a vendor's emulator and sets the variables that lead
// to it, with $PROVIDER_KEY for its key and $PROVIDER_ACCOUNT for its account as
// JSON. With the word "select" it also becomes the user's only account.
func emulator(ts *testscript.TestScript, _ bool, args []string) {
	vendor, ok := emulated.Find(args[0])
	if !ok {
		ts.Fatalf("no emulator of %s", args[0])
	}
	server, err := emulate.Listen(vendor, "127.0.0.1:0")
	ts.Check(err)
	ts.Defer(func() { _ = server.Close() })
	account := server.Account(server.URL)
	for name, value := range account.Env {
		ts.Setenv(name, value)
	}
	ts.Setenv(strings.ToUpper(args[0])+"_KEY", account.Key.Reveal())
	ts.Setenv(strings.ToUpper(args[0])+"_ACCOUNT", string(account.Config()))
	if len(args) > 1 && args[1] == "select" {
		folder := filepath.Join(ts.Getenv("HOME"), ".config", "sandbar")
		ts.Check(os.MkdirAll(folder, 0o700))
		ts.Check(os.WriteFile(filepath.Join(folder, "config.jsonc"), account.Config(), 0o600))
	}
}
