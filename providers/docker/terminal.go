package docker

import (
	"context"
	"fmt"
	"io"

	"github.com/moby/moby/client"

	"sandbar/providers"
)

// Terminal implements providers.TerminalOpener.
func (p *provider) Terminal(ctx context.Context, id string, terminal providers.Terminal) (int, error) {
	// Older engines take no size until the script has started.
	prelude := fmt.Sprintf("stty cols %d rows %d 2>/dev/null; ", terminal.Size.Cols, terminal.Size.Rows)
	s, err := p.begin(ctx, id, prelude, terminal.Script, terminal.Env,
		client.ExecCreateOptions{TTY: true, AttachStdin: true, Env: []string{"TERM=xterm-256color"}})
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go s.followSize(ctx, terminal.Resize)
	return s.follow(ctx, "HUP", terminal.Input, func() error {
		_, err := io.Copy(&announcement{session: s, rest: terminal.Output}, untilCut{s.stream.Reader})
		return err
	})
}

func (s *session) followSize(ctx context.Context, sizes <-chan providers.TerminalSize) {
	select {
	case <-s.announced:
	case <-ctx.Done():
	}
	for {
		select {
		case size, open := <-sizes:
			if !open {
				return
			}
			_, _ = s.engine.ExecResize(ctx, s.id, client.ExecResizeOptions{Width: uint(size.Cols), Height: uint(size.Rows)})
		case <-ctx.Done():
			return
		}
	}
}
