package managed

import (
	"context"
	"errors"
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

func (a *adapter) Run(ctx context.Context, id string, cmd providers.Command) (int, error) {
	limit := cmd.Timeout + killGrace
	input := runInput{sandboxRef{id}, cmd.Line(), limit.Milliseconds(), wire.Reveal(cmd.Env)}
	started := time.Now()
	output, err := mutate[wire.Finished](ctx, a.api.Hiding(cmd.Env), "sandbox.run", input)
	switch {
	case errors.Is(err, errProviderLimit) && limit > shortRun:
		return 0, providers.Errorf(providers.ErrUnavailable, "the command may have started: %v", err)
	case err != nil:
		return 0, a.explain(ctx, id, err, err)
	case output.ExitCode == nil:
		return 0, wire.Malformed("the exit code")
	}
	if err := output.Relay(cmd); err != nil {
		return 0, err
	}
	return cmd.Outcome(*output.ExitCode, started)
}
