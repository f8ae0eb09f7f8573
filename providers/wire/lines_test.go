package wire_test

import (
	"errors"
	"strings"
	"testing"

	"sandbar/providers"
	"sandbar/providers/wire"
)

func FuzzJSONLines(f *testing.F) {
	for _, seed := range []string{"", "{\"n\":1}\n\n{\"n\":2}\r\n", "{\"n\":1}\n{\"n\":", "<html>\n{\"n\":1}\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		frames, failed := 0, false
		for _, err := range wire.JSONLines[struct{}](strings.NewReader(body)) {
			if failed || err != nil && !errors.Is(err, providers.ErrUnavailable) {
				t.Fatalf("after failure %t came %v", failed, err)
			}
			frames, failed = frames+1, err != nil
		}
		lines := 0
		for line := range strings.Lines(body) {
			if strings.TrimSpace(line) != "" {
				lines++
			}
		}
		if !failed && frames != lines {
			t.Errorf("%d lines gave %d frames and no error", lines, frames)
		}
	})
}
