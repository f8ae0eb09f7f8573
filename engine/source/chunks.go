package source

import (
	"math/rand/v2"
	"sync"

	"github.com/cespare/xxhash/v2"

	"sandbar/model"
)

const (
	// chunkedFrom is the size from which only a file's changed parts are sent.
	chunkedFrom                 = 1 << 20
	shortestChunk, longestChunk = 32 << 10, 256 << 10
	// A chunk ends where the rolling hash has 14 leading zeros.
	boundaryBelow = 1 << (64 - 14)
	// maxPieces bounds the processes that assembling one file takes.
	maxPieces = 256
)

// chunk needs no strong hash, since the assembled file is verified as a whole.
type chunk struct {
	size int64
	hash uint64
}

var gear = sync.OnceValue(func() *[256]uint64 {
	var table [256]uint64
	random := rand.NewPCG(1, 2)
	for i := range table {
		table[i] = random.Uint64()
	}
	return &table
})

// chunker cuts a stream where its content says, so that an insertion moves the
// later cuts along with it.
type chunker struct {
	chunks  []chunk
	size    int
	rolling uint64
	sum     xxhash.Digest
}

func (c *chunker) write(data []byte) {
	table := gear()
	for len(data) > 0 {
		if c.size == 0 {
			c.sum.Reset()
		}
		room := data[:min(len(data), longestChunk-c.size)]
		end, rolling, cut := min(len(room), max(0, shortestChunk-c.size)), c.rolling, false
		for i, b := range room[end:] {
			if rolling = rolling<<1 + table[b]; rolling < boundaryBelow {
				room, cut = room[:end+i+1], true
				break
			}
		}
		_, _ = c.sum.Write(room)
		c.size, c.rolling, data = c.size+len(room), rolling, data[len(room):]
		if cut || c.size == longestChunk {
			c.finish()
		}
	}
}

func (c *chunker) finish() []chunk {
	if c.size > 0 {
		c.chunks = append(c.chunks, chunk{size: int64(c.size), hash: c.sum.Sum64()})
		c.size, c.rolling = 0, 0
	}
	return c.chunks
}

// Piece is a run of bytes of the new version of a file.
type Piece struct {
	// Reused says that Offset is into the old version, and not the new one.
	Reused       bool
	Offset, Size int64
}

// Delta returns how to build a file from an older version that was once scanned,
// or nil when it is better sent whole.
func (t *Tree) Delta(old, file model.File) []Piece {
	if old.Size < chunkedFrom || file.Size < chunkedFrom {
		return nil
	}
	return delta(t.cache.loadChunks(old.SHA256), t.cache.loadChunks(file.SHA256))
}

func delta(old, current []chunk) []Piece {
	first, at := make(map[chunk]int64, len(old)), make(map[int64]chunk, len(old))
	var offset int64
	for _, c := range old {
		if _, seen := first[c]; !seen {
			first[c] = offset
		}
		at[offset] = c
		offset += c.size
	}
	var pieces []Piece
	var size, reused int64
	for _, c := range current {
		next := Piece{Offset: size, Size: c.size}
		if offset, ok := first[c]; ok {
			next.Reused, next.Offset = true, offset
			reused += c.size
		}
		size += c.size
		if n := len(pieces) - 1; n >= 0 && pieces[n].Reused == next.Reused && (!next.Reused || at[pieces[n].Offset+pieces[n].Size] == c) {
			pieces[n].Size += c.size
		} else {
			pieces = append(pieces, next)
		}
	}
	if len(pieces) > maxPieces || reused <= size/4 {
		return nil
	}
	return pieces
}
