package managed

import (
	"context"
	"errors"
	"io"
	"time"

	"sandbar/providers"
	"sandbar/providers/wire"
)

const (
	// shortRun is the longest run that the server makes in a single call to every
	// provider. It starts a longer one and then polls for it.
	shortRun = 25 * time.Second
	// killGrace lets the line's own timeout act first, since each provider reports
	// the server's in another way.
	killGrace = 5 * time.Second
)

type runInput struct {
	sandboxRef
	Command   string            `json:"command"`
	TimeoutMs int64             `json:"timeoutMs"`
	Env       map[string]string `json:"env,omitempty"`
}

type runOutput struct {
	ExitCode *int   `json:"exitCode"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
}

func (a *adapter) Run(ctx context.Context, id string, cmd providers.Command) (int, error) {
	limit := cmd.Timeout + killGrace
	input := runInput{sandboxRef{id}, cmd.Line(), limit.Milliseconds(), wire.Reveal(cmd.Env)}
	started := time.Now()
	output, err := mutate[runOutput](ctx, a.api.Hiding(cmd.Env), "sandbox.run", input)
	switch {
	case errors.Is(err, errProviderLimit) && limit > shortRun:
		return 0, providers.Errorf(providers.ErrUnavailable, "the command may have started: %v", err)
	case err != nil:
		return 0, a.explain(ctx, id, err, err)
	case output.ExitCode == nil:
		return 0, wire.Malformed("the exit code")
	}
	if _, err := io.WriteString(cmd.Stdout, output.Stdout); err != nil {
		return 0, err
	}
	if _, err := io.WriteString(cmd.Stderr, output.Stderr); err != nil {
		return 0, err
	}
	return cmd.Outcome(*output.ExitCode, started)
}
