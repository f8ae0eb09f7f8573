package engine_test

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/providers/emulate"
	"sandbar/records"
)

// nearDeadline makes a sandbox with work and a credential in it, whose final snapshot is due.
func nearDeadline(t *testing.T, w *enginetest.World) workbench {
	t.Helper()
	w.Configure(`{"settings":{"finalSnapshotBufferMs":300000}}`)
	w.WriteFile("app.txt", "mine\n")
	b := newWorkbench(t, w)
	if _, err := b.eng.Sync(t.Context(), b.ref, engine.SyncOptions{}); err != nil {
		t.Fatal(err)
	}
	b.exec(`echo theirs >app.txt; echo token >~/.netrc`)
	// A buffer as long as the lifetime spares the wait.
	_, err := records.Document[model.Note](filepath.Join(b.eng.Paths().SandboxState(b.ref), "note.json")).Update(func(note *model.Note) error {
		note.Settings.FinalSnapshotBufferMs = time.Until(b.row().Deadline()).Milliseconds()
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func (b workbench) row() model.Row {
	row, _ := b.eng.Row(b.ref)
	return row
}

// keepUntilSettled has three processes keep the deadlines.
func (b workbench) keepUntilSettled() {
	b.t.Helper()
	for range 3 {
		defer b.Open().KeepDeadlines(0)()
	}
	awaitTrue(b.t, "the final snapshot is settled", func() bool { return !b.row().AwaitsFinalSnapshot(time.Now()) })
}

func answering(w *enginetest.World, decision approval.Decision, asked *int) *engine.Engine {
	caller := w.Caller()
	caller.Ask = func(_ context.Context, request approval.Request) (approval.Decision, error) {
		if request.Action != approval.Restore {
			return approval.Once, nil
		}
		if *asked++; decision == "" {
			return approval.Deny, approval.Unanswered(request, "")
		}
		return decision, nil
	}
	return w.Open().As(caller)
}

func TestFinalSnapshotPreservesAndRestores(t *testing.T) {
	t.Parallel()
	byPausing := []string{"e2b", "exedev", "opencomputer"}
	vendors := slices.DeleteFunc(enginetest.Vendors(), func(name string) bool { return name == "railway" })
	check := func(t *testing.T, w *enginetest.World) {
		b := nearDeadline(t, w)
		b.start("while :; do date >>busy.txt; sleep 0.2; done")
		b.keepUntilSettled()
		if noticed(w, "is being stopped and preserved") != 1 || noticed(w, "not preserved") > 0 {
			t.Fatalf("notices: %q", w.Notices())
		}
		leftovers, err := b.eng.Leftovers(t.Context())
		paused := slices.Contains(byPausing, b.ref.Provider)
		if err != nil || len(leftovers.Items) != 1 || leftovers.Items[0].IsSnapshot == paused || len(leftovers.Swept(true, true)) > 0 {
			t.Fatalf("leftovers: %+v, %v", leftovers.Items, err)
		}

		asked := 0
		b.eng = answering(w, approval.Once, &asked)
		row, err := b.eng.Create(t.Context(), engine.CreateOptions{})
		if err != nil || asked != 1 || (row.Ref == b.ref) != paused || row.FinalSnapshotDue(time.Now().Add(time.Minute)) {
			t.Fatalf("asked %d times, and got %+v, %v", asked, row, err)
		}
		b.ref = row.Ref
		if got := b.exec("cat app.txt ~/.netrc; zcat /dev/shm/sandbar-credentials").Log.Text; !strings.HasPrefix(got, "theirs\n") || strings.Contains(got, "token") != paused {
			t.Errorf("the restored sandbox holds %q", got)
		}
		if incoming, err := b.eng.Incoming(t.Context(), b.ref, "app.txt"); err != nil || len(incoming) != 1 {
			t.Errorf("to pull: %+v, %v", incoming, err)
		}
	}
	enginetest.Each(t, append(vendors, "local", "docker"), check)
}

func TestRestoreIsNeverSilent(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t)
	b := nearDeadline(t, w)
	b.keepUntilSettled()
	if _, err := b.eng.Exec(t.Context(), b.ref, commandOf("true")); !errors.Is(err, engine.ErrGone) || !strings.Contains(err.Error(), "offers to restore") {
		t.Errorf("a job in the retired sandbox: %v", err)
	}
	asked := 0
	for i, decision := range []approval.Decision{"", approval.Deny, approval.Once} {
		row, err := answering(w, decision, &asked).Create(t.Context(), engine.CreateOptions{})
		if err != nil || row.Note.StartedFrom != "" || asked != min(i+1, 2) {
			t.Fatalf("answering %q: asked %d times, started from %q, %v", decision, asked, row.Note.StartedFrom, err)
		}
	}
	kept, _ := b.eng.AllSnapshots()
	if len(kept) != 1 || noticed(w, "sandbar create --snapshot "+kept[0].SnapshotID) != 1 {
		t.Fatalf("kept %v, notices %q", kept, w.Notices())
	}
	row, err := b.eng.Create(t.Context(), engine.CreateOptions{Snapshot: kept[0].SnapshotID, Lifetime: 5*time.Minute + time.Second})
	if err != nil {
		t.Fatal(err)
	}
	b.ref = row.Ref
	b.keepUntilSettled()
	later, _ := b.eng.AllSnapshots()
	if len(later) != 1 || later[0].SandboxID != row.ID {
		t.Fatalf("the restored sandbox's own snapshot should supersede the first: %+v", later)
	}
	if cleared := b.eng.ClearLeftovers(t.Context(), []model.Leftover{later[0].Leftover()}, nil); cleared[0].Err != nil {
		t.Error(cleared[0].Err)
	}
	if left, _ := b.eng.AllSnapshots(); len(left) > 0 {
		t.Errorf("still kept: %v", left)
	}
}

func savesSnapshot(r *http.Request) bool {
	return r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/snapshot")
}

func TestFailedFinalSnapshotLeavesTheSandbox(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t)
	w.Use("daytona")
	b := nearDeadline(t, w)
	mend := w.Emulator.Inject(savesSnapshot, emulate.Always, emulate.Status(http.StatusBadRequest))
	b.keepUntilSettled()
	if row := b.row(); noticed(w, "was not preserved") != 1 || !strings.Contains(row.Activity(), "final snapshot failed") {
		t.Fatalf("%q, notices %q", row.Activity(), w.Notices())
	}
	if got := b.exec("cat app.txt ~/.netrc").Log.Text; got != "theirs\ntoken\n" {
		t.Errorf("the sandbox holds %q", got)
	}
	mend()
	if row, err := b.eng.Extend(t.Context(), b.ref, 10*time.Minute); err != nil || !row.AwaitsFinalSnapshot(time.Now()) || row.FinalSnapshotDue(time.Now()) {
		t.Errorf("after an extension: %+v, %v", row.Note, err)
	}
}

func TestFinalSnapshotHoldsWorkAndYieldsToAnExtension(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t)
	w.Use("daytona")
	b := nearDeadline(t, w)
	w.Emulator.Inject(savesSnapshot, 1, func(rw http.ResponseWriter, r *http.Request, vendor http.Handler) {
		if _, err := b.eng.Exec(t.Context(), b.ref, commandOf("true")); !errors.Is(err, engine.ErrRetiring) {
			t.Errorf("a job during the snapshot: %v", err)
		}
		if _, err := b.eng.Extend(t.Context(), b.ref, 10*time.Minute); err != nil {
			t.Error(err)
		}
		vendor.ServeHTTP(rw, r)
	})
	stop := w.Open().KeepDeadlines(0)
	awaitTrue(t, "the extension is seen", func() bool { return noticed(w, "meanwhile, and stays") > 0 })
	stop()
	if got := b.exec("cat ~/.netrc").Log.Text; got != "token\n" {
		t.Errorf("the sandbox holds %q", got)
	}
}

func TestFinalSnapshotIsTakenOverFromADeadProcess(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t)
	b := nearDeadline(t, w)
	// The other process has hidden the credentials, and holds the lock until it dies.
	b.exec(`tar -czPf /dev/shm/sandbar-credentials --remove-files ~/.netrc`)
	die, err := records.TryLock(filepath.Join(b.eng.Paths().SandboxState(b.ref), "final.lock"))
	if err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(200*time.Millisecond, die)
	b.keepUntilSettled()
	if kept, _ := b.eng.AllSnapshots(); len(kept) != 1 || b.row().State != model.Terminated {
		t.Errorf("kept %v, notices %q", kept, w.Notices())
	}
}

func TestWhichSandboxesGetAFinalSnapshot(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t)
	short := engine.CreateOptions{Lifetime: 4 * time.Minute}
	for origin, want := range map[model.Origin]time.Duration{model.FromCreate: 0, model.FromAgent: 2 * time.Minute} {
		if row, err := w.Open().As(engine.Caller{Origin: origin}).Create(t.Context(), short); err != nil || row.FinalBuffer() != want {
			t.Errorf("from %s: a buffer of %s, %v", origin, row.FinalBuffer(), err)
		}
	}
	w.Configure(`{"settings":{"finalSnapshotBufferMs":300000}}`)
	if _, err := w.Open().Create(t.Context(), short); err == nil || !strings.Contains(err.Error(), "finalSnapshotBufferMs") {
		t.Errorf("with a lifetime under the buffer: %v", err)
	}
}
