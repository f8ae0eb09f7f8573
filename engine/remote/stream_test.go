package remote

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

// FuzzStreamLoss drops a stretch of a stream, as a provider does for a slow reader.
func FuzzStreamLoss(f *testing.F) {
	const pieces, pieceSize = 5, 6
	output := noise(pieces * pieceSize)
	var stream strings.Builder
	stream.WriteString("Welcome\r\n@h\r\n")
	for i := range pieces {
		encoded := base64.StdEncoding.EncodeToString(output[i*pieceSize:][:pieceSize])
		fmt.Fprintf(&stream, "@s %d %s %[1]d %[3]d\r\n", i, encoded, len(encoded))
	}
	fmt.Fprintf(&stream, "@z %d 0\r\n", len(output))
	whole := stream.String()
	for from := range uint(len(whole)) {
		for _, length := range []uint{0, 4, 19} {
			f.Add(from, length)
		}
	}
	f.Fuzz(func(t *testing.T, from, length uint) {
		from, length = from%uint(len(whole)), length%uint(len(whole))
		var got bytes.Buffer
		frames := &frameReader{stdout: &got}
		lines := &lineWriter{each: (&pieceReader{frames: frames}).decode}
		_, _ = lines.Write([]byte(whole[:from] + whole[min(from+length, uint(len(whole))):]))
		if !bytes.HasPrefix(output, got.Bytes()) || frames.ended && got.Len() < len(output) || length == 0 && !frames.ended {
			t.Errorf("without %d bytes at %d: got %x of %x, ended: %t", length, from, got.Bytes(), output, frames.ended)
		}
	})
}
