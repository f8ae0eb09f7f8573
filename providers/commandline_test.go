package providers_test

import (
	"os/exec"
	"strings"
	"testing"
	"unicode/utf8"

	"sandbar/providers"
)

func FuzzScriptWord(f *testing.F) {
	for _, seed := range []string{"", "echo hi", `it's "$HOME" $(id) \`, strings.Repeat("'", 500), "caf\xe9", "a\n\nb"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		if strings.Contains(script, "\x00") || len(script) > providers.MaxLineScript {
			t.Skip()
		}
		word := providers.ScriptWord(script)
		requoted := strings.ReplaceAll(word, "'", `'"'"'`)
		if !utf8.ValidString(word) || len(requoted) > len(script)*4/3+64 {
			t.Errorf("%d bytes became %d: %q", len(script), len(requoted), word)
		}
		got, err := exec.Command("sh", "-c", "printf %s "+word).Output()
		if err != nil || strings.TrimRight(string(got), "\n") != strings.TrimRight(script, "\n") {
			t.Errorf("%q expands to %q, error %v", script, got, err)
		}
	})
}
