package modal

import (
	"bytes"
	"context"
	"errors"
	"io"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	readBytes = 64 << 10
	// maxBatch bounds one write, and readsAhead what is read while one is on its way.
	maxBatch   = 2 << 20
	readsAhead = maxBatch / readBytes
)

// feed copies input to a process and then closes it. Each write costs a round trip,
// so it carries all that was read during the last. Input that fails is never
// closed, which would pass it off as complete.
func feed(ctx context.Context, stdin io.WriteCloser, input io.Reader) error {
	chunks := make(chan []byte, readsAhead)
	var readErr error
	go func() {
		defer close(chunks)
		readErr = readChunks(ctx, input, chunks)
	}()
	for batch := range chunks {
		for len(chunks) > 0 && len(batch)+readBytes <= maxBatch {
			batch = append(batch, <-chunks...)
		}
		if _, err := stdin.Write(batch); err != nil {
			return unlessEnded(err)
		}
	}
	if readErr != nil {
		return localError{readErr}
	}
	return unlessEnded(stdin.Close())
}

func readChunks(ctx context.Context, input io.Reader, chunks chan<- []byte) error {
	buffer := make([]byte, readBytes)
	for ctx.Err() == nil {
		n, err := input.Read(buffer)
		if n > 0 {
			select {
			case chunks <- bytes.Clone(buffer[:n]):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// unlessEnded drops the refusal of a process that has stopped reading: its exit
// code says how it went.
func unlessEnded(err error) error {
	if code := status.Code(err); code == codes.FailedPrecondition || code == codes.NotFound {
		return nil
	}
	return err
}
