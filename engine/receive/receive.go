// Package receive is the one way in which a sandbox's files enter a checkout:
// never through a link, into .git or outside it; only over the version that the
// caller expects; and each file in one step.
package receive

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"

	"sandbar/model"
)

var (
	// ErrChanged means that the checkout does not hold the expected version.
	ErrChanged = errors.New("it has changed locally")
	// ErrBlocked means that a parent is a link or a file.
	ErrBlocked = errors.New("it is not a real folder")
)

// Irregular is the version of what is neither a file nor a link, such as a folder.
func Irregular() model.Version { return model.Version{Kind: "irregular"} }

// Checkout is an open working tree.
type Checkout struct{ root *os.Root }

// Open returns the checkout at a folder, to be closed.
func Open(dir string) (Checkout, error) {
	root, err := os.OpenRoot(dir)
	return Checkout{root}, err
}

// Close releases the checkout.
func (c Checkout) Close() { _ = c.root.Close() }

// Content is what to put at a path.
type Content struct {
	model.Version
	// From is the local file to copy, and Link the target of a link.
	From, Link string
}

// checkPath says why nothing may be written at a path.
func checkPath(name string) error {
	if !model.IsTreePath(name) || path.Base(name) == model.IncomingName {
		return fmt.Errorf("%q is not a path inside the checkout: give one relative to its root, without .. or .git", name)
	}
	return nil
}

// parent opens the folder of a path one level at a time, following no link.
func (c Checkout) parent(name string, create bool) (*os.Root, error) {
	if err := checkPath(name); err != nil {
		return nil, err
	}
	dir, err := c.root.OpenRoot(".")
	if err != nil {
		return nil, err
	}
	for parent := range model.Parents(name) {
		inner, err := enter(dir, path.Base(parent), create)
		_ = dir.Close()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", model.Printable(parent), err)
		}
		dir = inner
	}
	return dir, nil
}

func enter(dir *os.Root, name string, create bool) (*os.Root, error) {
	if create {
		if err := dir.Mkdir(name, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
	named, err := dir.Lstat(name)
	if err != nil {
		return nil, err
	} else if !named.IsDir() {
		return nil, ErrBlocked
	}
	inner, err := dir.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := inner.Stat("."); err != nil || !os.SameFile(named, opened) {
		return nil, errors.Join(ErrBlocked, inner.Close())
	}
	return inner, nil
}

// Version says what stands at a path, copying its content, or a link's target, to
// w. It fails with ErrBlocked for a path beyond a link or a file.
func (c Checkout) Version(name string, w io.Writer) (model.Version, error) {
	dir, err := c.parent(name, false)
	if errors.Is(err, fs.ErrNotExist) {
		return model.Version{}, nil
	} else if err != nil {
		return model.Version{}, err
	}
	defer dir.Close()
	version, _, err := versionIn(dir, path.Base(name), w)
	return version, err
}

func versionIn(dir *os.Root, name string, w io.Writer) (model.Version, fs.FileMode, error) {
	info, err := dir.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return model.Version{}, 0, nil
	} else if err != nil {
		return model.Version{}, 0, err
	}
	version := model.Version{Kind: model.KindOf(info.Mode())}
	switch version.Kind {
	case "":
		return Irregular(), 0, nil
	case model.Symlink:
		target, err := dir.Readlink(name)
		if err == nil {
			version.SHA256, err = copyHashing(w, strings.NewReader(target))
		}
		return version, 0, err
	}
	file, err := dir.Open(name)
	if err != nil {
		return model.Version{}, 0, err
	}
	defer file.Close()
	version.SHA256, err = copyHashing(w, file)
	return version, info.Mode().Perm(), err
}

func copyHashing(w io.Writer, r io.Reader) (string, error) {
	sum := sha256.New()
	_, err := io.Copy(io.MultiWriter(w, sum), r)
	return hex.EncodeToString(sum.Sum(nil)), err
}

// Put replaces the expected version of a path with the content. A replaced file
// keeps its permissions, but for the execute bits.
func (c Checkout) Put(name string, expected model.Version, content Content) error {
	if content.Kind == model.Symlink && !model.LinkStaysInside(name, content.Link) {
		return fmt.Errorf("it is a link to %s, outside the checkout's files", model.Printable(content.Link))
	}
	dir, err := c.parent(name, true)
	if err != nil {
		return err
	}
	defer dir.Close()
	folder, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer folder.Close()
	// While the folder is locked, a file under the temporary name is a killed writer's.
	_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX)
	_ = dir.Remove(model.IncomingName)
	if err = stage(dir, folder, content); err == nil {
		err = replace(dir, path.Base(name), model.IncomingName, expected, content.Kind)
	}
	if err != nil {
		_ = dir.Remove(model.IncomingName)
	}
	return err
}

// stage gives the content the temporary name; where it can, only once it is whole.
func stage(dir *os.Root, folder *os.File, content Content) error {
	if content.Kind == model.Symlink {
		return dir.Symlink(content.Link, model.IncomingName)
	}
	from, err := os.Open(content.From)
	if err != nil {
		return err
	}
	defer from.Close()
	permissions := withExecuteBits(0o666, content.Kind)
	file, err := createUnnamed(folder, permissions)
	unnamed := err == nil
	if !unnamed {
		if file, err = dir.OpenFile(model.IncomingName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions); err != nil {
			return err
		}
	}
	hash, err := copyHashing(file, from)
	if err == nil && hash != content.SHA256 {
		err = fmt.Errorf("%s no longer has its recorded hash: download it again", content.From)
	}
	if err == nil && unnamed {
		err = giveName(file, folder, model.IncomingName)
	}
	return errors.Join(err, file.Close())
}

// replace looks at the old version last, to leave an editor the least time.
func replace(dir *os.Root, name, temporary string, expected model.Version, kind model.FileKind) error {
	current, permissions, err := versionIn(dir, name, io.Discard)
	if err != nil {
		return err
	} else if current != expected || current == Irregular() {
		return ErrChanged
	}
	if permissions != 0 && kind != model.Symlink {
		if kind != current.Kind {
			permissions = withExecuteBits(permissions, kind)
		}
		if err := dir.Chmod(temporary, permissions); err != nil {
			return err
		}
	}
	return dir.Rename(temporary, name)
}

func withExecuteBits(permissions fs.FileMode, kind model.FileKind) fs.FileMode {
	if kind == model.ExecutableFile {
		return permissions | permissions&0o444>>2
	}
	return permissions &^ 0o111
}

// Remove deletes the expected version of a path, and the folders that it leaves empty.
func (c Checkout) Remove(name string, expected model.Version) error {
	dir, err := c.parent(name, false)
	if err != nil {
		return err
	}
	defer dir.Close()
	if current, _, err := versionIn(dir, path.Base(name), io.Discard); err != nil {
		return err
	} else if current != expected || current == Irregular() {
		return ErrChanged
	}
	if err := dir.Remove(path.Base(name)); err != nil {
		return err
	}
	for folder := path.Dir(name); folder != "." && c.root.Remove(folder) == nil; {
		folder = path.Dir(folder)
	}
	return nil
}
