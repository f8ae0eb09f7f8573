package dashboard

import (
	"io"
	"os"

	tea "charm.land/bubbletea/v2"
	"github.com/atotto/clipboard"
	"github.com/pkg/browser"

	"sandbar/ui/dashboard/look"
)

// desktop is what the panel uses of the user's machine besides the engine.
type desktop struct {
	getenv     func(string) string
	ascii      bool
	openURL    func(string) error
	clipboard  func(string) error
	executable func() (string, error)
}

func thisDesktop() desktop {
	browser.Stdout, browser.Stderr = io.Discard, io.Discard
	return desktop{
		getenv: os.Getenv, ascii: !look.ReadsUTF8(os.Getenv),
		openURL: browser.OpenURL, clipboard: clipboard.WriteAll, executable: os.Executable,
	}
}

func (d desktop) inTmux() bool { return d.getenv("TMUX") != "" }

// inPopup relies on tmux giving a pane's id to every process but a popup's.
func (d desktop) inPopup() bool { return d.inTmux() && d.getenv("TMUX_PANE") == "" }

// copy uses every route there is, since OSC 52 is never acknowledged and the
// others do not cross SSH.
func (p *panel) copy(text, what string) {
	p.command(tea.SetClipboard(text))
	p.background(func() func() {
		_ = p.desktop.clipboard(text)
		if p.desktop.inTmux() {
			// By default tmux ignores a program's OSC 52, and sends its own for -w.
			_ = tmux(p.ctx, text, "load-buffer", "-w", "-")
		}
		return nil
	})
	p.say(success, "Copied "+what)
}
