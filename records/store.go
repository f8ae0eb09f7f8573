package records

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"sandbar/model"
)

const (
	recordSuffix, temporarySuffix = ".json", ".tmp"
	// MaxRecordBytes bounds a record, so that a stray file cannot exhaust memory.
	MaxRecordBytes = 64 << 20
)

var (
	// ErrNoRecord means that a sandbox has no record.
	ErrNoRecord = errors.New("the sandbox has no record")
	// ErrUnchanged is returned by a change that found nothing to do. The record is
	// then not written, and the update succeeds.
	ErrUnchanged = errors.New("record unchanged")
)

// CorruptError names a file that cannot be read as a record. The file is never
// changed or removed.
type CorruptError struct {
	Path string
	Err  error
}

func (e *CorruptError) Error() string {
	return fmt.Sprintf("%s is not a readable record (%v); mend or remove it", e.Path, e.Err)
}

func (e *CorruptError) Unwrap() error { return e.Err }

// Store is the folder of sandbox records that sandbar shares with Gitterm.
type Store struct {
	dir string

	mu     sync.Mutex
	parsed map[string]parsedFile
}

// NewStore returns the store in dir, which need not exist.
func NewStore(dir string) *Store {
	return &Store{dir: dir}
}

func (s *Store) path(ref model.Ref) string {
	return filepath.Join(s.dir, Name(ref)+recordSuffix)
}

// Load reads one record.
func (s *Store) Load(ref model.Ref) (*model.Sandbox, error) {
	file := parseFile(s.path(ref))
	if errors.Is(file.err, fs.ErrNotExist) {
		return nil, ErrNoRecord
	}
	if file.err == nil && file.record.Ref != ref {
		// Names are lossy, so two sandboxes can map to one file.
		return nil, &CorruptError{Path: s.path(ref), Err: errors.New("it describes another sandbox")}
	}
	return file.record, file.err
}

// Update re-reads a record under its lock, changes it and writes it. The change
// must be quick, since other processes break a lock that is held for long.
func (s *Store) Update(ref model.Ref, change func(*model.Sandbox) error) (*model.Sandbox, error) {
	return s.update(ref, nil, change)
}

// Upsert is Update that starts from initial when there is no record yet.
func (s *Store) Upsert(initial model.Sandbox, change func(*model.Sandbox) error) (*model.Sandbox, error) {
	return s.update(initial.Ref, &initial, change)
}

func (s *Store) update(ref model.Ref, initial *model.Sandbox, change func(*model.Sandbox) error) (*model.Sandbox, error) {
	lock, err := lockRecord(s.path(ref))
	if err != nil {
		return nil, fmt.Errorf("lock the record: %w", err)
	}
	defer lock.release()

	record, err := s.Load(ref)
	isNew := errors.Is(err, ErrNoRecord) && initial != nil
	if isNew {
		record = initial
	} else if err != nil {
		return nil, err
	}
	if err := change(record); err != nil && !errors.Is(err, ErrUnchanged) {
		return nil, err
	} else if err != nil && !isNew {
		return record, nil
	}
	record.UpdatedAt = model.At(time.Now())
	data, err := Encode(record)
	switch {
	case err != nil:
	case len(data) > MaxRecordBytes:
		err = fmt.Errorf("it would be over the limit of %d MiB; go on in a new sandbox", MaxRecordBytes>>20)
	case !lock.held():
		err = errors.New("its lock was broken while this process stood still; try again")
	default:
		err = WriteFile(s.path(ref), data)
	}
	if err != nil {
		return nil, fmt.Errorf("write the record: %w", err)
	}
	return record, nil
}

// Remove deletes a record.
func (s *Store) Remove(ref model.Ref) error {
	return removeFile(s.path(ref))
}

// parsedFile is the outcome of reading one file, and the file's identity then.
type parsedFile struct {
	info   fs.FileInfo
	record *model.Sandbox
	err    error
}

func parseFile(path string) parsedFile {
	// A pipe must not block, and the flag saves four system calls for each record.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return parsedFile{err: err}
	}
	var parsed parsedFile
	if err == nil {
		defer file.Close()
		parsed.info, err = file.Stat()
	}
	if err == nil {
		parsed.record, err = readRecord(file, parsed.info)
	}
	if err != nil {
		parsed.err = &CorruptError{Path: path, Err: err}
	}
	return parsed
}

func readRecord(file io.Reader, info fs.FileInfo) (*model.Sandbox, error) {
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	if info.Size() > MaxRecordBytes {
		return nil, fmt.Errorf("it is over the limit of %d MiB", MaxRecordBytes>>20)
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil, err
	}
	var record model.Sandbox
	if err := Decode(data, &record); err != nil {
		return nil, err
	}
	if record.Mode == "" || record.Provider == "" || record.Account == "" || record.ID == "" {
		return nil, errors.New("it lacks one of mode, provider, account and id")
	}
	return &record, nil
}
