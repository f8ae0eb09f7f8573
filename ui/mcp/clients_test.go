package mcp_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"sandbar/engine"
	"sandbar/engine/enginetest"
	"sandbar/engine/enginetest/scripted"
	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers/providertest"
	"sandbar/ui/uitest"
)

func TestMain(m *testing.M) { uitest.Main(m) }

// isolated returns the built program in the run that has only loopback, and "" in
// the run that started it.
func isolated(t *testing.T) string {
	const variable = "SANDBAR_TEST_PROGRAM"
	testenv.Variable(t, "SANDBAR_SDKS")
	if os.Getenv(variable) == "" {
		t.Setenv(variable, uitest.Binary(t))
	}
	if !providertest.Isolate(t) {
		return ""
	}
	return os.Getenv(variable)
}

func TestProgramWritesOnlyProtocolAndEndsCleanly(t *testing.T) {
	t.Parallel()
	for _, bySignal := range []bool{false, true} {
		w := enginetest.New(t)
		w.Configure(`{"permissions":[{"action":"gitterm.sandbox.provision","resource":"*","effect":"ask"}]}`)
		var stdout bytes.Buffer
		server := exec.CommandContext(t.Context(), uitest.Binary(t), "mcp", "--yes")
		server.Dir, server.Env, server.Stdout = w.Dir, w.Environ(), &stdout
		stdin, _ := server.StdinPipe()
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
		fmt.Fprintln(stdin, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"old"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"sandbox_create"}}`)
		inbox := w.Open().Inbox()
		nextRequest(t, inbox)
		if bySignal {
			_ = server.Process.Signal(syscall.SIGTERM)
		} else {
			_ = stdin.Close()
		}
		if err := server.Wait(); err != nil {
			t.Errorf("the server ended with %v", err)
		}
		contains(t, stdout.String(), `"serverInfo"`)
		for line := range bytes.Lines(stdout.Bytes()) {
			if _, err := jsonrpc.DecodeMessage(line); err != nil {
				t.Errorf("stdout has %q: %v", line, err)
			}
		}
		if left, _ := filepath.Glob(filepath.Join(string(inbox), "*.json")); len(left) > 0 {
			t.Errorf("the request was not withdrawn: %q", left)
		}
	}
}

func TestTypeScriptClientCallsEveryTool(t *testing.T) {
	program := isolated(t)
	if program == "" {
		return
	}
	for _, era := range []string{"legacy", "modern"} {
		w := enginetest.New(t)
		w.Use("e2b")
		w.Configure(`{"snapshots":true}`)
		w.WriteFile("hello.txt", "hello\n")
		out := providertest.Node(t, "mcp", "testdata/client.mjs", append(w.Environ(), "PROGRAM="+program, "CHECKOUT="+w.Dir, "ERA="+era)...)
		contains(t, out, "called 10 tools")
		if left := w.Emulator.IDs(); len(left) > 0 {
			t.Errorf("the %s client left %q", era, left)
		}
	}
}

func TestOpenCodeRunsATestInASandbox(t *testing.T) {
	opencode := testenv.Variable(t, "SANDBAR_OPENCODE")
	program := isolated(t)
	if program == "" {
		return
	}
	w := enginetest.New(t)
	w.WriteFile("test.sh", `test "$((6 * 7))" = 42 && echo "PASS in $PWD"`)

	var mu sync.Mutex
	var results []string
	llm := scripted.Start(t, func(c scripted.Conversation) scripted.Reply {
		if !slices.Contains(c.Tools, "sandbar_sandbox_create") {
			return scripted.Reply{Text: "no sandbox tools"}
		}
		mu.Lock()
		defer mu.Unlock()
		if results = c.Results; len(results) == 0 {
			return scripted.Reply{Tool: "sandbar_sandbox_create", Arguments: `{"purpose":"tests"}`}
		}
		id := regexp.MustCompile(`Created the sandbox (\S+)`).FindStringSubmatch(results[0])
		if id == nil || len(results) > 3 {
			return scripted.Reply{Text: "finished"}
		}
		next := [][2]string{{"sync", ""}, {"exec", `,"command":"sh test.sh"`}, {"destroy", ""}}[len(results)-1]
		return scripted.Reply{Tool: "sandbar_sandbox_" + next[0], Arguments: fmt.Sprintf(`{"sandboxId":%q%s}`, id[1], next[1])}
	})
	w.WriteFile(filepath.Join(w.Home, ".config/opencode/opencode.json"), llm.OpenCodeConfig())
	w.Setenv("OPENCODE_DISABLE_MODELS_FETCH", "1")
	w.Setenv("npm_config_offline", "true")

	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	var out []byte
	for _, argv := range [][]string{{program, "mcp", "install", "opencode"}, {opencode, "run", "Run the tests in a sandbox."}} {
		cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = w.Dir, append(w.Environ(), "PWD="+w.Dir), 10*time.Second
		var err error
		if out, err = cmd.CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", argv, err, out)
		}
	}

	mu.Lock()
	defer mu.Unlock()
	if len(results) != 4 {
		t.Fatalf("the model was given %q\n%s", results, out)
	}
	contains(t, results[2], "succeeded", "<sandbox-output untrusted=\"true\">\nPASS in ", "/project\n</sandbox-output>")
	listing, err := w.Open().List(engine.Scope{Gone: true})
	if err != nil || len(listing.Rows) != 1 {
		t.Fatalf("records: %v, %v", listing.Rows, err)
	}
	if row := listing.Rows[0]; row.State != model.Terminated || len(row.Jobs) != 1 || row.Jobs[0].Status != model.JobSucceeded {
		t.Errorf("the record is %+v", row.Sandbox)
	}
}
