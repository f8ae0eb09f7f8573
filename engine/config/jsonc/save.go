package jsonc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"sandbar/model"
	"sandbar/records"
)

// Editor changes one file on disk.
type Editor struct {
	Path string
	// Within, when set, is a folder that links may not lead out of.
	Within string
	// Locks is the folder for lock files, which do not belong beside the file.
	Locks   string
	MaxSize int64
	// NewMode is the mode of a file that does not exist yet.
	NewMode fs.FileMode
}

// Edit replaces the file in one step with what change returns, under a lock. It
// writes through a link, keeps the file's mode, and reports whether it wrote.
func (e Editor) Edit(ctx context.Context, change func(*File) (*File, error)) (changed bool, err error) {
	target, err := e.target()
	if err != nil {
		return false, err
	}
	unlock, err := records.Lock(ctx, filepath.Join(e.Locks, model.HashText(target)[:32]+".lock"))
	if err != nil {
		return false, err
	}
	defer unlock()
	text, err := ReadText(e.Path, e.MaxSize)
	if err != nil && !Missing(err) {
		return false, err
	}
	before, err := Parse(e.Path, text)
	if err != nil {
		return false, err
	}
	after, err := change(before)
	if err != nil || bytes.Equal(after.text, before.text) {
		return false, err
	}
	return true, e.replace(target, after.text)
}

// Writable returns why the file cannot be edited, if it cannot.
func (e Editor) Writable() error {
	_, err := e.target()
	return err
}

// target is the real file behind Path, provided that it may be replaced.
func (e Editor) target() (string, error) {
	target, existing, err := resolve(e.Path)
	if err != nil {
		return "", err
	}
	if inside, _ := filepath.Rel(e.Within, target); e.Within != "" && !filepath.IsLocal(inside) {
		return "", fmt.Errorf("%s is read-only: it is a link to %s, outside the checkout", e.Path, target)
	}
	needed := []string{existing}
	if existing == target {
		needed = append(needed, filepath.Dir(target))
	}
	for _, path := range needed {
		// The mode is looked at too, since root may write anything.
		if info, err := os.Stat(path); err != nil || info.Mode()&0o222 == 0 || unix.Access(path, unix.W_OK) != nil {
			return "", fmt.Errorf("%s is read-only: you may not write to %s", e.Path, path)
		}
	}
	return target, nil
}

// resolve follows the links in a path, and returns also the part of it that exists.
func resolve(path string) (target, existing string, err error) {
	if target, err = filepath.EvalSymlinks(path); !errors.Is(err, fs.ErrNotExist) {
		return target, target, err
	}
	if _, err := os.Lstat(path); err == nil {
		return "", "", fmt.Errorf("%s is a link to something that does not exist", path)
	}
	target, existing, err = resolve(filepath.Dir(path))
	return filepath.Join(target, filepath.Base(path)), existing, err
}

func (e Editor) replace(target string, text []byte) error {
	mode := e.NewMode
	if info, err := os.Stat(target); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(target), "."+filepath.Base(target)+".*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(text)
	if err = errors.Join(err, temporary.Chmod(mode), temporary.Sync(), temporary.Close()); err != nil {
		return fmt.Errorf("save %s: %w", e.Path, err)
	}
	return os.Rename(temporary.Name(), target)
}
