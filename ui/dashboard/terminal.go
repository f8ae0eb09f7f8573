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
	return cmd
}

// handOver gives the terminal to a program, and takes it back afterwards.
func (p *panel) handOver(cmd *exec.Cmd, done func(error)) {
	p.command(tea.ExecProcess(cmd, func(err error) tea.Msg {
		p.mail.post(func() { done(err) })
		return nil
	}))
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

// ownFailure is the exit code with which sandbar says that it failed itself.
const ownFailure = 125

func (p *panel) shellHere(row model.Row) {
	p.withShellCommand(row, func(argv []string) {
		// The message of a failure would otherwise vanish behind the returning panel.
		script := fmt.Sprintf(`"$@"; [ $? -ne %d ] || { printf 'Press enter to go back. '; read -r _; }`, ownFailure)
		p.handOver(p.child("sh", append([]string{"-c", script, "sh"}, argv...)...), func(err error) {
			if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
				p.fail("Failed opening a shell", err)
			}
		})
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
		script := fmt.Sprintf(`"$@"; [ $? -ne %d ] || { printf 'Press enter to close. '; read -r _; }`, ownFailure)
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
	cmd := p.child("sh", "-c", pager)
	// -+F undoes a setting that would close less at once on a short log.
	cmd.Env, cmd.Stdin = append(os.Environ(), "LESS="+p.desktop.getenv("LESS")+" -R -+F"), reader
	p.background(func() func() {
		_ = writer.CloseWithError(logview.Export(p.ctx, path, writer, strings.Contains(pager, "less")))
		return nil
	})
	p.handOver(cmd, func(err error) {
		if _ = reader.Close(); err != nil {
			p.fail("Failed opening the pager", fmt.Errorf("%s: %w; set PAGER to a program that is installed", pager, err))
		}
	})
}
