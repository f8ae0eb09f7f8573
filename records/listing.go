package records

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"sandbar/model"
)

// Listing is the content of the store at one moment. Its records are shared
// between callers and must not be changed.
type Listing struct {
	Records []*model.Sandbox
	Corrupt []*CorruptError
}

// All reads every record, in the order of their file names. A later call parses
// only the files that have changed.
func (s *Store) All() (Listing, error) {
	names, err := s.names()
	if err != nil {
		return Listing{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()

	files := make([]parsedFile, len(names))
	workers := runtime.GOMAXPROCS(0)
	var wg sync.WaitGroup
	for worker := range workers {
		wg.Go(func() {
			for i := worker; i < len(names); i += workers {
				files[i] = refreshed(filepath.Join(s.dir, names[i]), s.parsed[names[i]])
			}
		})
	}
	wg.Wait()

	s.parsed = make(map[string]parsedFile, len(names))
	var listing Listing
	for i, file := range files {
		s.parsed[names[i]] = file
		listing.add(names[i], file, s.dir)
	}
	return listing, nil
}

// WithID reads only the records that can be those of a sandbox with this exact id.
func (s *Store) WithID(id string) ([]*model.Sandbox, error) {
	names, err := s.names()
	var found []*model.Sandbox
	suffix := "-" + Sanitize(id) + recordSuffix
	for _, name := range names {
		if strings.HasSuffix(name, suffix) {
			if file := parseFile(filepath.Join(s.dir, name)); file.err == nil && file.record.ID == id {
				found = append(found, file.record)
			}
		}
	}
	return found, err
}

func (s *Store) names() ([]string, error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	names := make([]string, 0, len(entries))
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), recordSuffix) {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

func (l *Listing) add(name string, file parsedFile, dir string) {
	corrupt, isCorrupt := errors.AsType[*CorruptError](file.err)
	switch {
	case errors.Is(file.err, fs.ErrNotExist):
	case isCorrupt:
		l.Corrupt = append(l.Corrupt, corrupt)
	case name != Name(file.record.Ref)+recordSuffix:
		// A copy could never be updated, and would show its sandbox twice.
		l.Corrupt = append(l.Corrupt, &CorruptError{
			Path: filepath.Join(dir, name),
			Err:  errors.New("its content belongs in " + Name(file.record.Ref) + recordSuffix),
		})
	default:
		l.Records = append(l.Records, file.record)
	}
}

// settleTime is how old a file must have been when it was read for its time to
// tell a later version apart: clocks are coarse, and inodes are reused.
const settleTime = 50 * time.Millisecond

func refreshed(path string, old parsedFile) parsedFile {
	if old.info != nil {
		info, err := os.Stat(path)
		if err == nil && os.SameFile(info, old.info) && info.Size() == old.info.Size() && info.ModTime().Equal(old.info.ModTime()) {
			return old
		}
	}
	started := time.Now()
	file := parseFile(path)
	if file.info != nil && started.Sub(file.info.ModTime()) < settleTime {
		file.info = nil
	}
	return file
}
