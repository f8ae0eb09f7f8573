// Package localtest gives tests real local sandboxes, and a provider that offers
// as little as the most limited vendor.
package localtest

import (
	"context"
	"encoding/json/v2"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"sandbar/providers/local"
)

// New returns a provider whose sandboxes have no outbound network, and are
// destroyed when the test ends.
func New(t testing.TB) *local.Provider {
	t.Helper()
	dir := t.TempDir()
	t.Cleanup(func() { DestroyAll(dir) })
	return local.New(local.Options{Dir: dir, Account: "local", Network: local.NetworkNone})
}

// DestroyAll destroys the local sandboxes of every account anywhere below a folder.
func DestroyAll(stateDir string) {
	_ = filepath.WalkDir(stateDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || filepath.Base(filepath.Dir(path)) != "sandboxes" {
			return nil
		}
		var owner struct {
			Account string `json:"account"`
		}
		if data, err := os.ReadFile(filepath.Join(path, "sandbox.json")); err == nil && json.Unmarshal(data, &owner) == nil {
			provider := local.New(local.Options{Dir: filepath.Dir(filepath.Dir(path)), Account: owner.Account})
			_ = provider.Destroy(context.Background(), entry.Name())
		}
		return fs.SkipDir
	})
}
