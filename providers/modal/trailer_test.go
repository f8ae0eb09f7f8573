package modal

import (
	"bytes"
	"slices"
	"testing"
)

func FuzzOutputSurvivesItsTrailer(f *testing.F) {
	for _, output := range []string{"", "text\n", "\377", "\377ma", "\377mark", "\377mark001more", "\377mark00\377"} {
		for step := range uint8(4) {
			f.Add([]byte(output), step, step%2 == 0)
		}
	}
	f.Fuzz(func(t *testing.T, output []byte, step uint8, ends bool) {
		sent := output
		if ends {
			sent = slices.Concat(output, []byte("\377mark042"))
		}
		var got bytes.Buffer
		w := newTrailerWriter(&got, "mark")
		for piece := range slices.Chunk(sent, int(step)+1) {
			_, _ = w.Write(piece)
		}
		code, found, _ := w.finish()
		if ends && (!found || code != 42) || (ends || !found) && !bytes.Equal(got.Bytes(), output) {
			t.Errorf("%q came out as %q, with code %d, found: %t", sent, got.Bytes(), code, found)
		}
	})
}
