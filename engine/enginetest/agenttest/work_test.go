package agenttest_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/records"
)

func denied(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, approval.ErrDenied) {
		t.Fatalf("got %v, want a denial", err)
	}
}

func TestNothingDiscardsUnpulledWorkUnasked(t *testing.T) {
	each(t, "local e2b", func(t *testing.T, w *world) {
		w.sh("echo edit >>README.md; echo new >new.txt")
		ref := w.row().Ref
		w.WriteFile("main.go", "package shop\n")
		equal(t, w.sh("cat README.md"), "shop\nedit")
		holds(t, w.told(), "did not sync", "sandbar pull shop-pi")
		equal(t, w.questions(approval.Discard), "")

		w.answer = approval.Deny
		_, err := w.engine().Destroy(t.Context(), ref)
		denied(t, err)
		holds(t, w.questions(approval.Discard), "README.md", "new.txt")
		w.stop(false)
		_, err = w.engine().ResetAgentHome(t.Context(), "pi")
		denied(t, err)
		found, err := w.engine().Leftovers(t.Context())
		testenv.Check(t, err)
		if len(found.Swept(true, true)) > 0 {
			t.Fatal("a bulk clean-up would take it")
		}
		denied(t, w.engine().ClearLeftovers(t.Context(), found.Items, nil)[0].Err)

		w.answer = approval.Once
		equal(t, w.pull(ref), "README.md new.txt")
		equal(t, w.sh("cat main.go; git status --short; git rev-list --count HEAD; "+commitOnSideBranch), "package shop\n1")
		w.answer = approval.Deny
		_, err = w.engine().Destroy(t.Context(), ref)
		denied(t, err)
		holds(t, w.questions(approval.Discard), "idea")

		w.sh("git branch -qD idea")
		_, err = w.engine().ResetAgentHome(t.Context(), "pi")
		testenv.Check(t, err)
		if homes, _ := w.Open().AgentHomes(); len(homes) > 0 {
			t.Fatal(homes)
		}
	})
}

const commitOnSideBranch = `git checkout -qb idea; echo idea >idea.txt; git add idea.txt; git -c user.name=a -c user.email=a@b commit -qm idea; git checkout -q main`

func TestBlanketApprovalLosesNoWork(t *testing.T) {
	each(t, "local e2b modal", func(t *testing.T, w *world) {
		w.blanket = true
		reset := func() error {
			_, err := w.engine().ResetAgentHome(t.Context(), "pi")
			return err
		}
		w.sh("echo running >>README.md")
		ref := w.row().Ref
		_, err := w.engine().Destroy(t.Context(), ref)
		testenv.Must(t, err)
		holds(t, w.told(), "`sandbar pull "+ref.ID+"` brings them home")
		equal(t, w.homes(), "removed 1")
		equal(t, w.pull(ref), "README.md")
		equal(t, w.read("README.md")+w.homes(), "shop\nrunning\n")

		w.sh("echo stopped >new.txt")
		ref = w.stop(false).Ref
		testenv.Must(t, reset())
		holds(t, w.questions(approval.Discard), "new.txt")
		equal(t, w.pull(ref), "new.txt")

		w.Configure(`{"maxSourceMiB":1}`)
		w.sh("echo edit >>README.md; " + commitOnSideBranch)
		denied(t, reset())
		holds(t, w.questions(approval.Discard), "README.md", "idea")
		w.sh("git branch -qD idea")
		w.inside(w.row().Ref, "head -c 2000000 /dev/zero >big")
		denied(t, reset())
		holds(t, w.questions(approval.Discard), "big", "maxSourceMiB")

		w.discard = true
		testenv.Must(t, reset())
		equal(t, w.questions(approval.Discard)+w.homes(), "")
	})
}

// homes words each home's state and unpulled work.
func (w *world) homes() (text string) {
	homes, err := w.Open().AgentHomes()
	testenv.Must(w.t, err)
	for _, home := range homes {
		text += fmt.Sprint(home.State, " ", *cmp.Or(home.Agent.Unpulled, new(-1)))
	}
	return text
}

func TestWorkDoneWhileTheQuestionStandsIsKept(t *testing.T) {
	each(t, "local", func(t *testing.T, w *world) {
		w.sh("echo edit >>README.md")
		ref, caller := w.row().Ref, w.Caller()
		caller.Ask = func(context.Context, approval.Request) (approval.Decision, error) {
			w.inside(ref, "echo late >late.txt")
			return approval.Once, nil
		}
		_, err := w.Open().As(caller).Destroy(t.Context(), ref)
		testenv.Must(t, err)
		equal(t, w.pull(ref), "README.md late.txt")
	})
}

func TestAgentDoesNotWorkUnwatchedWhereTheDeadlineDeletes(t *testing.T) {
	each(t, "daytona modal", func(t *testing.T, w *world) {
		w.agent = "opencode"
		var waiting atomic.Bool
		caller := w.Caller()
		caller.Report = func(notice engine.Notice) {
			waiting.CompareAndSwap(false, strings.Contains(notice.Text, "waiting for opencode to finish"))
		}
		session, err := w.Open().As(caller).StartAgent(t.Context(), engine.AgentOptions{})
		testenv.Must(t, err)
		_, err = session.Run(t.Context(), nil, io.Discard)
		testenv.Must(t, err)
		const serving = `grep -lsz ^SANDBAR_AGENT_SERVER= /proc/[0-9]*/environ | wc -l`
		equal(t, w.inside(session.Ref, "touch ~/busy; "+serving), "1")
		const refusal = "echo {} | node ~/.sandbar/agent/kit/claude.mjs check"
		equal(t, w.inside(session.Ref, refusal), "")
		holds(t, w.inside(session.Ref, "touch -d '6 minutes ago' ~/.sandbar/agent/lease; "+refusal), "no client has been here")

		var leaving sync.WaitGroup
		leaving.Go(func() { err = session.Close(t.Context()) })
		eventually(t, "the client waits", waiting.Load)
		eventually(t, "the lease is renewed", func() bool { return w.inside(session.Ref, refusal) == "" })
		w.inside(session.Ref, "echo late >late.txt; rm ~/busy")
		leaving.Wait()
		testenv.Must(t, err)
		equal(t, w.inside(session.Ref, serving), "0")
		w.lose(session.Ref)
		equal(t, w.pull(session.Ref), "late.txt")

		// No copy covers a branch, so the sandbox does not stay to meet its deadline.
		w.sh(commitOnSideBranch)
		if homes := w.homes(); homes != "paused 1" && homes != "saved 1" {
			t.Fatal(homes)
		}
	})
}

func TestOversizedHomeIsNotTaken(t *testing.T) {
	each(t, "local modal", func(t *testing.T, w *world) {
		w.Configure(`{"maxSourceMiB":1}`)
		w.sh("head -c 9000000 /dev/urandom >~/big; echo kept >~/memory")
		first := w.row().Ref
		_, err := w.engine().SaveAgentHome(t.Context(), "pi", false)
		fails(t, err, "left running", "limit of 8 MiB", "maxSourceMiB")
		if left, _ := filepath.Glob(w.Home + "/.local/state/sandbar/agents/homes/*/home.tar*"); left != nil {
			t.Fatal(left)
		}
		w.sh("rm ~/big")
		_, err = w.engine().SaveAgentHome(t.Context(), "pi", false)
		testenv.Must(t, err)
		if equal(t, w.sh("cat ~/memory"), "kept"); w.row().Ref == first {
			t.Fatal("the home did not move")
		}
	})
}

func TestWorktreesArePulledAgainstTheirOwnBaseline(t *testing.T) {
	each(t, "local daytona", func(t *testing.T, w *world) {
		w.agent = "opencode"
		in := func(script string) string {
			options := shell(script)
			options.Worktree = "fix-1"
			return w.run(options)
		}
		equal(t, in(`git branch --show-current; echo fixed >>README.md; git -c user.name=a -c user.email=a@b commit -qam fix; echo new >'a b.txt'`), "opencode/fix-1")
		w.WriteFile("main.go", "package later\n")
		w.sh("echo project >other.txt")
		ref := w.row().Ref
		equal(t, w.pull(ref, "fix-1:"), "fix-1:README.md fix-1:a b.txt")
		equal(t, w.read("main.go")+w.read("README.md"), "package later\nshop\nfixed\n")
		equal(t, w.pull(ref), "other.txt")

		w.WriteFile("a b.txt", "mine now\n")
		in("echo again >>README.md; rm main.go")
		equal(t, w.pull(ref), "fix-1:README.md fix-1:main.go!")
		equal(t, w.read("README.md")+w.read("a b.txt"), "shop\nfixed\nagain\nmine now\n")

		_, code, _ := w.try(engine.AgentOptions{Worktree: "other:v1"})
		if holds(t, w.told(), "has no v1"); code != 125 {
			t.Fatal(code)
		}

		// Without its folder, a worktree's commits are only on its branch.
		w.sh("rm -r ~/.local/share/opencode/worktree/fix-1")
		w.answer = approval.Deny
		_, err := w.engine().Destroy(t.Context(), ref)
		denied(t, err)
		holds(t, w.questions(approval.Discard), "opencode/fix-1")
	})
}

func TestChangesOutlastARemoteSandbox(t *testing.T) {
	each(t, "e2b", func(t *testing.T, w *world) {
		w.sh("echo edit >>README.md; rm main.go; ln -s README.md link; printf '#!/bin/sh' >run; chmod +x run")
		ref := w.row().Ref
		// The sandbox ends as if its provider had deleted it: the record still says running.
		record := filepath.Join(w.Open().Paths().Records, records.Name(ref)+".json")
		running, err := os.ReadFile(record)
		testenv.Check(t, err)
		w.lose(ref)
		testenv.Check(t, os.WriteFile(record, running, 0o600))

		// Clearing away the stale record asks nothing, and so loses nothing.
		w.answer = approval.Deny
		_, err = w.engine().Destroy(t.Context(), ref)
		testenv.Check(t, err)
		w.answer = approval.Once
		w.sh("true")
		holds(t, w.told(), "`sandbar pull "+ref.ID+"` brings them home")
		diff, err := w.engine().Diff(t.Context(), ref, "README.md")
		testenv.Check(t, err)
		holds(t, diff, "+edit")
		equal(t, w.pull(ref), "README.md link main.go run")
		equal(t, w.read("link")+w.read("main.go"), "shop\nedit\n")
		equal(t, w.pull(ref), "")
	})
}

// reachDeadline has the agent's sandbox preserved and retired.
func (w *world) reachDeadline() {
	w.t.Helper()
	row, eng := w.row(), w.engine()
	// A buffer as long as the lifetime spares the wait.
	_, err := records.Document[model.Note](filepath.Join(eng.Paths().SandboxState(row.Ref), "note.json")).Update(func(note *model.Note) error {
		note.Settings.FinalSnapshotBufferMs = time.Until(row.Deadline()).Milliseconds()
		return nil
	})
	testenv.Check(w.t, err)
	defer eng.KeepDeadlines(0)()
	eventually(w.t, "the sandbox is retired", func() bool {
		latest, _ := eng.Row(row.Ref)
		return latest.State == model.Paused || latest.State == model.Terminated
	})
}

func TestWorkLoginAndLimitAreBackAfterADeadline(t *testing.T) {
	each(t, "e2b modal", func(t *testing.T, w *world) {
		w.agent = "opencode"
		w.home(auth, "login\n")
		w.sh("echo edit >>README.md")
		_, err := w.engine().SetAgentLimit(t.Context(), w.row().Ref, 7, false)
		testenv.Check(t, err)
		w.reachDeadline()
		equal(t, w.sh("cat README.md ~/"+auth+" ~/.sandbar/agent/limit"), "shop\nedit\nlogin\n7 0")
		equal(t, w.pull(w.row().Ref), "README.md")
	})
}

func TestFinalSnapshotOfAnAgentHoldsNoCredential(t *testing.T) {
	each(t, "modal", func(t *testing.T, w *world) {
		w.agent = "opencode"
		w.home(auth, "login-2718")
		w.home(".config/opencode/provider.json", "login-2718")
		w.home("earlier.key", "login-2718")
		w.setup("opencode/opencode-key.json", `{"apiKey":"login-2718"}`)
		w.setup("config.yaml", "home: {earlier.key: }\n")
		const search = "grep -rls 'login-271[8]' ~ /dev/shm | wc -l"
		// More names than a command line holds.
		for n := range 400 {
			w.setup(fmt.Sprintf("opencode/skills/%0200d", n), "login-2718")
		}
		equal(t, w.sh("echo edit >>README.md; echo login-$((2717+1)) >~/.bash_history; "+search), "405")
		// The home moves, and keeps a file that the setup no longer names.
		w.stop(false)
		w.setup("config.yaml", "")
		equal(t, w.sh(search), "405")
		w.reachDeadline()

		kept, _ := w.engine().AllSnapshots()
		if len(kept) != 1 {
			t.Fatal(kept, w.told())
		}
		row, err := w.engine().Create(t.Context(), engine.CreateOptions{Snapshot: kept[0].SnapshotID})
		testenv.Check(t, err)
		equal(t, w.inside(row.Ref, "cat ~/project/README.md; "+search), "shop\nedit\n0")
	})
}

// inside runs a job, and returns its output.
func (w *world) inside(ref model.Ref, script string) string {
	w.t.Helper()
	result, err := w.engine().Exec(w.t.Context(), ref, engine.ExecOptions{Command: script})
	testenv.Check(w.t, err)
	return strings.TrimSpace(result.Log.Text)
}

// lose ends a sandbox as its provider would, and leaves what is staged of it.
func (w *world) lose(ref model.Ref) {
	w.t.Helper()
	staged := filepath.Join(w.Open().Paths().SandboxState(ref), "staged")
	testenv.Check(w.t, os.Rename(staged, staged+".kept"))
	_, err := w.Open().As(engine.Caller{DiscardWork: true}).Destroy(w.t.Context(), ref)
	testenv.Check(w.t, errors.Join(err, os.Rename(staged+".kept", staged)))
}

func TestChangesAreStagedWhileAttached(t *testing.T) {
	each(t, "e2b", func(t *testing.T, w *world) {
		// Neither a file over the limit nor one that never stands still may hold the rest back.
		w.Configure(`{"maxSourceMiB":1}`)
		options := shell("head -c 2000000 /dev/zero >big; echo edit >>README.md; while :; do echo >>busy.txt; sleep 0.01; done")
		options.Agent = w.agent
		session, err := w.engine().StartAgent(t.Context(), options)
		testenv.Check(t, err)
		ctx, die := context.WithCancel(t.Context())
		var client sync.WaitGroup
		client.Go(func() { _, _ = session.Run(ctx, nil, io.Discard) })
		eventually(t, "the edit is staged", func() bool {
			list, _ := os.ReadFile(filepath.Join(w.Open().Paths().SandboxState(session.Ref), "staged", "changes.json"))
			return strings.Contains(string(list), "README.md")
		})
		die()
		client.Wait()
		w.lose(session.Ref)
		holds(t, w.pull(session.Ref), "README.md")
		equal(t, w.read("README.md"), "shop\nedit\n")
	})
}

func TestFailedStartLeavesAStoppedHomeStopped(t *testing.T) {
	each(t, "e2b modal", func(t *testing.T, w *world) {
		w.sh("echo edit >>README.md")
		w.stop(false)
		w.Setenv("npm_config_registry", "http://me:pw-1618033988@registry.test/")
		_, _, err := w.try(engine.AgentOptions{Rebuild: true})
		fails(t, err, "cannot reach http://registry.test/")
		homes, err := w.engine().AgentHomes()
		if err != nil || len(homes) != 1 || homes[0].State == string(model.Running) {
			t.Fatal(homes, err)
		}
		w.Setenv("npm_config_registry", "")

		// The next sandbox ends before its client has looked at it.
		session, err := w.engine().StartAgent(t.Context(), engine.AgentOptions{Agent: w.agent})
		testenv.Check(t, err)
		w.lose(session.Ref)
		equal(t, w.pull(session.Ref), "README.md")
	})
}

func TestSavedHomeYieldsToNoOtherSandbox(t *testing.T) {
	each(t, "modal", func(t *testing.T, w *world) {
		w.sh("true")
		forgotten, err := w.engine().Forget(w.row().Ref)
		testenv.Check(t, err)
		w.sh("echo kept >~/memory")
		w.stop(false)
		_, err = w.engine().Leftovers(t.Context())
		testenv.Check(t, err)
		_, _, err = w.try(shell("true"))
		fails(t, err, "both a saved home and the sandbox")
		_, err = w.engine().StopAgent(t.Context(), forgotten.Ref, false)
		fails(t, err, "both a saved home and the sandbox")
		_, err = w.engine().Destroy(t.Context(), forgotten.Ref)
		testenv.Check(t, err)
		equal(t, w.sh("cat ~/memory"), "kept")
	})
}

func TestSavedHomeIsGuardedAndPruned(t *testing.T) {
	each(t, "modal", func(t *testing.T, w *world) {
		w.sh("echo edit >>README.md")
		if stopped := w.stop(false); stopped.State != model.Terminated {
			t.Fatal(stopped.State)
		}
		w.answer = approval.Deny
		_, err := w.engine().ResetAgentHome(t.Context(), "pi")
		denied(t, err)

		w.answer = approval.Once
		w.setup("config.yaml", "manual-prune-age: 0s\n")
		prune := func() int {
			pruned, err := w.engine().PruneAgentHomes(t.Context())
			testenv.Check(t, err)
			return len(pruned)
		}
		kept := prune()
		testenv.Check(t, os.RemoveAll(w.Dir))
		if w.Dir = w.Home; kept != 0 || prune() != 1 || prune() != 0 {
			t.Fatal("only the home of a project that is gone is pruned")
		}
		equal(t, w.homes(), "removed 1")
		if w.discard = true; prune() != 1 || w.homes() != "" {
			t.Fatal("its changes were not discarded")
		}
	})
}

func TestCostIsCountedAndLimited(t *testing.T) {
	each(t, "local e2b", func(t *testing.T, w *world) {
		w.agent = "claude-code"
		w.Configure(`{"settings":{"maxSessionCostUsd":1}}`)
		w.setup("claude/settings.json", `{"statusLine":{"type":"command","command":"echo mine"}}`)
		const meter = ` | node ~/.sandbar/agent/kit/claude.mjs `
		status := func(session, usd string) string {
			return `echo '{"session_id":"` + session + `","cost":{"total_cost_usd":` + usd + `}}'` + meter + "status\n"
		}
		const check = "echo {}" + meter + "check"
		spend := func() string { return w.row().Note.Agent.Spend() }
		equal(t, w.sh(status("a", "0")+check), "mine")
		equal(t, spend(), "unknown of $1.00")
		// A repeat adds nothing, and a total that starts again adds all of itself.
		w.sh(status("a", "0.5") + status("a", "0.5") + status("a", "0.25"))
		equal(t, spend(), "$0.75 of $1.00")
		holds(t, w.sh(status("b", "0.25")+check), `"continue":false`, "$1.00 of $1.00")
		holds(t, w.told(), "limit reached")

		_, err := w.engine().SetAgentLimit(t.Context(), w.row().Ref, 2, false)
		testenv.Check(t, err)
		equal(t, w.sh(check), "")
		_, err = w.engine().SetAgentLimit(t.Context(), w.row().Ref, 0.5, true)
		testenv.Check(t, err)
		equal(t, w.sh(status("b", "0.35")+check), "mine")
		equal(t, spend(), "$0.10 of $0.50")
	})
}
