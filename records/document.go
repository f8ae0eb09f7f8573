package records

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// FormatVersion is the version of every document of sandbar's own state.
const FormatVersion = 1

// Document is the path of one JSON file of sandbar's own state, holding a T.
type Document[T any] string

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Read returns the document, or the zero T and false when there is none.
func (d Document[T]) Read() (value T, found bool, err error) {
	data, err := os.ReadFile(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return value, false, nil
	} else if err != nil {
		return value, false, err
	}
	var stored envelope[jsontext.Value]
	if err = Decode(data, &stored); err == nil && stored.Version != FormatVersion {
		return value, false, fmt.Errorf("%s has format version %d, and this sandbar reads version %d: upgrade sandbar", d, stored.Version, FormatVersion)
	} else if err == nil {
		err = Decode(stored.Data, &value)
	}
	if err != nil {
		return value, false, &CorruptError{Path: string(d), Err: err}
	}
	return value, true, nil
}

// Write replaces the document.
func (d Document[T]) Write(value T) error {
	data, err := Encode(envelope[T]{Version: FormatVersion, Data: value})
	if err != nil {
		return err
	}
	return WriteFile(string(d), data)
}

// Update changes the document, or the zero T, under a lock. The change may
// return ErrUnchanged.
func (d Document[T]) Update(change func(*T) error) (T, error) {
	unlock, err := Lock(context.Background(), d.lockPath())
	if err != nil {
		var none T
		return none, err
	}
	defer unlock()
	value, _, err := d.Read()
	if err == nil {
		err = change(&value)
	}
	if err == nil {
		err = d.Write(value)
	}
	if errors.Is(err, ErrUnchanged) {
		err = nil
	}
	return value, err
}

// Remove deletes the document, if it exists.
func (d Document[T]) Remove() error {
	return errors.Join(removeFile(string(d)), removeFile(d.lockPath()))
}

// Hold takes the document's lock if it is free, and otherwise returns a nil
// release. It shows others that the process behind a document is alive.
func (d Document[T]) Hold() (release func(), err error) {
	return TryLock(d.lockPath())
}

func (d Document[T]) lockPath() string { return string(d) + ".lock" }

// Documents lists the documents in a folder, which need not exist.
func Documents[T any](dir string) ([]Document[T], error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var documents []Document[T]
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), recordSuffix) {
			documents = append(documents, Document[T](filepath.Join(dir, entry.Name())))
		}
	}
	return documents, nil
}
