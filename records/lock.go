package records

import (
	"context"
	"time"

	"github.com/gofrs/flock"
)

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
