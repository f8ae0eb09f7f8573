package remote_test

import (
	"bytes"
	"crypto/rand"
	"testing"
	"time"

	"sandbar/engine/remote"
	"sandbar/providers"
	"sandbar/providers/all/emulated"
	"sandbar/providers/providertest"
)

// TestTransfersPastVendorsLimits moves more than one request may hold, through
// emulators that refuse such a request.
func TestTransfersPastVendorsLimits(t *testing.T) {
	for vendor, size := range map[string]int{"boat": 6 << 20, "exedev": 400 << 10, "railway": 1 << 20} {
		t.Run(vendor, func(t *testing.T) {
			t.Parallel()
			emulator, _ := emulated.Find(vendor)
			f := providertest.NewFixture(t, emulator, vendor)
			box := remote.Box{Client: providers.NewClient(f.Adapter, emulator.Definition.Capabilities(providers.Account{})), ID: f.Create(f.Spec())}
			content := make([]byte, size)
			rand.Read(content)
			upload := func(content []byte) (requests int) {
				before := f.Count()
				if err := box.Run(t.Context(), remote.Script{Text: "cat >/tmp/file", Input: bytes.NewReader(content), Timeout: 2 * time.Minute}); err != nil {
					t.Fatal(err)
				}
				return f.Count() - before
			}
			if requests := upload(content[:20<<10]); requests != 1 {
				t.Errorf("a small input took %d requests", requests)
			}
			upload(content)
			var got bytes.Buffer
			if err := box.Download(t.Context(), "/tmp/file", int64(size), &got); err != nil || !bytes.Equal(got.Bytes(), content) {
				t.Errorf("%d bytes came back as %d, error %v", size, got.Len(), err)
			}
		})
	}
}
