package dashboard

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/ui/dashboard/logview"
)

func tmux(ctx context.Context, input string, args ...string) error {
	cmd := exec.CommandContext(ctx, "tmux", args...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("tmux: %s", cmp.Or(string(bytes.TrimSpace(output)), err.Error()))
	}
	return nil
}

// child is a program that is asked to end, not killed, when the panel has to: it
// has a terminal to restore too.
func (p *panel) child(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.ctx, program, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = time.Second
	return cmd
}

// onReturn is for when the panel has the terminal back from a program.
func (p *panel) onReturn(done func(error)) tea.ExecCallback {
	return func(err error) tea.Msg {
		p.mail.post(func() { done(err) })
		return nil
	}
}

// withShellCommand finds the command line that opens a sandbox's shell.
func (p *panel) withShellCommand(row model.Row, use func(argv []string)) {
	if !p.eng.Capabilities(row.Ref).Terminal {
		p.say(warning, row.Provider+" has no terminal; run commands as jobs instead")
		return
	}
	p.start(&task{doing: "opening a shell", row: row, work: func(_ context.Context, eng *engine.Engine) (func(), error) {
		self, err := p.desktop.executable()
		if err != nil {
			return nil, err
		}
		return func() {
			use([]string{self, "shell", "--dir", eng.Checkout().Dir, "--account", row.Account, "--", row.ID})
		}, nil
	}})
}

// When sandbar itself fails, the screen is held: its message would vanish with it.
const (
	ownFailure = 125
	holdPrompt = "Press enter to go back. "
)

// shellSession is `sandbar shell` on the panel's own terminal.
type shellSession struct{ *exec.Cmd }

func (s shellSession) SetStdin(r io.Reader)  { s.Stdin = r }
func (s shellSession) SetStdout(w io.Writer) { s.Stdout = w }
func (s shellSession) SetStderr(w io.Writer) { s.Stderr = w }

func (s shellSession) Run() error {
	err := s.Cmd.Run()
	exit, ran := errors.AsType[*exec.ExitError](err)
	if !ran {
		return err
	}
	if exit.ExitCode() == ownFailure {
		fmt.Fprint(s.Stdout, holdPrompt)
		_, _ = fmt.Fscanln(s.Stdin)
	}
	return nil
}

func (p *panel) shellHere(row model.Row) {
	p.withShellCommand(row, func(argv []string) {
		p.command(tea.Exec(shellSession{p.child(argv[0], argv[1:]...)}, p.onReturn(func(err error) {
			if err != nil {
				p.fail("Failed opening a shell", err)
			}
		})))
	})
}

func (p *panel) shellBeside(row model.Row) {
	if !p.desktop.inTmux() {
		p.shellHere(row)
		return
	}
	args := []string{"split-window"}
	if p.width >= 2*wideFrom {
		args = append(args, "-h")
	} else if p.width < wideFrom {
		// Half of a sidebar is no use, so the pane spans the window.
		args = append(args, "-f")
	}
	// A new pane has the server's environment, which may lead to other records.
	for _, name := range []string{"HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"} {
		args = append(args, "-e", name+"="+p.desktop.getenv(name))
	}
	p.withShellCommand(row, func(argv []string) {
		script := fmt.Sprintf(`"$@"; [ $? -ne %d ] || { printf '%s'; read -r _; }`, ownFailure, holdPrompt)
		for _, arg := range append([]string{"sh", "-c", script, "sh"}, argv...) {
			if before, ends := strings.CutSuffix(arg, ";"); ends {
				// To tmux, an argument that ends in a semicolon ends the command.
				arg = before + `\;`
			}
			args = append(args, arg)
		}
		fetch(p.ctx, p, func() (none struct{}, err error) { return none, tmux(p.ctx, "", args...) }, func(_ struct{}, err error) {
			if err != nil {
				p.fail("Failed opening a pane", err)
			} else if p.desktop.inPopup() {
				p.quit()
			}
		})
	})
}

// page shows a log in the user's pager, cleaned as it is for the screen.
func (p *panel) page(path string) {
	pager := cmp.Or(p.desktop.getenv("PAGER"), "less")
	reader, writer := io.Pipe()
	// The trap leaves Ctrl-C to the pager.
	cmd := p.child("sh", "-c", "trap : INT; "+pager)
	// -+F undoes a setting that would close less at once on a short log.
	cmd.Env, cmd.Stdin = append(os.Environ(), "LESS="+p.desktop.getenv("LESS")+" -R -+F"), reader
	p.background(func() func() {
		_ = writer.CloseWithError(logview.Export(p.ctx, path, writer, strings.Contains(pager, "less")))
		return nil
	})
	p.command(tea.ExecProcess(cmd, p.onReturn(func(err error) {
		const notRunnable, notFound = 126, 127
		if _ = reader.Close(); cmd.ProcessState == nil || cmd.ProcessState.ExitCode() == notRunnable || cmd.ProcessState.ExitCode() == notFound {
			p.fail("Failed opening the pager", fmt.Errorf("%s: %w; set PAGER to a program that is installed", pager, err))
		}
	})))
}
