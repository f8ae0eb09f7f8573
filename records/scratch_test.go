package records

import (
	"os"
	"path/filepath"
	"testing"

	"sandbar/model/testenv"
)

func TestScratchSweepsOnlyWhatNobodyUses(t *testing.T) {
	parent := t.TempDir()
	testenv.Must(0, os.MkdirAll(filepath.Join(parent, "killed", "part"), 0o700))
	for want := 1; want <= 2; want++ {
		_, remove, err := Scratch(parent)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(remove)
		if entries := testenv.Must(os.ReadDir(parent)); len(entries) != want {
			t.Errorf("%v are there, want %d", entries, want)
		}
	}
}
