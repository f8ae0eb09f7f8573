// Package scripts finds the commands that a project defines for itself. It only
// reads files, and never runs anything of the project's.
package scripts

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"sandbar/model"
)

// Script is a command line, and the file that defines it.
type Script struct{ Command, File string }

// Find lists the scripts of a folder within the checkout at root, in their files'
// order. A file that cannot be read offers none.
func Find(dir, root string) []Script {
	var found []Script
	add := func(file, runner string, names []string) {
		for _, name := range names {
			if !plainWord().MatchString(name) {
				name = model.Quote(name)
			}
			found = append(found, Script{runner + " " + name, file})
		}
	}
	if file, data := readFirst(dir, "package.json"); data != nil {
		add(file, packageManager(dir, root)+" run", packageScripts(data))
	}
	file, data := readFirst(dir, "GNUmakefile", "makefile", "Makefile")
	add(file, "make", makeTargets(data))
	file, data = readFirst(dir, "justfile", "Justfile", ".justfile")
	add(file, "just", justRecipes(data))
	return found
}

const largestFile = 1 << 20

func readFirst(dir string, names ...string) (name string, text []byte) {
	for _, name := range names {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if file, err := os.Open(path); err == nil {
			text, _ = io.ReadAll(transform.NewReader(io.LimitReader(file, largestFile), unicode.BOMOverride(transform.Nop)))
			_ = file.Close()
			return name, text
		}
	}
	return "", nil
}

func packageScripts(data []byte) []string {
	var manifest struct {
		Scripts jsontext.Value `json:"scripts"`
	}
	if json.Unmarshal(data, &manifest, jsontext.AllowDuplicateNames(true)) != nil || manifest.Scripts.Kind() != '{' {
		return nil
	}
	// A map would lose the order that the author chose.
	members := jsontext.NewDecoder(bytes.NewReader(manifest.Scripts), jsontext.AllowDuplicateNames(true))
	var names []string
	for _, err := members.ReadToken(); err == nil && members.PeekKind() == '"'; err = members.SkipValue() {
		if name, err := members.ReadToken(); err == nil {
			names = appendNew(names, name.String())
		}
	}
	return names
}

// packageManager goes by the nearest lockfile, which in a monorepo is at the top.
func packageManager(dir, root string) string {
	lockfiles := [][2]string{{"pnpm-lock.yaml", "pnpm"}, {"yarn.lock", "yarn"}, {"bun.lock", "bun"}, {"bun.lockb", "bun"}, {"package-lock.json", "npm"}}
	for ; ; dir = filepath.Dir(dir) {
		for _, lockfile := range lockfiles {
			if _, err := os.Stat(filepath.Join(dir, lockfile[0])); err == nil {
				return lockfile[1]
			}
		}
		if dir == root || dir == filepath.Dir(dir) {
			return "npm"
		}
	}
}

var (
	plainWord = model.Pattern(`^\w[\w:./@+-]*$`)
	// Neither takes an assignment such as "a := b" or "a ::= b" for a rule.
	makeRule   = model.Pattern(`(?m)^(\w[\w./ -]*)::?(?:[^:=]|$)`)
	justRecipe = model.Pattern(`(?m)^@?([A-Za-z][\w-]*)(?: [^:\n]*)?:(?:[^=]|$)`)
)

// makeTargets leaves out what looks like a file.
func makeTargets(data []byte) (names []string) {
	for line := range bytes.Lines(data) {
		if rule := makeRule().FindSubmatch(line); rule != nil {
			for name := range strings.FieldsSeq(string(rule[1])) {
				if !strings.ContainsAny(name, "./") {
					names = appendNew(names, name)
				}
			}
		}
	}
	return names
}

func justRecipes(data []byte) (names []string) {
	for line := range bytes.Lines(data) {
		if recipe := justRecipe().FindSubmatch(line); recipe != nil && !bytes.Contains(line, []byte(":=")) {
			names = appendNew(names, string(recipe[1]))
		}
	}
	return names
}

// appendNew drops a name that a runner would take for an option.
func appendNew(names []string, name string) []string {
	const most = 500
	if len(names) >= most || name == "" || name[0] == '-' || slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}
