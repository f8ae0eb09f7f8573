package scripts

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	manifest = "\ufeff" + `{"scripts": {"test": "vitest", "build:web": "vite", "a b; c": "x", "--evil": "x"}}`
	makefile = "CC := gcc\r\nURL ::= x\r\nA = b:c\r\n.PHONY: all\r\nall lint: main.o\r\n\techo a: b\r\nmain.o: main.c\r\n%.o: %.c\r\nclean::\r\n"
	justfile = "set shell := [\"sh\"]\nalias t := check\n@check target='x': _helper\n  echo a: b\n_helper:\nfmt:"
)

func TestFind(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "web")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{"../pnpm-lock.yaml": "", "package.json": manifest, "Makefile": makefile, "justfile": justfile} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for _, script := range Find(dir, root) {
		got = append(got, script.Command)
	}
	want := []string{"pnpm run test", "pnpm run build:web", "pnpm run 'a b; c'", "make all", "make lint", "make clean", "just check", "just fmt"}
	if !slices.Equal(got, want) {
		t.Errorf("found %q", got)
	}
}

func FuzzNames(f *testing.F) {
	for _, seed := range []string{strings.TrimPrefix(manifest, "\ufeff"), makefile, justfile, `{"scripts": [1]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, name := range slices.Concat(packageScripts(data), makeTargets(data), justRecipes(data)) {
			if name == "" || name[0] == '-' {
				t.Errorf("%q is no script's name", name)
			}
		}
	})
}
