package docker

import (
	"bytes"
	"testing"
)

// However a stream is cut into writes, all that follows its first line passes.
func FuzzAnnouncement(f *testing.F) {
	for _, seed := range []string{"42\nout\n", "42\r\n", "1\nx", "-7\n", "OCI runtime exec failed\n", "4"} {
		f.Add([]byte(seed), uint(1))
	}
	f.Fuzz(func(t *testing.T, stream []byte, cut uint) {
		var rest bytes.Buffer
		s := &session{announced: make(chan struct{})}
		a := &announcement{session: s, rest: &rest}
		at := int(cut % uint(len(stream)+1))
		_, err := a.Write(stream[:at])
		if err == nil {
			_, err = a.Write(stream[at:])
		}
		_, want, _ := bytes.Cut(stream, []byte("\n"))
		// Signalling group 1 would reach every process.
		if s.pid < 0 || s.pid == 1 || err == nil && !bytes.Equal(rest.Bytes(), want) {
			t.Errorf("%q gave the pid %d and %q", stream, s.pid, rest.Bytes())
		}
	})
}
