package cli_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"sandbar/engine"
	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/providers/wire"
	"sandbar/ui/uitest"
)

func program(t *testing.T, w *enginetest.World, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), uitest.Binary(t), args...)
	cmd.Dir, cmd.Env = w.Dir, w.Environ()
	return cmd
}

// firstLine starts a program, and returns once it has printed a line.
func firstLine(t *testing.T, cmd *exec.Cmd) (string, io.Closer) {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(line), stdout
}

func TestEndingARun(t *testing.T) {
	for _, c := range []struct {
		flag   string
		signal syscall.Signal
		state  model.State
		status model.JobStatus
	}{
		{"--new", syscall.SIGINT, model.Running, model.JobCancelled},
		{"--new", syscall.SIGTERM, model.Running, model.JobRunning},
		{"--watch", syscall.SIGINT, model.Running, model.JobCancelled},
		{"--rm", syscall.SIGINT, model.Terminated, model.JobCancelled},
		{"--rm", syscall.SIGTERM, model.Terminated, model.JobLost},
		{"--rm", syscall.SIGPIPE, model.Terminated, model.JobLost},
	} {
		t.Run(c.flag+" "+c.signal.String(), func(t *testing.T) {
			t.Parallel()
			w := enginetest.New(t)
			cmd := program(t, w, "run", c.flag, "while echo up; do sleep 0.05; done")
			if _, stdout := firstLine(t, cmd); c.signal == syscall.SIGPIPE {
				stdout.Close()
			} else if err := cmd.Process.Signal(c.signal); err != nil {
				t.Fatal(err)
			}
			_ = cmd.Wait()
			eng := w.Open()
			row, err := eng.Find("shop")
			if err != nil {
				t.Fatal(err)
			}
			view, err := eng.ReadJob(t.Context(), row.Ref, "", engine.ReadOptions{})
			if code := cmd.ProcessState.ExitCode(); err != nil || code != 128+int(c.signal) || row.State != c.state || view.State.Status != c.status {
				t.Errorf("exit %d, with the sandbox %s and the job %s: %v", code, row.State, view.State.Status, err)
			}
		})
	}
}

func TestServingPrintsTheLinkFirst(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t)
	w.Create()
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Transport: wire.Transport, Jar: jar}
	address := ""
	// The second process is reached at the first one's address, with no new link.
	for range 2 {
		cmd := program(t, w, "preview", "3000", "--serve", "--wait", "1ms")
		link, _ := firstLine(t, cmd)
		if address == "" {
			address = link
		}
		response, err := browser.Get(address)
		if err != nil {
			t.Fatal(err)
		}
		page, _ := io.ReadAll(response.Body)
		if response.Body.Close(); !strings.Contains(string(page), "nothing listening") {
			t.Errorf("the page is %q", page)
		}
		if err := cmd.Process.Signal(syscall.SIGINT); err != nil || cmd.Wait() != nil {
			t.Errorf("Ctrl-C gave %v, %s", err, cmd.ProcessState)
		}
	}
}

func TestOnATerminal(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t)
	w.Create()

	job := program(t, w, "exec", `printf '\033]0;title\a\033[2J\033[31mred'`)
	screen, err := pty.Start(job)
	if err != nil {
		t.Fatal(err)
	}
	shown, _ := io.ReadAll(screen)
	if screen.Close(); job.Wait() != nil || string(shown) != "\x1b[31mred\x1b[m\r\n" {
		t.Errorf("a job showed %q", shown)
	}

	shell := program(t, w, "shell")
	if screen, err = pty.StartWithSize(shell, &pty.Winsize{Rows: 20, Cols: 70}); err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	defer time.AfterFunc(time.Minute, func() { _ = shell.Process.Kill() }).Stop()
	lines := bufio.NewScanner(screen)
	await := func(want string) {
		for lines.Scan() {
			if strings.Contains(lines.Text(), want) {
				return
			}
		}
		t.Fatalf("the shell never showed %q", want)
	}
	_, _ = screen.WriteString(`stty size; until [ "$(stty size)" = '30 90' ]; do sleep 0.02; done; echo "in $PWD"; exit 7` + "\n")
	await("20 70")
	_ = pty.Setsize(screen, &pty.Winsize{Rows: 30, Cols: 90})
	await("in /home/user/project")
	if _ = shell.Wait(); shell.ProcessState.ExitCode() != 7 {
		t.Errorf("the shell ended with %s", shell.ProcessState)
	}
}
