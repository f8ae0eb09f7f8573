package records

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sandbar/model"
)

func (s *Store) manifestDir() string { return filepath.Join(s.dir, "snapshots") }

// manifestName has no root part for manifests of Gitterm's early builds.
func manifestName(id, root string) string {
	name := strings.Map(func(r rune) rune {
		if r == '.' || r == '-' || Sanitize(string(r)) != string(r) {
			return -1
		}
		return r
	}, id)
	if root != "" {
		name += "-" + model.HashText(root)[:16]
	}
	return name + recordSuffix
}

// SaveManifest stores a manifest where Gitterm looks for it.
func (s *Store) SaveManifest(manifest *model.Manifest) error {
	// Every sync writes one, and growing the buffer would cost more than filling it.
	const usualEntry = 192
	data := bytes.NewBuffer(make([]byte, 0, usualEntry*len(manifest.Files)))
	err := json.MarshalWrite(data, manifest, jsontext.AllowInvalidUTF8(true))
	if err == nil {
		err = WriteFile(filepath.Join(s.manifestDir(), manifestName(manifest.ID, manifest.Root)), data.Bytes())
	}
	if err != nil {
		return fmt.Errorf("save the manifest: %w", err)
	}
	return nil
}

// LoadManifest reads the manifest of a snapshot of the checkout at root.
func (s *Store) LoadManifest(id, root string) (*model.Manifest, error) {
	path := filepath.Join(s.manifestDir(), manifestName(id, root))
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the manifest of %s: %w", id, err)
	}
	var manifest model.Manifest
	if err := Decode(data, &manifest); err != nil {
		return nil, &CorruptError{Path: path, Err: err}
	}
	return &manifest, nil
}

// PruneManifests deletes the manifests older than age that none of the records
// refers to, by its last sync or by a job.
func (s *Store) PruneManifests(sandboxes []*model.Sandbox, age time.Duration) error {
	used := map[string]bool{}
	for _, sandbox := range sandboxes {
		if sandbox.Snapshot != nil {
			used[manifestName(sandbox.Snapshot.ID, sandbox.Snapshot.Root)] = true
		}
		for _, job := range sandbox.Jobs {
			used[manifestName(string(job.SnapshotID), string(job.SnapshotRoot))] = true
		}
	}
	entries, err := os.ReadDir(s.manifestDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if used[entry.Name()] || !strings.HasPrefix(entry.Name(), "snap_") {
			continue
		}
		if info, statErr := entry.Info(); statErr == nil && time.Since(info.ModTime()) > age {
			err = errors.Join(err, removeFile(filepath.Join(s.manifestDir(), entry.Name())))
		}
	}
	return err
}
