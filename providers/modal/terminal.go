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
	// The keys go as the command's input, and so only the sizes are forwarded.
	providers.Terminal{Resize: session.Resize}.Forward(ctx, nil, func(size providers.TerminalSize) error {
		_, err := a.Run(ctx, id, providers.Command{
			Script: fmt.Sprintf(`until [ -s %[1]s ]; do sleep 0.1; done; stty -F "$(cat %[1]s)" %[2]s`, deviceFile, dimensions(size)),
			Stdout: io.Discard, Stderr: io.Discard, Timeout: 5 * time.Second,
		})
		return err
	})
	pidFile := deviceFile + ".pid"
	script := fmt.Sprintf("echo $$ >%s; stty %s; tty >%s\n%s", pidFile, dimensions(session.Size), deviceFile, session.Script)
	return a.execute(ctx, id, program{argv: []string{"sh", "-c", script}, terminal: true, mark: newMark(), stop: `kill -HUP "$(cat ` + pidFile + `)"`},
		providers.Command{Env: session.Env, Stdin: session.Input, Stdout: session.Output, Stderr: io.Discard})
}

func dimensions(size providers.TerminalSize) string {
	return fmt.Sprintf("cols %d rows %d", size.Cols, size.Rows)
}
