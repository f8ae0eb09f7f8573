package records

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"sandbar/model"
)

// The timings of Gitterm's lock protocol.
const (
	lockStaleAfter = 30 * time.Second
	lockGiveUp     = 60 * time.Second
)

// recordLock is a record's lock by Gitterm's protocol: an exclusively created file
// that holds the pid, and is broken once it is stale.
//
// Ours is also flocked, and has a second name, its mark, from before it appears. A
// marked lock without a flock has lost its holder, and need not grow stale first.
// The pid could not tell that, since it may be another container's.
type recordLock struct {
	path, mark string
	file       *os.File
}

// markSuffix names the kernel, which sees no flock of another that shares the folder.
var markSuffix = sync.OnceValue(func() string {
	kernel, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		host, _ := os.Hostname()
		kernel = []byte(host)
	}
	return "." + model.HashText(string(kernel))[:12] + temporarySuffix
})

func lockRecord(record string) (*recordLock, error) {
	lock := &recordLock{path: record + ".lock"}
	for giveUp := time.Now().Add(lockGiveUp); ; {
		err := inFolder(lock.path, lock.take)
		if !errors.Is(err, fs.ErrExist) {
			return lock, err
		}
		if time.Now().After(giveUp) {
			return nil, fmt.Errorf("%s has been held for over %s; remove it if no Gitterm or sandbar is running", lock.path, lockGiveUp)
		}
		if !breakAbandoned(lock.path) {
			time.Sleep(5*time.Millisecond + rand.N(20*time.Millisecond))
		}
	}
}

func (l *recordLock) take() (err error) {
	l.mark = l.path + "." + model.RandomHex(12) + markSuffix()
	if l.file, err = createWithPid(l.mark); err != nil {
		return err
	}
	if err = syscall.Flock(int(l.file.Fd()), syscall.LOCK_EX); err == nil {
		err = os.Link(l.mark, l.path)
	}
	if err == nil {
		return nil
	}
	_, _ = os.Remove(l.mark), l.file.Close()
	if !errors.Is(err, fs.ErrExist) {
		// Without links or flocks in this file system, the lock is a plain one.
		l.file, err = createWithPid(l.path)
	}
	return err
}

func createWithPid(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return nil, err
	}
	if _, err := file.WriteString(strconv.Itoa(os.Getpid())); err != nil {
		_, _ = os.Remove(path), file.Close()
		return nil, err
	}
	return file, nil
}

// held is false once the lock has been broken, as it is while its holder is suspended.
func (l *recordLock) held() bool { return isAt(l.file, l.path) }

func (l *recordLock) release() {
	if l.held() {
		_ = os.Remove(l.path)
	}
	_, _ = os.Remove(l.mark), l.file.Close()
}

func isAt(file *os.File, path string) bool {
	open, err := file.Stat()
	named, nameErr := os.Lstat(path)
	return err == nil && nameErr == nil && os.SameFile(open, named)
}

// breakAbandoned removes a lock that is stale, or whose holder was ours and is dead.
func breakAbandoned(path string) bool {
	lock, err := os.Open(path)
	if err != nil {
		return false
	}
	defer lock.Close()
	info, err := lock.Stat()
	if err != nil {
		return false
	}
	mark := orphanedMark(lock, info)
	if mark == "" && time.Since(info.ModTime()) <= lockStaleAfter {
		return false
	}
	// Breakers take turns and look again, or a slow one would remove the fresh lock
	// of a quicker one.
	turn := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if turn.Lock() != nil {
		return false
	}
	defer turn.Close()
	broken := isAt(lock, path) && os.Remove(path) == nil
	if mark != "" {
		_ = os.Remove(mark)
	}
	return broken
}

// orphanedMark returns the mark of a lock that nobody flocks any more, or "".
func orphanedMark(lock *os.File, info fs.FileInfo) string {
	if info.Sys().(*syscall.Stat_t).Nlink < 2 || syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil {
		return ""
	}
	dir, name := filepath.Split(lock.Name())
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), name) && strings.HasSuffix(entry.Name(), markSuffix()) && isAt(lock, dir+entry.Name()) {
			return dir + entry.Name()
		}
	}
	return ""
}

// PruneTemporaries deletes the temporary files, older than age, that killed writers left.
func (s *Store) PruneTemporaries(age time.Duration) (err error) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), temporarySuffix) {
			continue
		}
		if info, statErr := entry.Info(); statErr == nil && time.Since(info.ModTime()) > age {
			err = errors.Join(err, removeFile(filepath.Join(s.dir, entry.Name())))
		}
	}
	return err
}
