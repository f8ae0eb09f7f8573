package providertest

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"testing"

	"sandbar/providers"
)

// sum is what sha256sum prints for its input.
func sum(content []byte) string { return fmt.Sprintf("%x  -\n", sha256.Sum256(content)) }

func noise(size int) []byte {
	content := make([]byte, size)
	rand.Read(content)
	return content
}

func (s *suite) fileNames(t *testing.T, b *sandbox) {
	for _, name := range []string{"new/deep/er/file", `-it's a "b" \c`, "é 日本 %2F+&=?#$(id);*"} {
		content := append([]byte("\x00\xff\r\n"), name...)
		b.write(t, name, content)
		if got := b.sh(t, "sha256sum <"+b.word(name)); got != sum(content) {
			t.Errorf("%q arrived changed", name)
		}
		if got := b.read(t, name); !bytes.Equal(got, content) {
			t.Errorf("%q came back as %q", name, got)
		}
	}
	for _, content := range []string{"a long first version", "short", ""} {
		b.write(t, "replaced", []byte(content))
		if got := string(b.read(t, "replaced")); got != content {
			t.Errorf("wrote %q, read %q", content, got)
		}
	}
}

func (s *suite) largestFiles(t *testing.T, b *sandbox) {
	const most = 6 << 20
	content := noise(limitOr(s.can.MaxWrite, most))
	b.write(t, "large", content)
	if b.sh(t, "sha256sum <"+b.word("large")) != sum(content) {
		t.Errorf("a write of %d bytes arrived changed", len(content))
	}
	size := limitOr(s.can.MaxRead, most)
	want := b.sh(t, fmt.Sprintf("head -c %d /dev/urandom | tee %s | sha256sum", size, b.word("large")))
	if got := b.read(t, "large"); sum(got) != want {
		t.Errorf("a read of %d bytes gave %d others", size, len(got))
	}
	b.sh(t, "rm "+b.word("large"))
}

func (s *suite) missingFile(t *testing.T, b *sandbox) {
	var got bytes.Buffer
	wantKind(t, "read", s.client.ReadFile(t.Context(), b.id, b.path("absent"), &got), providers.ErrNoFile)
	if got.Len() > 0 {
		t.Errorf("a missing file gave %q", got.String())
	}
	b.write(t, "plain", nil)
	if s.client.WriteFile(t.Context(), b.id, b.path("plain/below"), []byte("x")) == nil {
		t.Error("a write that cannot succeed reported success")
	}
}
