package uitest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Tmux is a tmux server of its own, with one window, as a real terminal to look at.
type Tmux struct {
	Socket string
	env    []string
}

// StartTmux runs a shell command in a window of that size. The server has only
// the given environment, and config for its configuration.
func StartTmux(dir string, env []string, width, height int, config, command string) (*Tmux, error) {
	// A socket's path must be short, which a test's own folder is not.
	folder, err := os.MkdirTemp("", "tmux")
	if err != nil {
		return nil, err
	}
	t := &Tmux{filepath.Join(folder, "socket"), append([]string{"LANG=C.UTF-8", "TERM=xterm-256color", "SHELL=/bin/sh"}, env...)}
	file := filepath.Join(folder, "tmux.conf")
	if err := os.WriteFile(file, []byte("set -s escape-time 0\nset -g status off\n"+config), 0o600); err != nil {
		return nil, err
	}
	_, err = t.Do("-f", file, "new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height), "-c", dir, command)
	return t, err
}

// Attached returns a second server whose window is a client of t. Only through it
// can popups and borders be seen, and key bindings be pressed.
func (t *Tmux) Attached(width, height int) (*Tmux, error) {
	return StartTmux("/", t.env, width, height, "set -g prefix None\n", "TMUX= exec tmux -u -S "+t.Socket+" attach")
}

// Do runs a tmux command, and returns its output.
func (t *Tmux) Do(args ...string) (string, error) {
	cmd := exec.Command("tmux", append([]string{"-u", "-S", t.Socket}, args...)...)
	var problem bytes.Buffer
	cmd.Env, cmd.Stderr = t.env, &problem
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("tmux %s: %w: %s", strings.Join(args, " "), err, problem.Bytes())
	}
	return string(output), nil
}

const patience = 40 * time.Second

// Await waits until the window shows a text, or with shown false until it does not.
func (t *Tmux) Await(text string, shown bool) error {
	for giveUp := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		screen, err := t.Do("capture-pane", "-p")
		if err != nil || strings.Contains(screen, text) == shown {
			return err
		}
		if time.Now().After(giveUp) {
			return fmt.Errorf("waited %s for %q to be shown=%t on:\n%s", patience, text, shown, screen)
		}
	}
}

// Close ends the server, which hangs up on what runs in it.
func (t *Tmux) Close() {
	_, _ = t.Do("kill-server")
	_ = os.RemoveAll(filepath.Dir(t.Socket))
}
