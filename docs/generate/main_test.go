package main

import (
	"os"
	"path/filepath"
	"testing"
)

// root is the repository's, as seen from this package's folder.
const root = "../.."

func TestTheCommandsPageIsUpToDate(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(root, commandsPage))
	if err != nil {
		t.Fatal(err)
	}
	if withReference(string(page)) != string(page) {
		t.Errorf("%s differs from the program's help: run `go run ./docs/generate`", commandsPage)
	}
}
