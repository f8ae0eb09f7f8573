// Command screenshots regenerates the pictures in this folder from the real
// program, which it builds and drives in tmux with a home folder of its own. The
// cloud sandboxes in them run on the E2B emulator.
//
// Run it from the top of the repository. It needs Linux, tmux, Node and the DejaVu fonts.
package main

import (
	"fmt"
	"os"
	"runtime"

	"sandbar/model/testenv"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "screenshots:", err)
		os.Exit(1)
	}
}

// check carries an error out of a scene, which then reads as a plain script.
func check(err error) { testenv.Must(0, err) }

func run() (err error) {
	defer func() {
		cause := recover()
		if _, bug := cause.(runtime.Error); bug {
			panic(cause)
		} else if cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	testenv.Must(os.Stat("screenshots/main.go"))
	s := &stage{painter: newPainter()}
	defer s.strike()
	s.build()
	for _, scene := range []func(*stage){demo, populate, wide, logSearch, sidebar, popup, syncPlan, approval, leftovers} {
		scene(s)
	}
	return nil
}
