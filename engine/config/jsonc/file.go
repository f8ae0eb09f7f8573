// Package jsonc reads and edits JSON with comments. Every value knows where it
// is written, and an edit leaves the rest of the text as it was.
package jsonc

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on a configuration file.
const (
	MaxSize  = 1 << 20
	MaxDepth = 64
)

// File is a parsed document whose top level is an object.
type File struct {
	// Name is the file's path, or whatever else messages should call it.
	Name string
	text []byte
	root hujson.Value
}

// Read parses a file. A missing one reads as an empty object.
func Read(path string) (*File, error) {
	text, err := ReadText(path, MaxSize)
	if err != nil && !Missing(err) {
		return nil, err
	}
	return Parse(path, text)
}

// Missing reports whether an error of ReadText means that there is no such file.
func Missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// ReadText returns a regular file of at most limit bytes as UTF-8. A cloned
// repository may link any name to a device or a pipe, which is never opened.
func ReadText(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s is larger than the limit of %s", path, humanize.IBytes(uint64(limit)))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// Parse reads text. One that holds only blanks and comments is an empty object.
func Parse(name string, text []byte) (*File, error) {
	if len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")) {
		text = append(bytes.Clone(text), '\n') // The parser wants a last comment ended.
	}
	if hujson.Extra(text).IsValid() {
		text = append(bytes.Clone(text), "{}\n"...)
	}
	file := &File{Name: name, text: text}
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, fmt.Errorf("%s is not UTF-8 text: save it as UTF-8", name)
	}
	if offset, found := tooDeep(text); found {
		return nil, fmt.Errorf("%s:%d: nested deeper than the limit of %d levels", name, file.line(offset), MaxDepth)
	}
	var err error
	if file.root, err = hujson.Parse(text); err != nil {
		return nil, syntaxError(name, err)
	}
	if _, err := file.Root().Members(); err != nil {
		return nil, err
	}
	return file, nil
}

// Root is the top-level object.
func (f *File) Root() Node { return Node{file: f, value: &f.root} }

func (f *File) line(offset int) int { return 1 + bytes.Count(f.text[:offset], []byte("\n")) }

// syntaxError words the parser's error without the text that it quotes, which
// may be a key that lacks its quotation marks.
func syntaxError(name string, err error) error {
	var line, column int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column)
	cause := errors.Unwrap(err).Error()
	if strings.HasPrefix(cause, "invalid literal") {
		cause = `expected a number, true, false, null or one line of text in double quotes (with \\ for a backslash)`
	}
	return fmt.Errorf("%s:%d:%d: not valid JSON: %s", name, line, column, cause)
}

// tooDeep finds nesting past MaxDepth before the parser, which recurses, meets it.
func tooDeep(text []byte) (offset int, found bool) {
	skipTo := func(from int, end string) int {
		if n := bytes.Index(text[from:], []byte(end)); n >= 0 {
			return from + n + len(end) - 1
		}
		return len(text)
	}
	for i, depth := 0, 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case bytes.HasPrefix(text[i:], []byte("//")):
			i = skipTo(i, "\n")
		case bytes.HasPrefix(text[i:], []byte("/*")):
			i = skipTo(i+2, "*/")
		case c == '}' || c == ']':
			depth--
		case c == '{' || c == '[':
			if depth++; depth > MaxDepth {
				return i, true
			}
		}
	}
	return 0, false
}
