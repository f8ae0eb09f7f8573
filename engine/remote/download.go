package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

// piecesAtOnce bounds both the requests and the memory of a download in pieces.
const piecesAtOnce = 4

// Download copies a file of a known size to w, in pieces where the provider
// limits a read. It fails if the file turns out longer or shorter.
func (b Box) Download(ctx context.Context, path string, size int64, w io.Writer) error {
	exact := &exactWriter{w: w, left: size}
	var err error
	if limit := b.Client.Capabilities.MaxRead; limit == 0 || size <= int64(limit) {
		err = b.recovering(ctx, func() error { return b.Client.ReadFile(ctx, b.ID, path, exact) })
	} else {
		err = b.downloadPieces(ctx, path, size, exact)
	}
	if err == nil && exact.left > 0 {
		err = fmt.Errorf("the download ended %d bytes short of %d", exact.left, size)
	}
	return err
}

func (b Box) downloadPieces(ctx context.Context, path string, size int64, w io.Writer) error {
	pieceSize := b.outputPerCall()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(piecesAtOnce)
	turn := make(chan struct{})
	close(turn)
	for offset := int64(0); offset < size && ctx.Err() == nil; offset += int64(pieceSize) {
		myTurn, nextTurn := turn, make(chan struct{})
		turn = nextTurn
		group.Go(func() error {
			piece, err := b.Output(ctx, Script{
				Text: Call(`dd if="$1" bs=1M skip="$2" count="$3" iflag=skip_bytes,count_bytes status=none`,
					path, strconv.FormatInt(offset, 10), strconv.Itoa(pieceSize)),
				Timeout: 5 * time.Minute,
			}, pieceSize)
			if err != nil {
				return err
			}
			select {
			case <-myTurn:
			case <-ctx.Done():
				return ctx.Err()
			}
			if _, err := w.Write(piece); err != nil {
				return err
			}
			close(nextTurn)
			return nil
		})
	}
	return group.Wait()
}

type exactWriter struct {
	w    io.Writer
	left int64
}

func (e *exactWriter) Write(p []byte) (int, error) {
	if int64(len(p)) > e.left {
		return 0, errors.New("the file grew while it was being downloaded")
	}
	n, err := e.w.Write(p)
	e.left -= int64(n)
	return n, err
}
