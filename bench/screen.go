package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"charm.land/cvt"
	"github.com/creack/pty"
)

// screen is a program running in an emulated terminal.
type screen struct {
	cmd      *exec.Cmd
	keyboard *os.File
	drawn    chan struct{}

	mu       sync.Mutex
	terminal *cvt.Emulator
}

const screenCols, screenRows = 120, 40

func (l *lab) openScreen(cmd *exec.Cmd) *screen {
	cmd.Env = append(cmd.Env, "TERM=xterm-256color", "LANG=C.UTF-8")
	s := &screen{cmd: cmd, drawn: make(chan struct{}, 1), terminal: cvt.NewEmulator(screenCols, screenRows)}
	l.later(s.close)
	return s
}

func (s *screen) start() {
	s.keyboard = must(pty.StartWithSize(s.cmd, &pty.Winsize{Cols: screenCols, Rows: screenRows}))
	// The terminal's answers to queries.
	go func() { _, _ = io.Copy(s.keyboard, s.terminal) }()
	go func() { _, _ = io.Copy(s, s.keyboard) }()
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.drawn <- struct{}{}:
	default:
	}
	return s.terminal.Write(p)
}

func (s *screen) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.terminal.String()
}

// await returns once the screen shows text, or with shown false, shows it no more.
func (s *screen) await(text string, shown bool) {
	for giveUp := time.After(time.Minute); strings.Contains(s.text(), text) != shown; {
		select {
		case <-s.drawn:
		case <-giveUp:
			check(fmt.Errorf("waited in vain for %q on this screen:\n%s", text, s.text()))
		}
	}
}

func (s *screen) press(keys string) { must(s.keyboard.WriteString(keys)) }

func (s *screen) close() {
	if s.keyboard != nil {
		_, _, _ = s.cmd.Process.Signal(syscall.SIGTERM), s.cmd.Wait(), s.keyboard.Close()
	}
}
