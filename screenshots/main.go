// Command screenshots regenerates the pictures in this folder from the real
// program, which it builds and drives in tmux with a home folder of its own. The
// cloud sandboxes in them run on the E2B emulator.
//
// Run it from the top of the repository. It needs Linux, tmux, Node and the DejaVu fonts.
package main

import (
	"fmt"
	"os"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "screenshots:", err)
		os.Exit(1)
	}
}

// failure carries an error out of a scene, which then reads as a plain script.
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

func run() (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			failed, ours := cause.(failure)
			if !ours {
				panic(cause)
			}
			err = failed.error
		}
	}()
	must(os.Stat("screenshots/main.go"))
	s := &stage{painter: newPainter()}
	defer s.strike()
	s.build()
	for _, scene := range []func(*stage){demo, populate, wide, logSearch, sidebar, popup, syncPlan, approval, leftovers} {
		scene(s)
	}
	return nil
}
