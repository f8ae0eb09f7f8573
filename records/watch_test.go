package records

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"go.uber.org/goleak"

	"sandbar/model"
	"sandbar/model/testenv"
)

func TestWatchFollowsTheFolderThroughEverything(t *testing.T) {
	defer goleak.VerifyNone(t)
	state := filepath.Join(t.TempDir(), "state")
	store := NewStore(filepath.Join(state, "gitterm", "sandboxes"))
	ctx, cancel := context.WithCancel(t.Context())
	changes := store.Watch(ctx)

	// see writes a record, and re-reads only when signalled.
	see := func(name string) {
		t.Helper()
		testenv.Must(store.Upsert(model.Sandbox{Ref: shopTests}, func(record *model.Sandbox) error {
			record.Name = name
			return nil
		}))
		for deadline := time.After(20 * time.Second); ; {
			select {
			case <-changes:
				if all := testenv.Must(store.All()).Records; len(all) == 1 && all[0].Name == name {
					return
				}
			case <-deadline:
				t.Fatalf("no signal after %s", name)
			}
		}
	}
	<-changes
	see("the folder was made")
	see("a rename into place")
	for range 5 {
		testenv.Must(0, os.RemoveAll(state))
		see("the folder was remade")
		see("a change in the new folder")
	}

	// Far more events than the kernel queues, with nobody reading signals.
	noise := filepath.Join(store.dir, "noise")
	testenv.Must(0, os.WriteFile(noise+"0", nil, 0o600))
	for i := range 20000 {
		testenv.Must(0, os.Rename(noise+strconv.Itoa(i), noise+strconv.Itoa(i+1)))
	}
	see("a flood of events")

	cancel()
	for open := true; open; {
		_, open = <-changes
	}
}
