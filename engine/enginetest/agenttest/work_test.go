package agenttest_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/model"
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
		must(t, err)
		if len(found.Swept(true, true)) > 0 {
			t.Fatal("a bulk clean-up would take it")
		}
		denied(t, w.engine().ClearLeftovers(t.Context(), found.Items, nil)[0].Err)

		w.answer = approval.Once
		equal(t, w.pull(ref), "README.md new.txt")
		equal(t, w.sh(`cat main.go; git status --short; git rev-list --count HEAD
			git checkout -qb idea; echo idea >idea.txt; git add .; git -c user.name=a -c user.email=a@b commit -qm idea; git checkout -q main`), "package shop\n1")
		w.answer = approval.Deny
		_, err = w.engine().Destroy(t.Context(), ref)
		denied(t, err)
		holds(t, w.questions(approval.Discard), "idea")

		w.sh("git branch -qD idea")
		_, err = w.engine().ResetAgentHome(t.Context(), "pi")
		must(t, err)
		if homes, _ := w.Open().AgentHomes(); len(homes) > 0 {
			t.Fatal(homes)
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
	})
}

func TestChangesOutlastARemoteSandbox(t *testing.T) {
	each(t, "e2b", func(t *testing.T, w *world) {
		w.sh("echo edit >>README.md; rm main.go; ln -s README.md link; printf '#!/bin/sh' >run; chmod +x run")
		ref := w.row().Ref
		// The sandbox ends as if its provider had deleted it: the record still says running.
		record := filepath.Join(w.Open().Paths().Records, records.Name(ref)+".json")
		running, err := os.ReadFile(record)
		must(t, err)
		staged := filepath.Join(w.Open().Paths().SandboxState(ref), "staged")
		must(t, os.Rename(staged, staged+".kept"))
		_, err = w.engine().Destroy(t.Context(), ref)
		must(t, errors.Join(err, os.Rename(staged+".kept", staged), os.WriteFile(record, running, 0o600)))

		// Clearing away the stale record asks nothing, and so loses nothing.
		w.answer = approval.Deny
		_, err = w.engine().Destroy(t.Context(), ref)
		must(t, err)
		w.answer = approval.Once
		w.sh("true")
		holds(t, w.told(), "`sandbar pull "+ref.ID+"` brings them home")
		diff, err := w.engine().Diff(t.Context(), ref, "README.md")
		must(t, err)
		holds(t, diff, "+edit")
		equal(t, w.pull(ref), "README.md link main.go run")
		equal(t, w.read("link")+w.read("main.go"), "shop\nedit\n")
		equal(t, w.pull(ref), "")
	})
}

func TestWorkAndLoginAreBackAfterADeadline(t *testing.T) {
	each(t, "e2b modal", func(t *testing.T, w *world) {
		w.agent = "opencode"
		w.home(auth, "login\n")
		w.sh("echo edit >>README.md")
		row, eng := w.row(), w.engine()
		// A buffer as long as the lifetime spares the wait.
		_, err := records.Document[model.Note](filepath.Join(eng.Paths().SandboxState(row.Ref), "note.json")).Update(func(note *model.Note) error {
			note.Settings.FinalSnapshotBufferMs = time.Until(row.Deadline()).Milliseconds()
			return nil
		})
		must(t, err)
		stop := eng.KeepDeadlines(0)
		eventually(t, "the sandbox is retired", func() bool {
			latest, _ := eng.Row(row.Ref)
			return latest.State == model.Paused || latest.State == model.Terminated
		})
		stop()
		equal(t, w.sh("cat README.md ~/"+auth), "shop\nedit\nlogin")
		equal(t, w.pull(w.row().Ref), "README.md")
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
			must(t, err)
			return len(pruned)
		}
		kept := prune()
		must(t, os.RemoveAll(w.Dir))
		if w.Dir = w.Home; kept != 0 || prune() != 1 || prune() != 0 {
			t.Fatal("only the home of a project that is gone is pruned")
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
		must(t, err)
		equal(t, w.sh(check), "")
		_, err = w.engine().SetAgentLimit(t.Context(), w.row().Ref, 0.5, true)
		must(t, err)
		equal(t, w.sh(status("b", "0.35")+check), "mine")
		equal(t, spend(), "$0.10 of $0.50")
	})
}
