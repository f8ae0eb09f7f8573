package records

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Scratch makes a new folder in parent, which remove deletes. Those that killed
// processes left there are deleted first, unless another is in use.
func Scratch(parent string) (dir string, remove func(), err error) {
	if err := os.MkdirAll(parent, dirMode); err != nil {
		return "", nil, err
	}
	sweeping := flock.New(parent, flock.SetFlag(os.O_RDONLY))
	if alone, _ := sweeping.TryLock(); alone {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			_ = os.RemoveAll(filepath.Join(parent, entry.Name()))
		}
		_ = sweeping.Close()
	}
	using := flock.New(parent, flock.SetFlag(os.O_RDONLY))
	if err = using.RLock(); err == nil {
		dir, err = os.MkdirTemp(parent, "")
	}
	if err != nil {
		_ = using.Close()
		return "", nil, err
	}
	return dir, func() { _, _ = os.RemoveAll(dir), using.Close() }, nil
}
