package receive

import (
	"os"
	"path/filepath"
	"testing"

	"sandbar/model"
)

func TestPutRemovesWhatAKilledWriterLeft(t *testing.T) {
	dir, from := t.TempDir(), filepath.Join(t.TempDir(), "new")
	for _, path := range []string{from, filepath.Join(dir, model.IncomingName)} {
		if err := os.WriteFile(path, []byte(path), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	checkout, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer checkout.Close()
	err = checkout.Put("a", model.Version{}, Content{Kind: model.RegularFile, SHA256: model.HashText(from), From: from})
	written, _ := os.ReadFile(filepath.Join(dir, "a"))
	if entries, _ := os.ReadDir(dir); err != nil || len(entries) != 1 || string(written) != from {
		t.Errorf("the folder holds %v, and the file %q: %v", entries, written, err)
	}
}
