package look

import (
	"image/color"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestSpliceKeepsTheWidthAcrossWideCharacters(t *testing.T) {
	for column, want := range []string{"ab店の棚", " ab の棚", "商abの棚"} {
		if got := ansi.Strip(Splice("商店の棚", "ab", column)); got != want {
			t.Errorf("at %d: %q, not %q", column, got, want)
		}
	}
}

func TestALightBackgroundGetsDarkerColours(t *testing.T) {
	if light, dark := For(color.White), For(color.Black); light.Warn == dark.Warn || light.Selected == dark.Selected || dark.Warn != Unknown().Warn {
		t.Errorf("light is %q, and dark %q", light, dark)
	}
}

func TestTheLocaleDecidesOnUTF8(t *testing.T) {
	for _, c := range []struct {
		all, lang string
		want      bool
	}{{"", "", true}, {"", "en_GB.utf8", true}, {"", "de_DE.ISO-8859-1", false}, {"C", "C.UTF-8", false}} {
		if ReadsUTF8(func(name string) string { return map[string]string{"LC_ALL": c.all, "LANG": c.lang}[name] }) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestEmojiAreAsWideByAnyCount(t *testing.T) {
	for _, line := range []string{"\x1b[33m⚠️\x1b[m warn", "👍🏽|", "👨\u200d👩\u200d👧|", "1️⃣|", "日本語 ✓"} {
		if plain := PlainEmoji(line); Width(plain) != Width(line) || ansi.StringWidthWc(plain) != Width(line) {
			t.Errorf("%q became %q", line, plain)
		}
	}
}
