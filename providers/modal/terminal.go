package modal

import (
	"context"
	"fmt"
	"io"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

// Terminal sets the size from inside the sandbox, because Modal's terminals are
// fixed at 80 by 24.
func (a *adapter) Terminal(ctx context.Context, id string, session providers.Terminal) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	deviceFile := "/tmp/sandbar-terminal-" + model.RandomHex(16)
	go a.followSize(ctx, id, deviceFile, session.Resize)
	script := "tty >" + deviceFile + "\nstty " + dimensions(session.Size) + "\n" + session.Script
	// Without --foreground the script would be taken off the terminal.
	words := []string{"timeout", "--foreground", "-k", "1", "0"}
	return a.execute(ctx, id, words, providers.Command{
		Script: script, Env: session.Env, Stdin: session.Input, Stdout: session.Output, Stderr: io.Discard,
	}, true)
}

func dimensions(size providers.TerminalSize) string {
	return fmt.Sprintf("cols %d rows %d", size.Cols, size.Rows)
}

func (a *adapter) followSize(ctx context.Context, id, deviceFile string, sizes <-chan providers.TerminalSize) {
	for {
		select {
		case <-ctx.Done():
			return
		case size, ok := <-sizes:
			if !ok {
				return
			}
			// A lost resize is mended by the next, and must not end the session.
			_, _ = a.Run(ctx, id, providers.Command{
				Script: fmt.Sprintf(`until [ -s %[1]s ]; do sleep 0.1; done; stty -F "$(cat %[1]s)" %[2]s`, deviceFile, dimensions(size)),
				Stdout: io.Discard, Stderr: io.Discard, Timeout: 5 * time.Second,
			})
		}
	}
}
