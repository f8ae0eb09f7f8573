package agenttest_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"sandbar/engine"
	"sandbar/engine/agents"
	"sandbar/engine/enginetest/agenttest"
	"sandbar/engine/enginetest/scripted"
	"sandbar/model/testenv"
	"sandbar/providers"
	"sandbar/providers/providertest"
)

// screen collects what a terminal is sent.
type screen struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) shows(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(s.text.String(), text)
}

// The real OpenCode is installed by the real npm, and runs in a sandbox whose only
// network is a scripted model on this machine.
func TestRealOpenCode(t *testing.T) {
	program := testenv.Variable(t, "SANDBAR_OPENCODE")
	t.Parallel()
	if !providertest.Isolate(t) {
		return
	}
	w := newWorld(t, "local")
	w.agent = "opencode"
	w.Setenv("PATH", realPath)
	profile, _ := agents.Find("opencode")
	registry := httptest.NewServer(agenttest.Registry(profile, program, func() string { return "1.19.6" }))

	// The model would write for ever, at 40 cents a step.
	var steps atomic.Int32
	script := scripted.Handler(func(c scripted.Conversation) scripted.Reply {
		if len(c.Tools) == 0 {
			return scripted.Reply{Text: "A title"}
		}
		if slices.Contains(c.Tools, "bash") || !slices.Contains(c.Tools, "write") {
			t.Errorf("the merged permissions are not in force: %v", c.Tools)
		}
		arguments := fmt.Sprintf(`{"filePath":"/home/user/project/step-%d.txt","content":"written\n"}`, steps.Add(1))
		return scripted.Reply{Tool: "write", Arguments: arguments, Tokens: 200_000}
	})
	ports := w.reach(registry, httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); got != "Bearer key-1618033988" {
			t.Errorf("the model was sent %q", got)
		}
		script.ServeHTTP(rw, r)
	})))
	w.Setenv("npm_config_registry", registry.URL)
	w.Configure(`{"settings":{"maxSessionCostUsd":1}}`)
	w.setup("env.secret", "MODEL_KEY=key-1618033988@host.sandbar.internal\n")
	w.setup("opencode/opencode-model.json", (&scripted.Model{URL: fmt.Sprintf("http://host.sandbar.internal:%d/v1", ports[1])}).OpenCodeConfig())
	w.setup("opencode/opencode-secret.yaml", "provider:\n  scripted:\n    options: {apiKey: '{env:MODEL_KEY}'}\npermission: {'*': deny}\n")
	// Sorted, these rules would end with bash's own, and allow it.
	w.WriteFile(".agents-sandbox/opencode/permission.json5", "{\n  // last match wins\n  permission: { bash: 'allow', '*': 'allow', 'bas*': 'deny' },\n}\n")
	review, err := w.Open().ReviewTrust()
	testenv.Check(t, err)
	testenv.Check(t, w.Open().Trust(review))

	eng := w.engine()
	session, err := eng.StartAgent(t.Context(), engine.AgentOptions{})
	testenv.Check(t, err)
	var shown screen
	keys, typing := io.Pipe()
	defer typing.Close()
	ctx, leave := context.WithCancel(t.Context())
	var attached sync.WaitGroup
	attached.Go(func() {
		code, err := session.Attach(ctx, engine.ShellOptions{Input: keys, Output: &shown, Size: providers.TerminalSize{Cols: 160, Rows: 40}})
		if ctx.Err() == nil {
			t.Errorf("the client ended: %d, %v", code, err)
		}
	})
	eventually(t, "the client shows the model", func() bool { return shown.shows("scripted") || t.Failed() })
	_, _ = io.WriteString(typing, "write files")
	eventually(t, "the prompt is typed", func() bool { return shown.shows("files") || t.Failed() })
	_, _ = io.WriteString(typing, "\r")
	eventually(t, "the client shows the limit", func() bool { return shown.shows("cost limit is reached") || steps.Load() > 3 || t.Failed() })
	leave()
	attached.Wait()
	testenv.Check(t, session.Close(t.Context()))
	equal(t, fmt.Sprint(steps.Load(), " steps, ", w.row().Note.Agent.Spend()), "3 steps, $1.20 of $1.00, limit reached")
	equal(t, w.pull(session.Ref), "step-1.txt step-2.txt step-3.txt")
	equal(t, w.read("step-3.txt"), "written\n")

	// With a higher limit, the same server goes on for another client.
	_, err = eng.SetAgentLimit(t.Context(), session.Ref, 1.5, false)
	testenv.Check(t, err)
	session, err = eng.StartAgent(t.Context(), engine.AgentOptions{Mode: agents.ServeOnly})
	testenv.Check(t, err)
	ctx, leave = context.WithCancel(t.Context())
	testenv.Check(t, session.Serve(ctx, io.Discard, func(server engine.AgentServer) error {
		defer leave()
		_, sessions := call(t, server, "GET", "/session", "")
		id := regexp.MustCompile(`ses_\w+`).FindString(sessions)
		call(t, server, "POST", "/session/"+id+"/message", `{"parts":[{"type":"text","text":"go on"}]}`)
		return nil
	}))
	testenv.Check(t, session.Close(t.Context()))
	equal(t, fmt.Sprint(steps.Load(), " steps, ", w.row().Note.Agent.Spend()), "4 steps, $1.60 of $1.50, limit reached")
	if found := w.filesHolding("key-1618033988"); found != nil {
		t.Fatal(found)
	}
}
