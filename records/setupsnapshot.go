package records

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandbar/model"
)

const maxSetupSnapshotBytes = 1 << 20

func (s *Store) setupSnapshotDir() string { return filepath.Join(s.dir, "setup-snapshots") }

// SetupSnapshotFile is the file name of a setup snapshot's record.
func SetupSnapshotFile(ref model.Ref) string {
	ref.ID = model.HashText(ref.ID)[:16]
	return Name(ref) + recordSuffix
}

// SaveSetupSnapshot writes a record.
func (s *Store) SaveSetupSnapshot(snapshot model.SetupSnapshot) error {
	data, err := Encode(snapshot)
	if err != nil {
		return err
	}
	return WriteFile(filepath.Join(s.setupSnapshotDir(), SetupSnapshotFile(snapshot.Ref())), data)
}

// RemoveSetupSnapshot deletes a record, if it exists.
func (s *Store) RemoveSetupSnapshot(ref model.Ref) error {
	return removeFile(filepath.Join(s.setupSnapshotDir(), SetupSnapshotFile(ref)))
}

// SetupSnapshots reads the records of every account, newest first. One that
// cannot be read is among the problems, and hides no other.
func (s *Store) SetupSnapshots() (snapshots []model.SetupSnapshot, problems []error) {
	entries, err := os.ReadDir(s.setupSnapshotDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, []error{err}
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), recordSuffix) {
			continue
		}
		path := filepath.Join(s.setupSnapshotDir(), entry.Name())
		if snapshot, err := readSetupSnapshot(path); err == nil {
			snapshots = append(snapshots, snapshot)
		} else if !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, &CorruptError{Path: path, Err: err})
		}
	}
	slices.SortStableFunc(snapshots, func(a, b model.SetupSnapshot) int { return b.CreatedAt.Compare(a.CreatedAt.Time) })
	return snapshots, problems
}

func readSetupSnapshot(path string) (snapshot model.SetupSnapshot, err error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxSetupSnapshotBytes) {
		return snapshot, errors.New("it is too large, or not a file")
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = Decode(data, &snapshot)
	}
	if err == nil && SetupSnapshotFile(snapshot.Ref()) != filepath.Base(path) {
		err = errors.New("it does not describe the snapshot that its name stands for")
	}
	return snapshot, err
}
