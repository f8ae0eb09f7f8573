package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// tree is a Git checkout to sync.
type tree struct {
	dir string
	// edited is the file that edit changes.
	edited string
}

// standardTree is Go's own src without cmd.
func (l *lab) standardTree() tree {
	return tree{edited: "fmt/print.go", dir: l.once("standard", func(dir string) {
		l.run("", "cp", "-RL", filepath.Join(l.run("", "go", "env", "GOROOT"), "src"), dir)
		l.run("", "chmod", "-R", "u+w", dir)
		check(os.RemoveAll(filepath.Join(dir, "cmd")))
		l.commit(dir)
	})}
}

// generatedTree has that many small source files, fifty to a folder.
func (l *lab) generatedTree(files int) tree {
	return tree{edited: generatedName(0), dir: l.once(fmt.Sprint("files", files), func(dir string) {
		writeGenerated(dir, files, "")
		l.commit(dir)
	})}
}

// freshTree is a generatedTree of a group's own, to be changed at will.
func (l *lab) freshTree(files int) tree {
	dir := l.folder()
	writeGenerated(dir, files, "")
	l.commit(dir)
	return tree{dir: dir, edited: generatedName(0)}
}

func generatedName(i int) string {
	return fmt.Sprintf("area%d/part%d/file%d.js", i/2500, i/50, i)
}

func writeGenerated(dir string, files int, variant string) {
	for i := range files {
		line := fmt.Sprintf("export const value%d%s = %d;\n", i, variant, rand.Int())
		writeFile(filepath.Join(dir, generatedName(i)), []byte(strings.Repeat(line, 1+i%40)))
	}
}

func (l *lab) commit(dir string) {
	l.run(dir, "git", "init", "-q")
	l.run(dir, "git", "add", "-A")
	l.run(dir, "git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0", "commit", "-qm", "tree")
	// A checkout that people work in was not written a moment ago.
	time.Sleep(2 * time.Second)
	l.run(dir, "git", "status", "--short")
	l.run("", "sync")
}

// edit appends a line to one file, as saving in an editor would.
func (t tree) edit() {
	file := must(os.OpenFile(filepath.Join(t.dir, t.edited), os.O_WRONLY|os.O_APPEND, 0))
	must(fmt.Fprintf(file, "// %d\n", rand.Int()))
	check(file.Close())
}

// writeNoise writes a file that cannot be compressed.
func writeNoise(path string, size int64) {
	file := must(os.Create(path))
	must(io.CopyN(file, rand.NewChaCha8([32]byte{}), size))
	check(file.Close())
}
