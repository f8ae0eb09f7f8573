package source

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// stamp is what must be unchanged for a file's cached hash to stand.
type stamp struct {
	size, modified, changed int64
	inode                   uint64
	mode                    fs.FileMode
}

func stampOf(stat *unix.Stat_t) stamp {
	mode := fs.FileMode(stat.Mode & 0o777)
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	default:
		mode |= fs.ModeIrregular
	}
	return stamp{size: stat.Size, modified: stat.Mtim.Nano(), changed: stat.Ctim.Nano(), inode: stat.Ino, mode: mode}
}

func stampOfFile(file *os.File) (stamp, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	return stampOf(&stat), err
}

// tick bounds the step of a kernel's clock for file times.
const tick = 20 * time.Millisecond

// settlesAt is the time from which another write would get another stamp.
func (s stamp) settlesAt() time.Time {
	if s.changed%int64(10*time.Millisecond) == 0 {
		// The file system may count in steps of up to two seconds.
		return time.Unix(2, s.changed).Add(tick)
	}
	return time.Unix(0, s.changed).Add(tick)
}

// folders reaches the files of a tree without passing through any link. It keeps
// the last file's parents open, which makes paths in sorted order cheap. It is
// for one goroutine.
type folders struct {
	root string
	// elsewhere, when set, gives each path's real place, and links are followed.
	elsewhere map[string]string
	open      []openFolder
}

type openFolder struct {
	// prefix is "" or ends in a slash.
	prefix string
	fd     int
}

// locate returns the arguments that name a path in a system call.
func (f *folders) locate(path string) (dir int, name string, err error) {
	if f.elsewhere != nil {
		return unix.AT_FDCWD, f.elsewhere[path], nil
	}
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC
	if len(f.open) == 0 {
		fd, err := openAt(unix.AT_FDCWD, f.root, flags)
		if err != nil {
			// Not wrapped: a missing checkout is no missing file.
			return 0, "", errors.New("cannot open " + f.root + ": " + err.Error())
		}
		f.open = append(f.open, openFolder{fd: fd})
	}
	for !strings.HasPrefix(path, f.open[len(f.open)-1].prefix) {
		f.closeLast()
	}
	for {
		last := f.open[len(f.open)-1]
		name, _, isFolder := strings.Cut(path[len(last.prefix):], "/")
		if !isFolder {
			return last.fd, name, nil
		}
		fd, err := openAt(last.fd, name, flags|unix.O_NOFOLLOW)
		if err != nil {
			return 0, "", err
		}
		f.open = append(f.open, openFolder{prefix: path[:len(last.prefix)+len(name)+1], fd: fd})
	}
}

func (f *folders) stat(path string) (stamp, error) {
	dir, name, err := f.locate(path)
	if err != nil {
		return stamp{}, err
	}
	flags := unix.AT_SYMLINK_NOFOLLOW
	if f.elsewhere != nil {
		flags = 0
	}
	var stat unix.Stat_t
	err = uninterrupted(func() error { return unix.Fstatat(dir, name, &stat, flags) })
	return stampOf(&stat), err
}

func (f *folders) openFile(path string) (*os.File, error) {
	dir, name, err := f.locate(path)
	if err != nil {
		return nil, err
	}
	// A pipe that has just taken the file's place must not block.
	flags := unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK
	if f.elsewhere == nil {
		flags |= unix.O_NOFOLLOW
	}
	fd, err := openAt(dir, name, flags)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func (f *folders) readLink(path string) (string, error) {
	dir, name, err := f.locate(path)
	if err != nil {
		return "", err
	}
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(dir, name, target)
	if errors.Is(err, unix.EINVAL) {
		err = unix.ENOENT
	}
	return string(target[:max(n, 0)]), err
}

func (f *folders) closeLast() {
	_ = unix.Close(f.open[len(f.open)-1].fd)
	f.open = f.open[:len(f.open)-1]
}

func (f *folders) close() {
	for len(f.open) > 0 {
		f.closeLast()
	}
}

func openAt(dir int, name string, flags int) (fd int, err error) {
	err = uninterrupted(func() (err error) {
		fd, err = unix.Openat(dir, name, flags, 0)
		return err
	})
	return fd, err
}

// uninterrupted repeats a call that a signal cut short, as happens on FUSE and SMB.
func uninterrupted(call func() error) error {
	for {
		if err := call(); err == nil || !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

// isAbsent also covers a path whose parent is now a file or a link.
func isAbsent(err error) bool {
	return err != nil && (errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP))
}
