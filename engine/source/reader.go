package source

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"

	"sandbar/model"
)

// ErrChanged means that a file is no longer as it was scanned.
var ErrChanged = errors.New("the file changed after it was scanned")

// Reader gives out a tree's content, and only as it was scanned and approved. It
// is for one goroutine.
type Reader struct {
	tree    *Tree
	folders folders
	buffer  []byte
}

// Reader returns a reader, to be closed.
func (t *Tree) Reader() *Reader {
	return &Reader{tree: t, folders: folders{root: t.Root, elsewhere: t.options.Files}}
}

// Close releases the reader's folders.
func (r *Reader) Close() { r.folders.close() }

// Link returns the target of a link, or ErrChanged.
func (r *Reader) Link(file model.File) (string, error) {
	target, err := r.folders.readLink(file.Path)
	if isAbsent(err) || err == nil && model.HashText(target) != file.SHA256 {
		return "", ErrChanged
	}
	return target, err
}

// Content is an open file, good until the reader opens the next.
type Content struct {
	// head has been checked, and is never read a second time.
	head  []byte
	file  *os.File
	stamp stamp
	// frozen means that the file is the tree's own copy.
	frozen bool
}

// Open returns a file's content, or ErrChanged.
func (r *Reader) Open(file model.File) (*Content, error) {
	if frozen := r.tree.frozen[file.Path]; frozen != nil {
		return &Content{file: frozen, frozen: true}, nil
	}
	opened, err := r.folders.openFile(file.Path)
	if isAbsent(err) {
		return nil, ErrChanged
	} else if err != nil {
		return nil, unreadable(file.Path, err)
	}
	i, _ := model.FindFile(r.tree.Files, file.Path)
	scanned := &r.tree.entries[r.tree.entryOf[i]]
	size := int(min(file.Size, keySearchBytes))
	if len(r.buffer) < size {
		r.buffer = make([]byte, min(2*size, keySearchBytes))
	}
	content := &Content{head: r.buffer[:size], file: opened, stamp: scanned.stamp}
	if _, err = io.ReadFull(opened, content.head); !content.Intact() || err == nil && !scanned.matches(content.head) {
		err = ErrChanged
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = ErrChanged
	} else if err != nil {
		err = unreadable(file.Path, err)
	}
	if err != nil {
		content.Close()
		return nil, err
	}
	return content, nil
}

// matches looks at the content where the stamp cannot tell.
func (e *entry) matches(head []byte) bool {
	if e.traits&unsettled == 0 {
		return true
	}
	if int64(len(head)) < e.Size {
		return e.traits&holdsPrivateKey != 0 || !hasPrivateKey(head)
	}
	sum := sha256.Sum256(head)
	return hex.EncodeToString(sum[:]) == e.SHA256
}

// CopyTo writes exactly size bytes from an offset. Should the file have shrunk it
// pads them, and Intact then says no.
func (c *Content) CopyTo(w io.Writer, offset, size int64) error {
	known := c.head[min(offset, int64(len(c.head))):min(offset+size, int64(len(c.head)))]
	if _, err := w.Write(known); err != nil || int64(len(known)) == size {
		return err
	}
	offset, size = offset+int64(len(known)), size-int64(len(known))
	_, err := io.CopyN(w, io.MultiReader(io.NewSectionReader(c.file, offset, size), zeros{}), size)
	return err
}

// Intact reports whether the file still has the stamp that it was scanned with.
func (c *Content) Intact() bool {
	now, err := stampOfFile(c.file)
	return c.frozen || err == nil && now == c.stamp
}

// Close releases the file.
func (c *Content) Close() {
	if !c.frozen {
		_ = c.file.Close()
	}
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
