package engine_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/engine/enginetest"
	"sandbar/model"
)

// snapshotWorld is a project with a lockfile, and with snapshots on.
type snapshotWorld struct {
	*enginetest.World
	t *testing.T
}

func withSnapshots(t *testing.T, w *enginetest.World) snapshotWorld {
	w.Configure(`{"snapshots":true,"limits":{"maxSandboxes":9}}`)
	w.WriteFile("go.sum", "one")
	w.WriteFile("main.go", "package main")
	w.Git("add", ".")
	w.Git("commit", "-qm", "start")
	return snapshotWorld{w, t}
}

func (w snapshotWorld) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w snapshotWorld) refused(err error, want string) {
	w.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		w.t.Fatalf("got %v, want an error with %q", err, want)
	}
}

// synced returns a new sandbox that has had its first sync and its setup.
func (w snapshotWorld) synced() (*engine.Engine, model.Row, engine.SyncResult) {
	w.t.Helper()
	eng, row := w.Create()
	result, err := eng.Sync(w.t.Context(), row.Ref, engine.SyncOptions{})
	w.check(err)
	w.check(eng.EnsureSetup(w.t.Context(), row.Ref, nil))
	return eng, row, result
}

func (w snapshotWorld) sh(row model.Row, command string, secrets ...string) string {
	w.t.Helper()
	var out bytes.Buffer
	_, err := w.Open().Exec(w.t.Context(), row.Ref, engine.ExecOptions{Command: command, SecretEnv: secrets, Output: &out})
	w.check(err)
	return out.String()
}

func (w snapshotWorld) save(row model.Row, options engine.SnapshotOptions) engine.SavedSnapshot {
	w.t.Helper()
	saved, err := w.Open().SaveSnapshot(w.t.Context(), row.Ref, options)
	w.check(err)
	return saved
}

func (w snapshotWorld) standings() (standings []string) {
	w.t.Helper()
	found, err := w.Open().Snapshots(w.t.Context())
	w.check(err)
	for _, offer := range found.Offered {
		standings = append(standings, offer.Record.Label+": "+offer.Standing())
	}
	return standings
}

func (w snapshotWorld) offers(want ...string) {
	w.t.Helper()
	if got := w.standings(); !slices.Equal(got, want) {
		w.t.Fatalf("offered %q, want %q", got, want)
	}
}

func TestSandboxFromASnapshotIsSentOnlyTheDifference(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, []string{"local", "e2b"}, func(t *testing.T, world *enginetest.World) {
		w := withSnapshots(t, world)
		w.WriteFile("old.go", "package old")
		_, first, _ := w.synced()
		w.sh(first, "echo built >output")
		saved := w.save(first, engine.SnapshotOptions{Label: "deps"})

		w.WriteFile("main.go", "package changed")
		w.check(os.Remove(filepath.Join(w.Dir, "old.go")))
		_, second, result := w.synced()
		if files, _ := result.Sends(); files != 1 || len(result.SetAside) > 0 || second.Note.StartedFrom != saved.Record.SnapshotID {
			t.Errorf("started from %q, sent %d files and set aside %q", second.Note.StartedFrom, files, result.SetAside)
		}
		if got := w.sh(second, "ls; cat output main.go"); got != "go.sum\nmain.go\noutput\nbuilt\npackage changed" {
			t.Errorf("the sandbox holds %q", got)
		}
	})
}

func TestSnapshotsAreChosenReplacedAndDeleted(t *testing.T) {
	t.Parallel()
	w := withSnapshots(t, enginetest.New(t))
	eng, row, _ := w.synced()
	w.save(row, engine.SnapshotOptions{Label: "old"})
	general := w.save(row, engine.SnapshotOptions{Label: "general", AnyProject: true})
	w.offers("general: any project", "old: default, up to date")

	// The sandbox has not seen this edit, so what is saved from it is out of date at once.
	w.WriteFile("go.sum", "two")
	_, err := eng.SaveSnapshot(t.Context(), row.Ref, engine.SnapshotOptions{Label: "new", Replace: "absent"})
	w.refused(err, "no such setup snapshot")
	saved := w.save(row, engine.SnapshotOptions{Label: "new", Replace: "old"})
	w.offers("new: default, out of date: go.sum", "general: any project")

	for asked, want := range map[string]string{"": saved.Record.SnapshotID, "general": general.Record.SnapshotID, model.NoSnapshot: ""} {
		made, err := eng.Create(t.Context(), engine.CreateOptions{Snapshot: asked})
		if err != nil || made.Note.StartedFrom != want {
			t.Errorf("asking for %q started from %q, %v", asked, made.Note.StartedFrom, err)
		}
	}
	if notices := strings.Join(w.Notices(), "\n"); !strings.Contains(notices, "out of date (go.sum changed)") {
		t.Errorf("notices: %s", notices)
	}

	found, err := eng.Leftovers(t.Context())
	w.check(err)
	if slices.ContainsFunc(found.Swept(true, true), func(item model.Leftover) bool { return item.IsSnapshot }) {
		t.Error("a bulk clean-up takes snapshots")
	}
	for _, outcome := range eng.ClearLeftovers(t.Context(), slices.DeleteFunc(found.Items, func(item model.Leftover) bool { return !item.IsSnapshot }), nil) {
		w.check(outcome.Err)
	}
	w.offers()
	if archives, _ := filepath.Glob(filepath.Join(eng.Paths().State, "local", "snapshots", "*")); len(archives) > 0 {
		t.Errorf("still stored: %q", archives)
	}
}

func TestWorktreesShareSnapshotsAndOtherProjectsDoNot(t *testing.T) {
	t.Parallel()
	w := withSnapshots(t, enginetest.New(t))
	main, worktree := w.Dir, w.Dir+"-feature"
	w.Git("worktree", "add", "-q", worktree)
	w.Dir = worktree
	_, row, _ := w.synced()
	w.save(row, engine.SnapshotOptions{Label: "deps"})
	w.Dir = main
	w.offers("deps: default, up to date")
	w.Git("worktree", "remove", worktree)
	w.offers("deps: default, up to date")

	w.Dir = t.TempDir()
	w.Git("init", "-q")
	w.offers()
	_, err := w.Open().Create(t.Context(), engine.CreateOptions{Snapshot: "deps"})
	w.refused(err, "no such setup snapshot")
	_, err = w.Open().SaveSnapshot(t.Context(), row.Ref, engine.SnapshotOptions{Label: "borrowed"})
	w.refused(err, "belongs to")
}

func TestSnapshotKeepsNoSecret(t *testing.T) {
	t.Parallel()
	const token = "tok-5f1c9a7e3b2d4c68"
	w := withSnapshots(t, enginetest.New(t))
	w.Setenv("NPM_TOKEN", token)
	eng, row, _ := w.synced()
	options := engine.SnapshotOptions{Label: "deps"}

	job, err := eng.StartJob(t.Context(), row.Ref, engine.JobOptions{Command: "sleep 600", SecretEnv: []string{"NPM_TOKEN"}})
	w.check(err)
	_, err = eng.SaveSnapshot(t.Context(), row.Ref, options)
	w.refused(err, "is running with secrets")
	_, err = eng.CancelJob(t.Context(), row.Ref, job.ID)
	w.check(err)

	w.sh(row, `echo "_authToken=$NPM_TOKEN" | tee ~/.npmrc`, "NPM_TOKEN")
	_, err = eng.SaveSnapshot(t.Context(), row.Ref, options)
	w.refused(err, "is in /home/user/.npmrc;")
	w.offers()

	w.sh(row, "rm ~/.npmrc")
	archive, err := os.ReadFile(filepath.Join(eng.Paths().State, "local", "snapshots", w.save(row, options).Record.SnapshotID+".tar"))
	if err != nil || bytes.Contains(archive, []byte(token)) {
		t.Errorf("the archive holds the secret, or cannot be read: %v", err)
	}
}

func TestSnapshotsNeedTheSettingAndAnAgentNeedsApproval(t *testing.T) {
	t.Parallel()
	w := withSnapshots(t, enginetest.New(t))
	eng, row := w.Create()
	options := engine.SnapshotOptions{Label: "deps"}
	saved := w.save(row, options)
	agent := eng.As(engine.Caller{Origin: model.FromMCP})
	_, saving := agent.SaveSnapshot(t.Context(), row.Ref, options)
	_, deleting := agent.DeleteSnapshot(t.Context(), saved.Record.Ref())
	if !errors.Is(saving, approval.ErrNeeded) || !errors.Is(deleting, approval.ErrNeeded) {
		t.Errorf("an agent's save gave %v, and its delete %v", saving, deleting)
	}

	w.Configure(`{"snapshots":false}`)
	w.offers("deps: up to date")
	_, err := eng.SaveSnapshot(t.Context(), row.Ref, options)
	w.refused(err, `set "snapshots": true`)
	if _, plain := w.Create(); plain.Note.StartedFrom != "" {
		t.Error("a snapshot was used although they are off")
	}
	_, err = eng.DeleteSnapshot(t.Context(), saved.Record.Ref())
	w.check(err)
}

func TestBuiltSnapshotSparesTheSetupUntilItIsOutOfDate(t *testing.T) {
	t.Parallel()
	w := withSnapshots(t, enginetest.New(t))
	build := func() (engine.SavedSnapshot, error) {
		return w.Open().BuildSnapshot(t.Context(), engine.BuildOptions{})
	}
	_, err := build()
	w.refused(err, "nothing to build")
	w.Configure(`{"setup":"exit 3"}`)
	_, err = build()
	w.refused(err, "3")

	w.Configure(`{"setup":"cat go.sum >>~/installed"}`)
	_, err = build()
	w.check(err)
	if again, err := build(); err != nil || again.Replaced == nil {
		t.Fatalf("a second build gave %+v, %v", again, err)
	}
	w.offers("setup: default, up to date")
	if listing, _ := w.Open().List(engine.Scope{}); len(listing.Rows) > 0 {
		t.Errorf("builds left %d sandboxes", len(listing.Rows))
	}

	for _, c := range []struct{ lockfile, want string }{{"one", "one"}, {"two", "onetwo"}} {
		w.WriteFile("go.sum", c.lockfile)
		_, row, _ := w.synced()
		if got := w.sh(row, "cat ~/installed"); got != c.want {
			t.Errorf("with the lockfile %q, setup has done %q", c.lockfile, got)
		}
	}
}

func TestBuildStopsAtItsTimeout(t *testing.T) {
	t.Parallel()
	w := withSnapshots(t, enginetest.New(t))
	w.Configure(`{"setup":"sleep 600","settings":{"buildTimeoutSeconds":1}}`)
	eng := w.Open()
	_, err := eng.BuildSnapshot(t.Context(), engine.BuildOptions{})
	w.refused(err, "raise the buildTimeoutSeconds setting")
	w.offers()
	if listing, _ := eng.List(engine.Scope{}); len(listing.Rows) > 0 {
		t.Error("the build's sandbox is still there")
	}
}
