package jsonc

import (
	"encoding/json/jsontext"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"sandbar/model/testenv"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const text = "// it's \"ours\"\n{\n  \"url\": \"https://é.example//x\", /* { */\n}"
	for name, saved := range map[string]string{
		"plain":        text,
		"BOM":          "\ufeff" + text,
		"CRLF":         strings.ReplaceAll(text, "\n", "\r\n"),
		"last comment": text + " // end",
		"UTF-16LE":     testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
		"UTF-16BE":     testenv.Must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)),
	} {
		path := filepath.Join(t.TempDir(), "c.jsonc")
		testenv.Check(t, os.WriteFile(path, []byte(saved), 0o600))
		file, err := Read(path)
		testenv.Check(t, err)
		if url := file.Root().Get("url"); testenv.Must(url.Text()) != "https://é.example//x" || url.Position() != path+":3" {
			t.Errorf("%s: %s at %s", name, url.JSON(), url.Position())
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"apiKey\": sk_secret}":      "c:2:11: not valid JSON: expected a number",
		"{\"apiKey\": \"sk_secret\\q\"}": "c:1:12: not valid JSON",
		"{\"a\": 1\n\"b\": 2}":           "c:2:1: not valid JSON",
		"{\"a\": 1,\n\"a\": 2}":          "c:2: a: is already set at c:1",
		"[]":                             "c:1: must be an object",
		"{\"a\": \"\xe9\"}":              "c is not UTF-8",
		"{\x00}\x00":                     "c is not UTF-8",
		"{\"a\":\n" + strings.Repeat("[", MaxSize-10): "c:2: nested deeper than the limit of 64",
	} {
		if _, err := Parse("c", []byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.30q: %v, want %s", text, err, want)
		}
	}
	brackets := strings.Repeat("[", 100)
	if _, err := Parse("c", []byte(`{"a": "\"`+brackets+`" /* `+brackets+` */} // `+brackets)); err != nil {
		t.Errorf("brackets in text and comments are no nesting: %v", err)
	}
}

func TestOnlySmallRegularFilesAreRead(t *testing.T) {
	pipe, large := filepath.Join(t.TempDir(), "pipe"), filepath.Join(t.TempDir(), "large")
	testenv.Check(t, syscall.Mkfifo(pipe, 0o600))
	testenv.Check(t, os.WriteFile(large, make([]byte, MaxSize+1), 0o600))
	for path, want := range map[string]string{pipe: "not a regular file", large: "larger than the limit of 1.0 MiB"} {
		if _, err := Read(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %s", err, want)
		}
	}
}

func TestEditsKeepTheRest(t *testing.T) {
	for _, c := range []struct{ name, before, path, value, after string }{
		{"no file", "", "a.b", "[1,2]", "{\n  \"a\": {\n    \"b\": [1, 2]\n  }\n}\n"},
		{"only a comment", "// mine", "a", "1", "// mine\n{\n  \"a\": 1\n}\n"},
		{"replace", "{\"a\": /* x */ 1 /* y */}\n", "a", "2", "{\"a\": /* x */ 2 /* y */}\n"},
		{"after a comment", "{\n\t\"a\": 1 // one\n}\n", "b.c", "2", "{\n\t\"a\": 1, // one\n\t\"b\": {\n\t\t\"c\": 2\n\t}\n}\n"},
		{"trailing comma", "{\r\n    \"a\": 1,\r\n}\r\n", "b", "2", "{\r\n    \"a\": 1,\r\n    \"b\": 2,\r\n}\r\n"},
		{"one line", "{ \"a\": 1 }\n", "b.c", "2", "{ \"a\": 1, \"b\": {\"c\": 2} }\n"},
		{"comment in an empty object", "{ // none\n}\n", "a", "1", "{ // none\n  \"a\": 1\n}\n"},
		{"delete first", "{\n  // why\n  \"a\": 1,\n  \"b\": 2\n}\n", "a", "", "{\n  // why\n  \"b\": 2\n}\n"},
		{"delete last", "{\n  \"a\": 1, // one\n  \"b\": 2 // two\n}\n", "b", "", "{\n  \"a\": 1 // one\n  // two\n}\n"},
		{"delete in a line", "{\"a\": {\"b\": 1, \"c\": 2, \"d\": 3}}\n", "a.c", "", "{\"a\": {\"b\": 1, \"d\": 3}}\n"},
		{"delete nothing", "{\"a\": 1}\n", "a.b", "", "{\"a\": 1}\n"},
	} {
		file, path := testenv.Must(Parse("c", []byte(c.before))), strings.Split(c.path, ".")
		if c.value == "" {
			file = testenv.Must(file.Delete(path))
		} else {
			file = testenv.Must(file.Set(path, jsontext.Value(c.value)))
		}
		if string(file.text) != c.after {
			t.Errorf("%s:\n%q, want\n%q", c.name, file.text, c.after)
		}
	}
}

// FuzzEdit checks that a member can be added to any file and removed again
// without disturbing what the file means.
func FuzzEdit(f *testing.F) {
	for _, seed := range []string{"", "{}", `{"a":1,}`, "{/**/\"a\"/**/:/**/[1,]/**/,//\n}", "{\"a\":{\"b\":2} // c\n}", "{\"a\":1\n,\"b\":2}", `{"\"[":"\\"}`} {
		f.Add(seed, "new")
	}
	f.Fuzz(func(t *testing.T, text, key string) {
		file, err := Parse("c", []byte(text))
		if key = strings.ToValidUTF8(key, "?"); err != nil || file.Root().Get(key).Exists() {
			return
		}
		added, err := file.Set([]string{key, "x"}, jsontext.Value("7"))
		testenv.Check(t, err)
		if got := added.Root().Get(key).Get("x").JSON(); string(got) != "7" {
			t.Fatalf("set gave %s", added.text)
		}
		removed, err := added.Delete([]string{key})
		testenv.Check(t, err)
		if string(removed.Root().JSON()) != string(file.Root().JSON()) || removed.root.IsStandard() != file.root.IsStandard() {
			t.Fatalf("%q became %q", file.text, removed.text)
		}
		for _, member := range testenv.Must(file.Root().Members()) {
			if testenv.Must(file.Delete([]string{member.Key})).Root().Get(member.Key).Exists() {
				t.Fatalf("%q is still in %q", member.Key, text)
			}
		}
	})
}

func set(key string) func(*File) (*File, error) {
	return func(file *File) (*File, error) { return file.Set([]string{key}, jsontext.Value("true")) }
}

func TestConcurrentEditsThroughALink(t *testing.T) {
	dir := testenv.Must(filepath.EvalSymlinks(t.TempDir()))
	target, link := filepath.Join(dir, "dotfile"), filepath.Join(dir, "link")
	testenv.Check(t, os.WriteFile(target, []byte("{ // mine\n}"), 0o600))
	testenv.Check(t, os.Chmod(target, 0o660))
	testenv.Check(t, os.Symlink(target, link))
	locks := t.TempDir()
	var edits sync.WaitGroup
	for i := range 12 {
		editor := Editor{Path: []string{link, target}[i%2], Locks: locks, MaxSize: MaxSize}
		edits.Go(func() {
			if _, err := editor.Edit(t.Context(), set(fmt.Sprint(i))); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	if file := testenv.Must(Read(target)); len(testenv.Must(file.Root().Members())) != 12 || !strings.Contains(string(file.text), "// mine") {
		t.Errorf("an edit was lost:\n%s", file.text)
	}
	if mode := testenv.Must(os.Stat(target)).Mode(); mode != 0o660 || testenv.Must(os.Readlink(link)) != target || len(testenv.Must(os.ReadDir(dir))) != 2 {
		t.Errorf("mode %v, folder %v", mode, testenv.Must(os.ReadDir(dir)))
	}
}

func TestFilesThatAreNotEdited(t *testing.T) {
	checkout, outside := testenv.Must(filepath.EvalSymlinks(t.TempDir())), t.TempDir()
	testenv.Check(t, os.WriteFile(filepath.Join(checkout, "locked"), []byte("{}"), 0o444))
	testenv.Check(t, os.Symlink(outside, filepath.Join(checkout, "out")))
	testenv.Check(t, os.Symlink("nowhere", filepath.Join(checkout, "dangling")))
	for name, want := range map[string]string{"locked": "read-only", "out/new": "outside the checkout", "dangling": "does not exist"} {
		editor := Editor{Path: filepath.Join(checkout, name), Within: checkout, Locks: t.TempDir(), MaxSize: MaxSize}
		if _, err := editor.Edit(t.Context(), set("a")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %s", name, err, want)
		}
	}
}
