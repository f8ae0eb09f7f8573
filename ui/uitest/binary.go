// Package uitest builds the real program for tests that use it as a person would.
package uitest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var folder string

var build = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(folder, "sandbar")
	cmd := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "sandbar")
	// As in a release, even when the tests need cgo for the race detector.
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build sandbar: %w\n%s", err, output)
	}
	return binary, nil
})

// Main is the TestMain of a package that calls Binary.
func Main(m *testing.M) {
	var err error
	if folder, err = os.MkdirTemp("", "sandbar-build"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(folder)
	m.Run()
}

// Binary returns the path of the program, which is built on first use.
func Binary(t testing.TB) string {
	t.Helper()
	if folder == "" {
		t.Fatal("the package's TestMain must call uitest.Main")
	}
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}
