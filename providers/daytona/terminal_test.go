package daytona

import (
	"bytes"
	"slices"
	"testing"
)

func FuzzAfterMark(f *testing.F) {
	f.Add([]byte("$ "+launchLine+startMark+"hello"+startMark), uint8(0))
	f.Add([]byte("[sandbar "+startMark+"x"), uint8(6))
	f.Add([]byte("no mark"), uint8(200))
	f.Fuzz(func(t *testing.T, output []byte, size uint8) {
		var got bytes.Buffer
		found := 0
		filter := afterMark{w: &got, found: func() { found++ }}
		for chunk := range slices.Chunk(output, int(size)+1) {
			_ = filter.write(chunk)
		}
		if _, want, marked := bytes.Cut(output, []byte(startMark)); !bytes.Equal(got.Bytes(), want) || marked != (found == 1) {
			t.Errorf("got %q after %d marks, want %q", got.Bytes(), found, want)
		}
	})
}
