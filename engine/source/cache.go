package source

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unsafe"

	"sandbar/model"
	"sandbar/records"
)

// cacheFormat must change with the layout, and with any rule that sets a trait.
const cacheFormat = "sandbar cache 2\n"

// chunksKept is how long the chunks of a version are remembered after their last use.
const chunksKept = 14 * 24 * time.Hour

// cache is a folder of what can be worked out again, so failing to read or write
// it costs only time.
type cache string

func (c cache) entriesPath() string { return filepath.Join(string(c), "scan") }

func (c cache) loadEntries() []entry {
	return load(c.entriesPath(), func(d *decoder) entry {
		return entry{File: d.file(), traits: traits(d.number()), comparison: comparison(d.number()), indexed: d.number(), stamp: stamp{
			size: int64(d.number()), modified: int64(d.number()), changed: int64(d.number()),
			inode: d.number(), mode: fs.FileMode(d.number()),
		}}
	})
}

func (c cache) saveEntries(entries []entry) {
	save(c.entriesPath(), entries, func(data []byte, e *entry) []byte {
		s := e.stamp
		return appendNumbers(appendFile(data, &e.File), uint64(e.traits), uint64(e.comparison), e.indexed,
			uint64(s.size), uint64(s.modified), uint64(s.changed), s.inode, uint64(s.mode))
	})
}

func (c cache) chunksPath(hash string) string { return filepath.Join(string(c), "chunks", hash) }

func (c cache) loadChunks(hash string) []chunk {
	_ = os.Chtimes(c.chunksPath(hash), time.Time{}, time.Now())
	return load(c.chunksPath(hash), func(d *decoder) chunk { return chunk{size: int64(d.number()), hash: d.number()} })
}

func (c cache) saveChunks(hash string, chunks []chunk) {
	save(c.chunksPath(hash), chunks, func(data []byte, c *chunk) []byte { return appendNumbers(data, uint64(c.size), c.hash) })
}

// pruneChunks forgets the old versions that no entry has any more.
func (c cache) pruneChunks(entries []entry) {
	current := map[string]bool{}
	for i := range entries {
		if entries[i].Size >= chunkedFrom {
			current[entries[i].SHA256] = true
		}
	}
	stored, _ := os.ReadDir(c.chunksPath(""))
	for _, file := range stored {
		if current[file.Name()] {
			continue
		}
		if info, err := file.Info(); err == nil && time.Since(info.ModTime()) > chunksKept {
			_ = os.Remove(c.chunksPath(file.Name()))
		}
	}
}

// scratchFile returns a file without a name.
func (c cache) scratchFile() (*os.File, error) {
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(string(c), "frozen")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// SaveFiles caches a list of files in a form that is quicker to read than a manifest.
func SaveFiles(path string, files []model.File) { save(path, files, appendFile) }

// LoadFiles returns what SaveFiles cached, or nil.
func LoadFiles(path string) []model.File { return load(path, (*decoder).file) }

func save[T any](path string, items []T, encode func([]byte, *T) []byte) {
	data := appendNumbers([]byte(cacheFormat), uint64(len(items)))
	for i := range items {
		if i == 64 {
			// One allocation of about the final size, in place of many.
			data = append(make([]byte, 0, (len(data)/i+32)*len(items)), data...)
		}
		data = encode(data, &items[i])
	}
	_ = records.WriteFile(path, binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
}

func load[T any](path string, decode func(*decoder) T) []T {
	data, _ := os.ReadFile(path)
	end := len(data) - crc32.Size
	if end < len(cacheFormat) || string(data[:len(cacheFormat)]) != cacheFormat ||
		binary.LittleEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return nil
	}
	// Nothing else holds the bytes, so they need not be copied.
	return decodeAll(unsafe.String(&data[0], end)[len(cacheFormat):], decode)
}

func decodeAll[T any](data string, decode func(*decoder) T) []T {
	d := decoder{rest: data}
	items := make([]T, min(d.number(), uint64(len(data)/16)))
	for i := range items {
		items[i] = decode(&d)
	}
	if d.short || d.rest != "" {
		return nil
	}
	return items
}

func appendNumbers(data []byte, numbers ...uint64) []byte {
	for _, number := range numbers {
		data = binary.LittleEndian.AppendUint64(data, number)
	}
	return data
}

func appendFile(data []byte, file *model.File) []byte {
	for _, text := range [...]string{file.Path, string(file.Kind), file.SHA256} {
		data = append(append(data, text...), 0)
	}
	return appendNumbers(data, uint64(file.Size))
}

// decoder returns texts that share its memory.
type decoder struct {
	rest  string
	short bool
}

func (d *decoder) number() uint64 {
	if len(d.rest) < 8 {
		d.short = true
		return 0
	}
	number := binary.LittleEndian.Uint64([]byte(d.rest[:8]))
	d.rest = d.rest[8:]
	return number
}

func (d *decoder) text() (text string) {
	text, d.rest, _ = strings.Cut(d.rest, "\x00")
	return text
}

func (d *decoder) file() model.File {
	return model.File{Path: d.text(), Kind: model.FileKind(d.text()), SHA256: d.text(), Size: int64(d.number())}
}
