package agenttest_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sandbar/engine"
	"sandbar/engine/agents"
	"sandbar/engine/approval"
	"sandbar/engine/config"
	"sandbar/engine/enginetest/agenttest"
	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
)

func TestHomeSurvivesStopAndKill(t *testing.T) {
	each(t, "local e2b daytona modal", func(t *testing.T, w *world) {
		equal(t, w.sh(`git log --format=%s; echo kept >~/memory; echo edit >>README.md; setsid sleep 4321 >/dev/null 2>&1 </dev/null &`), "Synced by sandbar")
		row := w.row()
		if !row.IsAgent() || !row.Note.Observed.Agent || row.OnThisMachine != row.Deadline().IsZero() ||
			row.Note.PausesAtDeadline != w.Open().Capabilities(row.Ref).PausesAtDeadline {
			t.Fatalf("%+v", row.Note)
		}
		for _, kill := range []bool{false, true} {
			if stopped := w.stop(kill); stopped.State == model.Running || *stopped.Note.Agent.Unpulled != 1 {
				t.Fatalf("%s, %+v", stopped.State, stopped.Note.Agent)
			}
			equal(t, w.sh(`cat ~/memory README.md; ! grep -qsa '^sleep.4321' /proc/[0-9]*/cmdline`), "kept\nshop\nedit")
		}
		equal(t, w.pull(w.row().Ref), "README.md")
	})
}

func TestAgentRunsOnATerminalInTheTwinFolder(t *testing.T) {
	each(t, "local e2b", func(t *testing.T, w *world) {
		w.WriteFile("web/index.html", "")
		w.Dir += "/web"
		session, err := w.engine().StartAgent(t.Context(), engine.AgentOptions{Agent: "claude-code", Args: []string{"it's", "$HOME"}})
		testenv.Check(t, err)
		var screen bytes.Buffer
		keys, _ := io.Pipe()
		defer keys.Close()
		_, err = session.Attach(t.Context(), engine.ShellOptions{Input: keys, Output: &screen, Size: providers.TerminalSize{Cols: 200, Rows: 24}})
		testenv.Check(t, errors.Join(err, session.Close(t.Context())))
		holds(t, screen.String(), "claude 1.0.0 in /home/user/project/web: --settings /home/user/.sandbar/agent/kit/claude.json it's $HOME")
	})
}

func TestAgentStartedByHandHasItsMeter(t *testing.T) {
	each(t, "local", func(t *testing.T, w *world) {
		holds(t, w.sh("pi -p 'a b'; pi list"), ": --extension /home/user/.sandbar/agent/kit/pi.mjs -p a b\n", "project: list")
		w.agent = "claude-code"
		holds(t, w.sh("claude"), "--settings /home/user/.sandbar/agent/kit/claude.json")
		w.agent = "opencode2"
		holds(t, w.sh("test -s ~/.sandbar/agent/server; opencode2 run a; opencode run b"), "--server http://127.0.0.1:4096 run a", "4096 run b")
		w.agent = "opencode"
		holds(t, w.run(engine.AgentOptions{Args: []string{"run", "c"}}), "project: run c")

		_, code, _ := w.try(engine.AgentOptions{Mode: agents.Shell, Root: true, Args: []string{"true"}})
		if holds(t, w.told(), "--root was given, and this sandbox has no root user"); code != 125 {
			t.Fatal(code)
		}
	})
}

func TestEachAgentHasItsOwnSandbox(t *testing.T) {
	each(t, "local", func(t *testing.T, w *world) {
		w.sh("touch ~/mine")
		first := w.row()
		w.agent = ""
		w.Setenv("OPENCODE_SANDBOX_AGENT", "claude-code")
		equal(t, w.sh(`test ! -e ~/mine; echo $SANDBAR_AGENT $DISABLE_AUTOUPDATER`), "claude-code 1")
		if latest, _ := w.Open().Row(first.Ref); w.row().ID == first.ID || latest.State != model.Running {
			t.Fatal("the agents share a sandbox")
		}
		w.Configure(`{"snapshots":true}`)
		_, err := w.engine().SaveSnapshot(t.Context(), first.Ref, engine.SnapshotOptions{Label: "setup"})
		fails(t, err, "agent")
	})
}

func TestBuildIsReusedAndANewerVersionOffered(t *testing.T) {
	each(t, "local e2b", func(t *testing.T, w *world) {
		built, err := w.engine().BuildAgent(t.Context(), engine.AgentOptions{Agent: "pi"})
		testenv.Check(t, err)
		equal(t, built.Version, "1.0.0")
		listing, _ := w.Open().List(engine.Scope{})
		for _, row := range listing.Rows {
			equal(t, string(row.State), "paused")
		}
		w.Setenv("npm_config_registry", "1.10.0")
		holds(t, w.run(engine.AgentOptions{}), "pi 1.0.0")

		files, _ := filepath.Glob(w.Home + "/.local/state/sandbar/agents/builds/*/pi/build.json")
		state := func() string { content, _ := os.ReadFile(files[0]); return string(content) }
		w.WriteFile(files[0], regexp.MustCompile(`"\d{4}-`).ReplaceAllString(state(), `"2001-`))
		session, err := w.engine().StartAgent(t.Context(), engine.AgentOptions{Agent: "pi", Mode: agents.Shell, Args: []string{"cat"}})
		testenv.Check(t, err)
		input, typing := io.Pipe()
		go func() {
			defer typing.Close()
			eventually(t, "the newer version is found", func() bool { return strings.Contains(state(), "1.10.0") })
		}()
		_, err = session.Run(t.Context(), input, io.Discard)
		testenv.Check(t, errors.Join(err, session.Close(t.Context())))
		w.sh("true")
		if strings.Count(w.told(), "pi 1.10.0 is out, and you have 1.0.0") != 1 {
			t.Fatal(w.told())
		}
		holds(t, w.run(engine.AgentOptions{Rebuild: true}), "pi 1.10.0")
		holds(t, w.run(engine.AgentOptions{Version: "0.5.0"}), "pi 0.5.0")
	})
}

func TestFailedBuildLeavesNoSandbox(t *testing.T) {
	each(t, "local e2b", func(t *testing.T, w *world) {
		_, _, err := w.try(engine.AgentOptions{Version: "9.9.9"})
		fails(t, err, "install pi", "No matching version")
		w.Setenv("npm_config_registry", "slow")
		w.Configure(`{"settings":{"buildTimeoutSeconds":1}}`)
		_, err = w.engine().BuildAgent(t.Context(), engine.AgentOptions{Agent: "pi"})
		fails(t, err, "more than 1s", "buildTimeoutSeconds")
		if found, err := w.engine().Leftovers(t.Context()); err != nil || len(found.Items) > 0 {
			t.Fatal(found.Items, err)
		}
	})
}

func TestServerIsSharedUntilItsSetupChanges(t *testing.T) {
	each(t, "local e2b", func(t *testing.T, w *world) {
		w.agent = "opencode"
		holds(t, w.run(engine.AgentOptions{}), "attach http://127.0.0.1:4096 --dir /home/user/project")
		serverID := func() (id string) {
			session, err := w.engine().StartAgent(t.Context(), engine.AgentOptions{Mode: agents.ServeOnly})
			testenv.Check(t, err)
			ctx, end := context.WithCancel(t.Context())
			testenv.Check(t, session.Serve(ctx, io.Discard, func(server engine.AgentServer) error {
				defer end()
				equal(t, server.Dir, "/home/user/project")
				status, _ := call(t, engine.AgentServer{URL: server.URL}, "GET", "/", "")
				if status != http.StatusUnauthorized {
					t.Errorf("status %d without the password", status)
				}
				_, id = call(t, server, "GET", "/", "")
				return nil
			}))
			testenv.Check(t, session.Close(t.Context()))
			return id
		}
		first := serverID()
		holds(t, first, "pid")
		equal(t, serverID(), first)
		w.setup("opencode/opencode-model.json", `{"model":"other"}`)
		if serverID() == first {
			t.Fatal("the server was not restarted")
		}
	})
}

func call(t *testing.T, server engine.AgentServer, method, path, body string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, server.URL+path, strings.NewReader(body))
	testenv.Check(t, err)
	password, _ := os.ReadFile(server.PasswordFile)
	request.SetBasicAuth(server.User, string(password))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	testenv.Check(t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	testenv.Check(t, err)
	return response.StatusCode, string(answer)
}

func TestAutoStopWaitsForWork(t *testing.T) {
	each(t, "local", func(t *testing.T, w *world) {
		w.agent = "opencode"
		w.sh(`touch ~/busy; (until [ -s ~/.sandbar/agent/server ]; do sleep 0.1; done; sleep 2; mv ~/busy ~/finished) >/dev/null 2>&1 &`)
		w.setup("config.yaml", "auto-stop-timeout: 0s\n")
		w.run(engine.AgentOptions{})
		equal(t, string(w.row().State), "paused")
		w.sh("test -e ~/finished")
	})
}

func TestRefusalsComeBeforeAnySandbox(t *testing.T) {
	each(t, "local", func(t *testing.T, w *world) {
		refused := func(options engine.AgentOptions, parts ...string) error {
			t.Helper()
			_, _, err := w.try(options)
			fails(t, err, parts...)
			return err
		}
		_ = refused(engine.AgentOptions{Worktree: "fix"}, "--worktree", "pi runs only on a terminal")
		_ = refused(engine.AgentOptions{Mode: agents.ServeOnly}, "--serve-only")
		_ = refused(engine.AgentOptions{Version: "../x"}, "not a version")
		w.agent = "cursor"
		_ = refused(engine.AgentOptions{}, "opencode, opencode2, pi, claude-code")
		w.agent = "opencode"
		_ = refused(engine.AgentOptions{Worktree: "Fix--it"}, "single hyphens")

		w.WriteFile(".agents-sandbox/config.yaml", "cpus: 2\ndisk-size: 9G\n")
		if err := refused(engine.AgentOptions{}, ".agents-sandbox"); !errors.Is(err, config.ErrUntrusted) {
			t.Fatal(err)
		}
		review, err := w.Open().ReviewTrust()
		testenv.Check(t, errors.Join(err, w.Open().Trust(review)))
		_ = refused(engine.AgentOptions{}, "config.yaml:1: cpus: local cannot", "config.yaml:2: disk-size")

		testenv.Check(t, os.RemoveAll(w.Dir+"/.agents-sandbox"))
		w.Use("exedev")
		_ = refused(engine.AgentOptions{}, "needs a terminal")
		if listing, _ := w.Open().List(engine.Scope{Gone: true}); len(listing.Rows) > 0 || w.questions(approval.Provision) != "" {
			t.Fatal("a sandbox was made")
		}
	})
}

func TestDockerfileMountsAndSecretsOnDocker(t *testing.T) {
	each(t, "local", func(t *testing.T, w *world) {
		w.Use("docker")
		// The image has no Node, which the install needs only to read a version.
		_, err := agenttest.WriteStandIns(w.Home + "/.config/agents-sandbox/tools")
		testenv.Check(t, err)
		w.setup("tools/bin/node", "#!/bin/sh\necho 1.0.0\n")
		testenv.Check(t, os.Chmod(w.Home+"/.config/agents-sandbox/tools/bin/node", 0o755))
		w.setup("Dockerfile", "ARG BASE_IMAGE\nFROM $BASE_IMAGE\nCOPY tools /usr/local\nCOPY . /context\n")
		w.home("shared/note", "from the host\n")
		w.setup("config.yaml", "mounts: {/home/dev/shared: ~/shared}\nhome: {hook: {source: hook.sh, hook: startup, root: true}}\n")
		w.setup("hook.sh", "id -u >/hooked")
		w.setup("env.secret", "TOKEN=tok-3141592653@api.example.com\n")
		equal(t, w.sh(`test ! -e /context/env.secret; cat /hooked ~/shared/note; echo back >~/shared/reply; echo $TOKEN; touch ~/memory`), "0\nfrom the host\ntok-3141592653")
		holds(t, w.questions(approval.Credentials), "TOKEN, meant for api.example.com")
		equal(t, w.read("../home/shared/reply"), "back\n")
		w.stop(false)
		holds(t, w.sh("test -e ~/memory; pi"), "pi 1.0.0")

		// Another image gets a build of its own.
		w.setup("Dockerfile", "ARG BASE_IMAGE\nFROM $BASE_IMAGE\nCOPY tools /usr/local\nRUN sed -i s/@VERSION@/rebuilt/ /usr/local/lib/agent.sh\n")
		holds(t, w.run(engine.AgentOptions{Mode: agents.Shell, Root: true, Args: []string{"pi"}}), "pi rebuilt")
	})
}
