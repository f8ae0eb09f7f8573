package agenttest_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sandbar/engine"
	"sandbar/engine/agents"
	"sandbar/engine/approval"
	"sandbar/engine/enginetest"
	"sandbar/engine/enginetest/agenttest"
	"sandbar/model"
	"sandbar/model/testenv"
)

// realPath is the PATH without the stand-ins.
var realPath string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "sandbar-agents")
	bin := ""
	if err == nil {
		bin, err = agenttest.WriteStandIns(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	realPath = strings.Join(slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(entry string) bool {
		return strings.Contains(entry, "sandbar-agents")
	}), ":")
	os.Setenv("PATH", bin+":"+realPath)
	code := m.Run()
	os.RemoveAll(dir)
	os.Exit(code)
}

// world is a user with a small project, who answers every question with answer.
type world struct {
	*enginetest.World
	t      *testing.T
	agent  string
	answer approval.Decision
	// blanket makes the answer that of --yes, and discard is --discard.
	blanket, discard bool

	mu    sync.Mutex
	asked []approval.Request
}

func newWorld(t *testing.T, provider string) *world {
	t.Helper()
	testenv.Need(t, "node")
	w := &world{World: enginetest.New(t), t: t, agent: "pi", answer: approval.Once}
	w.Use(provider)
	w.WriteFile("main.go", "package main\n")
	w.WriteFile("README.md", "shop\n")
	w.Git("add", ".")
	w.Git("commit", "-qm", "private history")
	return w
}

func each(t *testing.T, providers string, test func(t *testing.T, w *world)) {
	t.Parallel()
	for provider := range strings.FieldsSeq(providers) {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, provider))
		})
	}
}

func (w *world) engine() *engine.Engine {
	caller := w.Caller()
	caller.DiscardWork = w.discard
	caller.Ask = func(_ context.Context, request approval.Request) (approval.Decision, error) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.asked = append(w.asked, request)
		if w.blanket && request.Irreversible {
			return approval.Deny, nil
		}
		return w.answer, nil
	}
	return w.Open().As(caller)
}

// questions returns, and forgets, the text of what was asked about an action.
func (w *world) questions(action approval.Action) (text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, request := range w.asked {
		if request.Action == action {
			text += request.Question + "\n" + strings.Join(request.Lines(), "\n") + "\n"
		}
	}
	w.asked = nil
	return text
}

func (w *world) home(name, content string) { w.WriteFile(filepath.Join(w.Home, name), content) }

func (w *world) setup(name, content string) { w.home(".config/agents-sandbox/"+name, content) }

func (w *world) try(options engine.AgentOptions) (output string, code int, err error) {
	options.Agent = w.agent
	session, err := w.engine().StartAgent(w.t.Context(), options)
	if err != nil {
		return "", 0, err
	}
	var printed bytes.Buffer
	code, err = session.Run(w.t.Context(), nil, &printed)
	testenv.Check(w.t, session.Close(w.t.Context()))
	return strings.TrimSpace(printed.String()), code, err
}

func (w *world) run(options engine.AgentOptions) string {
	w.t.Helper()
	output, code, err := w.try(options)
	if err != nil || code != 0 {
		w.t.Fatalf("exit %d, %v: %s\n%q", code, err, output, w.Notices())
	}
	return output
}

func shell(script string) engine.AgentOptions {
	return engine.AgentOptions{Mode: agents.Shell, Args: []string{"sh", "-ec", script}}
}

// sh starts the agent's sandbox, and runs a script in place of the agent.
func (w *world) sh(script string) string {
	w.t.Helper()
	return w.run(shell(script))
}

func (w *world) row() model.Row {
	w.t.Helper()
	row, err := w.engine().FindAgent(w.agent)
	testenv.Check(w.t, err)
	return row
}

func (w *world) stop(kill bool) model.Row {
	w.t.Helper()
	row, err := w.engine().StopAgent(w.t.Context(), w.row().Ref, kill)
	testenv.Check(w.t, err)
	return row
}

func (w *world) pull(ref model.Ref, paths ...string) (labels string) {
	w.t.Helper()
	pulled, err := w.engine().Pull(w.t.Context(), ref, engine.PullOptions{Paths: paths})
	testenv.Check(w.t, err)
	for _, change := range pulled {
		labels += " " + change.Label()
		if change.Conflict {
			labels += "!"
		}
	}
	return strings.TrimSpace(labels)
}

func (w *world) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(w.Dir, name))
	return string(content)
}

func (w *world) told() string { return strings.Join(w.Notices(), "\n") }

// filesHolding lists the files of sandbar's own folders, local sandboxes included, that hold a text.
func (w *world) filesHolding(text string) (paths []string) {
	for _, dir := range []string{".local/state", ".cache"} {
		_ = filepath.WalkDir(filepath.Join(w.Home, dir), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) {
					paths = append(paths, path)
				}
			}
			return nil
		})
	}
	return paths
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("got:\n%s\nwant:\n%s", got, want)
	}
}

func holds(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Fatalf("%q is missing from:\n%s", part, got)
		}
	}
}

func fails(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	holds(t, err.Error(), parts...)
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(3 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
