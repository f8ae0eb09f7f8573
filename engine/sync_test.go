package engine_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/records"
)

// syncWorld is a sandbox whose approvals are kept, and denied for one action.
type syncWorld struct {
	*enginetest.World
	t      *testing.T
	eng    *engine.Engine
	ref    model.Ref
	asked  []approval.Request
	denied approval.Action
}

func newSyncWorld(t *testing.T, world *enginetest.World, files ...string) *syncWorld {
	eng, row := world.Create()
	w := &syncWorld{World: world, t: t, ref: row.Ref}
	caller := world.Caller()
	caller.Ask = func(_ context.Context, request approval.Request) (approval.Decision, error) {
		if w.asked = append(w.asked, request); request.Action == w.denied {
			return approval.Deny, nil
		}
		return approval.Once, nil
	}
	w.eng = eng.As(caller)
	for _, name := range files {
		w.WriteFile(name, "1\n")
	}
	return w
}

func localSyncWorld(t *testing.T, files ...string) *syncWorld {
	t.Parallel()
	return newSyncWorld(t, enginetest.New(t), files...)
}

func (w *syncWorld) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *syncWorld) fails(err error, want string) {
	w.t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		w.t.Fatalf("got %v, want an error with %q", err, want)
	}
}

func (w *syncWorld) equal(what string, got, want any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *syncWorld) sync() engine.SyncResult {
	w.t.Helper()
	result, err := w.eng.Sync(w.t.Context(), w.ref, engine.SyncOptions{})
	w.check(err)
	return result
}

func (w *syncWorld) sh(command string) string {
	w.t.Helper()
	var output strings.Builder
	view, err := w.eng.Exec(w.t.Context(), w.ref, engine.ExecOptions{Command: "set -e; " + command, Output: &output})
	if w.check(err); view.Job.Status != model.JobSucceeded {
		w.t.Fatalf("%s: %s", command, &output)
	}
	return output.String()
}

func (w *syncWorld) read(name string) string {
	data, err := os.ReadFile(filepath.Join(w.Dir, name))
	if errors.Is(err, os.ErrNotExist) {
		return "absent"
	}
	w.check(err)
	return string(data)
}

func TestAnUploadIsApprovedWithItsFilesAndRecordedForGitterm(t *testing.T) {
	enginetest.Each(t, []string{"restricted", "e2b"}, func(t *testing.T, world *enginetest.World) {
		w := newSyncWorld(t, world, "main.go", ".env")
		w.denied = approval.Upload
		_, err := w.eng.Sync(t.Context(), w.ref, engine.SyncOptions{})
		w.equal("denied", errors.Is(err, approval.ErrDenied), true)
		w.equal("the approval", w.asked[0].Lines()[1:], []string{"New: 1", "  main.go", "Left out: 1", "  .env (secret-like file name)"})
		w.equal("the project", w.sh("ls -A"), "")

		w.denied, w.asked = "", nil
		result := w.sync()
		w.equal("the project", w.sh("ls -A"), "main.go\n")
		row, err := w.eng.Row(w.ref)
		w.check(err)
		manifest, err := records.NewStore(w.eng.Paths().Records).LoadManifest(row.Snapshot.ID, row.Snapshot.Root)
		w.check(err)
		w.equal("the manifest", manifest.Files, result.Manifest.Files)

		// With no cache, the manifest still says what the sandbox has.
		w.check(os.RemoveAll(w.eng.Paths().Cache))
		w.equal("changes", len(w.sync().Changes), 0)
		w.equal("approvals", len(w.asked), 1)
		w.WriteFile("main.go", "2\n")
		next, err := w.eng.PlanSync(t.Context(), w.ref)
		w.equal("unsynced", []any{len(next.Changes), err}, []any{1, nil})
	})
}

func TestSyncAsksBeforeRemovingMostFilesOrUndoingGuardedChanges(t *testing.T) {
	w := localSyncWorld(t, "keep")
	for i := range 30 {
		w.WriteFile(fmt.Sprint("src/", i), "")
	}
	w.sync()
	w.check(os.RemoveAll(filepath.Join(w.Dir, "src")))
	w.denied = approval.MassRemoval
	_, err := w.eng.Sync(t.Context(), w.ref, engine.SyncOptions{})
	w.fails(err, "Remove 30 of the 31 files")

	w.denied = approval.Discard
	w.equal("files", w.sh("echo theirs >keep; ls src | wc -l"), "30\n")
	_, err = records.Document[model.Note](filepath.Join(w.eng.Paths().SandboxState(w.ref), "note.json")).Update(func(note *model.Note) error {
		note.Origin = model.FromAgent
		return nil
	})
	w.check(err)
	_, err = w.eng.Sync(t.Context(), w.ref, engine.SyncOptions{})
	w.fails(err, "Undo 1 change")
	w.equal("the sandbox's change", w.sh("cat keep"), "theirs\n")
}

func TestWatchSendsEachSaveAndOneSyncForABranchSwitch(t *testing.T) {
	w := localSyncWorld(t, "a")
	w.Git("add", "-A")
	w.Git("commit", "-qm", "one")
	w.Git("checkout", "-qb", "many")
	for i := range 200 {
		w.WriteFile(fmt.Sprintf("d%d/f%d", i%20, i), "")
	}
	w.Git("add", "-A")
	w.Git("commit", "-qm", "many")
	w.Git("checkout", "-q", "main")

	synced, ended := make(chan string, 100), make(chan error, 1)
	go func() {
		ended <- w.eng.WatchSync(t.Context(), w.ref, engine.WatchOptions{Synced: func(result engine.SyncResult, err error) {
			synced <- fmt.Sprint(result.Summary(), " ", err)
		}})
	}()
	next := func(want string) {
		t.Helper()
		select {
		case got := <-synced:
			if !strings.Contains(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		case err := <-ended:
			t.Fatalf("the watch ended: %v", err)
		case <-time.After(time.Minute):
			t.Fatalf("no sync of %q", want)
		}
	}
	save := func(name, content string) {
		w.WriteFile("../saving", content)
		w.check(os.Rename(filepath.Join(w.Dir, "../saving"), filepath.Join(w.Dir, name)))
	}
	next("1 file (2 B) <nil>")
	w.Git("checkout", "-q", "many")
	next("200 files (0 B) <nil>")
	save(".env", "TOKEN=1")
	w.Git("commit", "-q", "--allow-empty", "-m", "churn")
	save("d1/new", "123")
	next("1 file (3 B), 1 left out <nil>")

	w.check(os.Symlink("a", filepath.Join(w.Dir, ".gitignore")))
	next("the ignore rules cannot be read")
	save(".gitignore", "#")
	next("1 file (1 B), 1 left out <nil>")

	_, err := w.eng.Destroy(t.Context(), w.ref)
	w.check(err)
	save("a", "2")
	w.equal("gone", errors.Is(<-ended, engine.ErrGone), true)
}
