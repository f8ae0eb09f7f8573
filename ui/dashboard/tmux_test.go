package dashboard

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"sandbar/engine"
	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/ui/uitest"
)

// terminal is the built program in a real tmux, beside a sandbox with a running job.
type terminal struct {
	t *testing.T
	*uitest.Tmux
	world *enginetest.World
	row   model.Row
}

func inTmux(t *testing.T, config, command string) terminal {
	testenv.Need(t, "tmux")
	t.Parallel()
	w := enginetest.New(t)
	w.Setenv("PATH", filepath.Dir(uitest.Binary(t))+":"+w.Getenv("PATH"))
	eng, row := w.Create()
	term := terminal{t: t, world: w, row: row}
	_, err := eng.StartJob(t.Context(), row.Ref, engine.JobOptions{Command: `printf '\033[31m%s\033[m\n' "$((6*7)) lines"; sleep 600`})
	term.check(err)
	term.Tmux, err = uitest.StartTmux(w.Dir, w.Environ(), 130, 30, config, command)
	term.check(err)
	t.Cleanup(term.Close)
	return term
}

func (term terminal) check(err error) {
	term.t.Helper()
	if err != nil {
		term.t.Fatal(err)
	}
}

func (term terminal) do(args ...string) string {
	term.t.Helper()
	output, err := term.Do(args...)
	term.check(err)
	return strings.TrimSpace(output)
}

func (term terminal) press(until string, keys ...string) {
	term.t.Helper()
	term.do(append([]string{"send-keys"}, keys...)...)
	term.check(term.Await(until, true))
}

func (term terminal) jobStillRuns() {
	term.t.Helper()
	row, err := term.world.Open().Row(term.row.Ref)
	term.check(err)
	view, err := term.world.Open().ReadJob(term.t.Context(), row.Ref, row.Jobs[0].ID, engine.ReadOptions{})
	if term.check(err); view.State.Status != model.JobRunning {
		term.t.Errorf("the job is %s", view.State.Status)
	}
}

func TestTheManualsTmuxBindings(t *testing.T) {
	page, err := os.ReadFile("../../docs/tmux.md")
	if err != nil {
		t.Fatal(err)
	}
	config := ""
	for _, block := range regexp.MustCompile("(?s)```tmux\n(.*?)```").FindAllSubmatch(page, -1) {
		config += string(block[1])
	}
	inner := inTmux(t, config+"set -g status on\n", "echo ready; exec sh")
	term := inner
	term.Tmux, err = inner.Attached(130, 30)
	term.check(err)
	t.Cleanup(term.Close)
	term.press("1 sandbox · 1 job")

	term.press("42 lines", "C-b", "S")
	term.do("send-keys", "Escape")
	term.check(term.Await("┌", false))
	term.jobStillRuns()

	term.press("Sandboxes", "C-b", "B")
	if width := inner.do("display", "-p", "#{pane_width}"); width != "40" {
		t.Errorf("the sidebar is %s wide", width)
	}
	term.press("● shop")
	term.do("send-keys", "T")
	term.check(inner.Await("Sandboxes", false))
	term.press("in/project", `echo "in/$(basename "$PWD")"`, "Enter")
	term.press("Sandboxes")
}

func TestTheShellAndThePagerGiveThePanelBack(t *testing.T) {
	testenv.Need(t, "less")
	term := inTmux(t, "", "sandbar")
	term.press("42 lines")
	term.press("opening a shell in shop", "t")
	term.press("in/project", `echo "in/$(basename "$PWD")"`, "Enter")
	term.press("42 lines", "exit", "Enter")
	term.press("(END)", "Enter", "o")
	term.press("(END)", "C-c")
	term.press("Sandboxes", "q")
	term.press("Copied", "y")
	term.press("Keys", "?")
}

func TestASignalRestoresTheTerminalAndStopsNoJob(t *testing.T) {
	// SIGABRT ends the program as a panic that nothing recovers does.
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGABRT} {
		t.Run(signal.String(), func(t *testing.T) {
			term := inTmux(t, "", `before=$(stty -g); sh -c 'echo $$ >../pid; exec sandbar'; [ "$before" = "$(stty -g)" ] && echo restored; exec cat`)
			term.press("42 lines")
			term.press("Mouse on", "M")
			text, err := os.ReadFile(filepath.Join(term.world.Dir, "../pid"))
			term.check(err)
			pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
			term.check(err)
			term.check(syscall.Kill(pid, signal))
			term.press("restored")
			if modes := term.do("display", "-p", "#{alternate_on} #{cursor_flag} #{mouse_any_flag}"); modes != "0 1 0" {
				t.Errorf("alternate screen, cursor and mouse are %s", modes)
			}
			report, _ := os.ReadFile(filepath.Join(term.world.Home, ".cache/sandbar/crash.txt"))
			if strings.Contains(string(report), "goroutine") != (signal == syscall.SIGABRT) {
				t.Errorf("the crash report is %q", report)
			}
			term.jobStillRuns()
		})
	}
}

func TestNoColor(t *testing.T) {
	term := inTmux(t, "", "NO_COLOR=1 sandbar")
	term.press("42 lines")
	screen := term.do("capture-pane", "-p", "-e")
	if coloured := regexp.MustCompile(`\x1b\[([0-9]+;)*([34][0-8]|9[0-7])[;m]`); coloured.MatchString(screen) || !strings.Contains(screen, "▌") {
		t.Errorf("the screen has colour, or no cursor:\n%q", screen)
	}
}
