package model

import (
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

var cleaningCases = []struct{ raw, plain, terminal, screen string }{
	{"plain ü\ttext\r\n", "plain ü\ttext\r\n", "plain ü\ttext\r\n", "plain ü\ttext"},
	{"\x1b[1;31mred\x1b[0m.", "red.", "\x1b[1;31mred\x1b[0m.", "\x1b[1;31mred\x1b[0m."},
	{"\x1b[32mleft on", "left on", "\x1b[32mleft on\x1b[m", "\x1b[32mleft on\x1b[m"},
	{"a\x1b]52;c;ZXZpbA==\ab\x1b]0;title\x1b\\c", "abc", "abc", "abc"},
	{"a\x1b[2J\x1b[?1049h\x1b[6n\x1b(0\x1bc\x1b[>4;2m\x00\a\x7f\u009b\u202eb", "ab", "ab", "ab"},
	{"\x1bPnever closed\nnext", "\nnext", "\nnext", "next"},
	{"bad \xff\x9b cut \xe2\x82", "bad \ufffd\ufffd cut \ufffd", "bad \ufffd\ufffd cut \ufffd", "bad \ufffd\ufffd cut \ufffd"},
	{"10%\r100%\r", "10%\r100%\r", "10%\r100%\r", "100%"},
	{"working\r\x1b[Kok\n", "working\rok\n", "working\r       \rok\n", "ok"},
	{"working\rok\x1b[K\n", "working\rok\n", "working\rok     \n", "ok"},
	{"spin\x1b[1G\x1b[0K", "spin\r", "spin\r    \r", ""},
	{"\x1b[33m1/2\r2/2\x1b[0m", "1/2\r2/2", "\x1b[33m1/2\r2/2\x1b[0m", "\x1b[33m2/2\x1b[0m"},
}

func cleanInChunks(raw string, terminal bool, size int) string {
	cleaner := Cleaner{Terminal: terminal}
	var clean []byte
	for ; len(raw) > size; raw = raw[size:] {
		clean = cleaner.Append(clean, []byte(raw[:size]))
	}
	return string(cleaner.Finish(cleaner.Append(clean, []byte(raw))))
}

func TestCleaning(t *testing.T) {
	for _, c := range cleaningCases {
		got := [3]string{CleanOutput([]byte(c.raw)), cleanInChunks(c.raw, true, 1), ScreenLine([]byte(c.raw))}
		if want := [3]string{c.plain, c.terminal, c.screen}; got != want {
			t.Errorf("%q:\n got %q\nwant %q", c.raw, got, want)
		}
	}
}

func FuzzCleaner(f *testing.F) {
	for i, c := range cleaningCases {
		f.Add(c.raw, uint8(i))
	}
	colour := regexp.MustCompile("\x1b\\[[0-9;:]*m")
	f.Fuzz(func(t *testing.T, raw string, size uint8) {
		harmless := func(text, allowed string) {
			if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune(allowed, r) }) {
				t.Fatalf("%q came out as %q", raw, text)
			}
		}
		for _, terminal := range []bool{false, true} {
			if whole, cut := cleanInChunks(raw, terminal, len(raw)), cleanInChunks(raw, terminal, int(size)+1); whole != cut {
				t.Fatalf("%q gives %q whole and %q in chunks", raw, whole, cut)
			}
		}
		harmless(CleanOutput([]byte(raw)), "\t\r\n")
		harmless(colour.ReplaceAllString(cleanInChunks(raw, true, 7), ""), "\t\r\n")
		harmless(colour.ReplaceAllString(ScreenLine([]byte(raw)), ""), "\t")
	})
}
