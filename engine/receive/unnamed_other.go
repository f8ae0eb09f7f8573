//go:build !linux

package receive

import (
	"errors"
	"io/fs"
	"os"
)

func createUnnamed(*os.File, fs.FileMode) (*os.File, error) { return nil, errors.ErrUnsupported }

func giveName(_, _ *os.File, _ string) error { return errors.ErrUnsupported }
