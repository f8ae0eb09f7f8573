package records

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"
)

// The timings of Gitterm's lock protocol.
const (
	lockStaleAfter = 30 * time.Second
	lockGiveUp     = 60 * time.Second
)

// lockRecord takes a record's lock by Gitterm's protocol: an exclusively created
// file that holds the pid, and is broken once it is stale.
func lockRecord(record string) (unlock func(), err error) {
	path := record + ".lock"
	for giveUp := time.Now().Add(lockGiveUp); ; {
		err := inFolder(path, func() error { return createLock(path) })
		if err == nil {
			return func() { _ = os.Remove(path) }, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if time.Now().After(giveUp) {
			return nil, fmt.Errorf("%s has been held for over %s; remove it if no Gitterm or sandbar is running", path, lockGiveUp)
		}
		if !abandoned(path) || !breakLock(path) {
			time.Sleep(5*time.Millisecond + rand.N(20*time.Millisecond))
		}
	}
}

func createLock(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strconv.Itoa(os.Getpid()))
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

// abandoned goes by age alone, as Gitterm does: the pid may belong to another
// machine or container that shares the folder.
func abandoned(path string) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) > lockStaleAfter
}

// breakLock removes an abandoned lock. Breakers take turns and look again, or a
// slow one would remove the fresh lock of a quicker one.
func breakLock(path string) bool {
	turn := flock.New(filepath.Dir(path), flock.SetFlag(os.O_RDONLY))
	if turn.Lock() != nil {
		return false
	}
	defer turn.Close()
	return abandoned(path) && os.Remove(path) == nil
}

// Lock waits for a lock among sandbar's own processes and goroutines. The kernel
// releases it when its holder dies.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	lock := flock.New(path)
	err = inFolder(path, func() error {
		_, err := lock.TryLockContext(ctx, 2*time.Millisecond)
		return err
	})
	if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}

// TryLock is Lock without waiting. It returns a nil unlock when another holds it.
func TryLock(path string) (unlock func(), err error) {
	lock := flock.New(path)
	var locked bool
	err = inFolder(path, func() (err error) {
		locked, err = lock.TryLock()
		return err
	})
	if !locked {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}
