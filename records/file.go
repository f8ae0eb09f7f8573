package records

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf16"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sandbar/model"
)

const (
	dirMode  = 0o700
	fileMode = 0o600
)

// Name is the file name of a sandbox's record, without its extension.
func Name(ref model.Ref) string {
	return Sanitize(string(ref.Mode) + "-" + ref.Provider + "-" + ref.Account + "-" + ref.ID)
}

// Sanitize replaces what Gitterm does not allow in a file name, with one
// underscore for each UTF-16 unit.
func Sanitize(name string) string {
	var safe strings.Builder
	for _, r := range name {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '.' || r == '-' {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Repeat("_", utf16.RuneLen(r)))
		}
	}
	return safe.String()
}

// Encode returns JSON as Gitterm writes it: indented by two spaces, with nothing
// escaped that need not be, and no final newline.
func Encode[T any](value T) ([]byte, error) {
	return json.Marshal(value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
}

// Decode reads JSON as leniently as Gitterm does, and as an editor may have saved it.
func Decode[T any](data []byte, value *T) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// WriteFile replaces a private file in one step, creating its folder. The
// temporary name is the one that Gitterm's readers know to pass over.
func WriteFile(path string, data []byte) error {
	temporary := fmt.Sprintf("%s.%d.%s.tmp", path, os.Getpid(), model.RandomHex(12))
	err := inFolder(path, func() error { return os.WriteFile(temporary, data, fileMode) })
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

// inFolder runs create, making the folder of path first if that is what it lacks.
func inFolder(path string, create func() error) error {
	err := create()
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), dirMode); err != nil {
		return err
	}
	return create()
}

// removeFile succeeds for a file that is already gone.
func removeFile(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
