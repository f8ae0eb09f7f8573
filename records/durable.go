package records

import (
	"errors"
	"os"
	"path/filepath"
)

// WriteDurably is Write for a document that must survive a power cut, since
// something is about to be destroyed on the strength of it.
func (d Document[T]) WriteDurably(value T) error {
	if err := d.Write(value); err != nil {
		return err
	}
	return errors.Join(flush(string(d)), flush(filepath.Dir(string(d))))
}

func flush(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
