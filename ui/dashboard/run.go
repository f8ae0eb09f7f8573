// Package dashboard is the panel. It only presents the engine: Update changes
// state and never waits, and whatever can wait runs in the background and posts
// its outcome back.
package dashboard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/term"

	"sandbar/engine"
	"sandbar/model"
)

// Options is how the panel starts.
type Options struct {
	// All shows the sandboxes of every project.
	All bool
	// Sidebar shows the list alone, and never calls a provider unasked.
	Sidebar bool
	// Account is where new sandboxes are made; "" is the configured one.
	Account string
}

// Run shows the panel on this process's terminal until the user quits or ctx ends.
func Run(ctx context.Context, eng *engine.Engine, options Options) error {
	p := newPanel(ctx, eng, options, thisDesktop())
	// Known from the start, the size lets the very first frame be the real one.
	p.width, p.height, _ = term.GetSize(os.Stdout.Fd())
	p.followRecords()
	defer restoreAfterCrash(filepath.Join(eng.Paths().Cache, "crash.txt"))()
	defer p.keepDeadlines()()
	// At the default rate, a list that just misses the first frame shows 17 ms later.
	_, err := tea.NewProgram(p, tea.WithContext(ctx), tea.WithFPS(120)).Run()
	p.shutDown(func() { fmt.Fprintln(os.Stderr, "sandbar: waiting for a sandbox to be destroyed") })
	if ctx.Err() != nil && !errors.Is(err, tea.ErrProgramPanic) {
		return context.Cause(ctx)
	} else if errors.Is(err, tea.ErrInterrupted) {
		return nil
	}
	return err
}

// shutDown stops the background work. It waits for a destroy, and for a cancelled
// create to take its sandbox down, since either could leave something billing.
func (p *panel) shutDown(slow func()) {
	p.stop()
	defer time.AfterFunc(time.Second, slow).Stop()
	p.clock.Stop()
	p.workers.Wait()
}

// keepDeadlines takes the final snapshots that fall due. Stopping waits for one
// that has begun, by when the terminal is an ordinary one again.
func (p *panel) keepDeadlines() (stop func()) {
	return p.eng.As(engine.Caller{Report: func(notice engine.Notice) {
		if p.ctx.Err() != nil {
			fmt.Fprintln(os.Stderr, "sandbar: "+model.Printable(notice.Text))
		} else {
			p.mail.post(func() { p.say(warning, notice.Text) })
		}
	}}).KeepDeadlines(time.Second)
}
