package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"time"

	"sandbar/model"
)

// traits are what reading a file showed, besides its hash.
type traits uint8

const (
	holdsPrivateKey traits = 1 << iota
	isLFSPointer
	leavesTree
	// unsettled marks a file that could be written again without a new stamp.
	unsettled
)

// entry is what is known of one path.
type entry struct {
	model.File
	stamp  stamp
	traits traits
	// indexed is the candidate's, and comparison is against that state of the index.
	comparison comparison
	indexed    uint64
}

// inspector reads files, for one goroutine.
type inspector struct {
	folders
	cache  cache
	buffer []byte
}

// inspect fills in an entry that has its path and stamp.
func (in *inspector) inspect(ctx context.Context, e *entry) error {
	if wait := time.Until(e.stamp.settlesAt()); wait > 0 && wait <= tick && e.stamp.size > keySearchBytes {
		// Waiting is cheaper than reading a large file again next time.
		time.Sleep(wait)
	}
	if time.Now().Before(e.stamp.settlesAt()) {
		e.traits = unsettled
	}
	if e.Kind == model.Symlink {
		target, err := in.readLink(e.Path)
		if e.SHA256 = model.HashText(target); !model.LinkStaysInside(e.Path, target) {
			e.traits |= leavesTree
		}
		return err
	}
	file, err := in.openFile(e.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	return in.digest(ctx, e, io.LimitReader(file, e.stamp.size))
}

// freeze inspects a private copy of a file, which lasts as long as it is open.
func (in *inspector) freeze(ctx context.Context, e *entry) (*os.File, error) {
	file, err := in.openFile(e.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	frozen, err := in.cache.scratchFile()
	if err != nil {
		return nil, err
	}
	e.traits = unsettled
	if err := in.digest(ctx, e, io.TeeReader(io.LimitReader(file, e.stamp.size), frozen)); err != nil {
		return nil, errors.Join(err, frozen.Close())
	}
	return frozen, nil
}

func (in *inspector) digest(ctx context.Context, e *entry, content io.Reader) error {
	if size := int(min(e.stamp.size+1, keySearchBytes)); len(in.buffer) < size {
		in.buffer = make([]byte, min(2*size, keySearchBytes))
	}
	sum := sha256.New()
	var cutter chunker
	e.Size = 0
	for block := in.buffer; ; block = in.buffer[:min(len(in.buffer), 1<<20)] {
		n, err := io.ReadFull(content, block)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if e.Size == 0 {
			e.traits |= traitsOf(block[:n])
		}
		e.Size += int64(n)
		if e.stamp.size < chunkedFrom {
			sum.Write(block[:n])
		} else {
			together(func() { cutter.write(block[:n]) }, func() { sum.Write(block[:n]) })
		}
		if err != nil {
			break
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	e.SHA256 = hex.EncodeToString(sum.Sum(nil))
	if e.stamp.size >= chunkedFrom {
		in.cache.saveChunks(e.SHA256, cutter.finish())
	}
	return nil
}

func traitsOf(head []byte) traits {
	switch {
	case hasPrivateKey(head):
		return holdsPrivateKey
	case len(head) < 1024 && bytes.HasPrefix(head, []byte("version https://git-lfs.github.com/spec/")):
		return isLFSPointer
	}
	return 0
}

func together(first, second func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		first()
	}()
	second()
	<-done
}
