package records

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/model/testenv"
)

func TestOnlyOurOwnDeadHoldersLoseAFreshLock(t *testing.T) {
	// Closing the file is all that the kernel does for a holder that is killed.
	died := func(record string) *recordLock {
		lock := testenv.Must(lockRecord(record))
		testenv.Must(0, lock.file.Close())
		return lock
	}
	for name, test := range map[string]struct {
		leave  func(record string)
		broken bool
	}{
		"ours, dead": {func(record string) { died(record) }, true},
		"ours, alive": {func(record string) {
			t.Cleanup(testenv.Must(lockRecord(record)).release)
		}, false},
		"ours, under another kernel": {func(record string) {
			mark := died(record).mark
			testenv.Must(0, os.Rename(mark, strings.TrimSuffix(mark, markSuffix())+".000000000000.tmp"))
		}, false},
		"Gitterm's, with a pid that is not in use here": {func(record string) {
			testenv.Must(0, os.WriteFile(record+".lock", []byte("99999999"), 0o600))
		}, false},
		"Gitterm's, linked by a backup and beside an old mark": {func(record string) {
			testenv.Must(0, os.Remove(died(record).path))
			testenv.Must(0, os.WriteFile(record+".lock", []byte("1"), 0o600))
			testenv.Must(0, os.Link(record+".lock", record+".backup"))
		}, false},
	} {
		dir := t.TempDir()
		record := filepath.Join(dir, "a.json")
		test.leave(record)
		if broken := breakAbandoned(record + ".lock"); broken != test.broken {
			t.Errorf("%s: broken is %t", name, broken)
		}
		if left := testenv.Must(os.ReadDir(dir)); (len(left) == 0) != test.broken {
			t.Errorf("%s: left %v", name, left)
		}
	}
}

func TestAHolderWhoseLockWasBrokenWritesNothing(t *testing.T) {
	store := sampleStore(t)
	lock := store.path(shopTests) + ".lock"
	_, err := store.Update(shopTests, func(record *model.Sandbox) error {
		record.Name = "late"
		testenv.Must(0, os.Remove(lock))
		return os.WriteFile(lock, []byte("1"), 0o600)
	})
	if err == nil || testenv.Must(store.Load(shopTests)).Name == "late" || string(testenv.Must(os.ReadFile(lock))) != "1" {
		t.Errorf("the update overrode the new holder: %v", err)
	}
}

func TestARecordNeverGrowsUnreadable(t *testing.T) {
	store := sampleStore(t)
	_, err := store.Update(shopTests, func(record *model.Sandbox) error {
		record.Purpose = strings.Repeat("x", MaxRecordBytes)
		return nil
	})
	if _, loadErr := store.Load(shopTests); err == nil || !strings.Contains(err.Error(), "64 MiB") || loadErr != nil {
		t.Errorf("the update gave %v, and the next read %v", err, loadErr)
	}
}

func TestOnlyOldTemporariesArePruned(t *testing.T) {
	store := NewStore(t.TempDir())
	for name, age := range map[string]time.Duration{"a.json": 2 * time.Hour, "a.json.1.old.tmp": 2 * time.Hour, "a.json.1.new.tmp": 0} {
		path := filepath.Join(store.dir, name)
		testenv.Must(0, os.WriteFile(path, nil, 0o600))
		testenv.Must(0, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	}
	testenv.Must(0, store.PruneTemporaries(time.Hour))
	if left := testenv.Must(os.ReadDir(store.dir)); len(left) != 2 || left[1].Name() != "a.json.1.new.tmp" {
		t.Errorf("left %v", left)
	}
}
