package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// lab is what one group of rows works with.
type lab struct {
	*fixtures
	ctx      context.Context
	runs     int
	cleanups []func()
}

// failure ends a group. A measurement cannot go on after an error, and checking
// each step by hand would bury what is being measured.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func runGroup(l *lab, group func(*lab)) (err error) {
	defer func() {
		for _, cleanup := range slices.Backward(l.cleanups) {
			cleanup()
		}
		if raised := recover(); raised != nil {
			stopped, ok := raised.(failure)
			if !ok {
				panic(raised)
			}
			err = stopped.error
		}
	}()
	group(l)
	return nil
}

// later has a function run when the group ends.
func (l *lab) later(cleanup func()) { l.cleanups = append(l.cleanups, cleanup) }

// folder returns an empty folder that lasts for the group.
func (l *lab) folder() string {
	dir := must(os.MkdirTemp(l.root, "scratch"))
	l.later(func() { _ = os.RemoveAll(dir) })
	return dir
}

// run runs a program in dir, which may be "", and returns its trimmed output.
func (l *lab) run(dir string, argv ...string) string {
	cmd := exec.CommandContext(l.ctx, argv[0], argv[1:]...)
	cmd.Dir = dir
	return output(cmd)
}

func output(cmd *exec.Cmd) string {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		check(fmt.Errorf("%s: %w: %s", strings.Join(cmd.Args, " "), err, stderr.Bytes()))
	}
	return strings.TrimSpace(string(stdout))
}

// fixtures are made once, and shared by the groups.
type fixtures struct {
	root string
	made map[string]string
}

func (f *fixtures) once(name string, build func(path string)) string {
	if f.made[name] == "" {
		path := filepath.Join(f.root, name)
		build(path)
		f.made[name] = path
	}
	return f.made[name]
}

// program builds a main package as a release is built.
func (l *lab) program(pkg string) string {
	return l.once("bin/"+filepath.Base(pkg), func(path string) {
		cmd := exec.CommandContext(l.ctx, "go", "build", "-ldflags=-s -w", "-o", path, pkg)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		output(cmd)
	})
}

func writeFile(path string, content []byte) {
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, content, 0o644))
}
