package opencomputer

import (
	"context"
	"math"
	"net/http"
	"time"

	"sandbar/providers"
	"sandbar/providers/wire"
)

const killGrace = 10 * time.Second

type execRequest struct {
	Cmd     string            `json:"cmd"`
	Args    []string          `json:"args"`
	Envs    map[string]string `json:"envs,omitempty"`
	Timeout int               `json:"timeout"`
}

func (a *adapter) Run(ctx context.Context, id string, cmd providers.Command) (int, error) {
	check, first := a.checkAwake, dropPauseNote
	if cmd.Passive {
		check, first = a.checkRunning, heedPauseNote()
	}
	if err := check(ctx, id); err != nil {
		return 0, err
	}
	code, err := a.execute(ctx, id, first, cmd)
	if err != nil {
		return 0, a.explain(ctx, id, err)
	}
	a.sawAwake(id)
	return code, nil
}

// execute runs first and then the command. It keeps the service's own timeout from
// being reached, because that one kills every process in the sandbox, other jobs included.
func (a *adapter) execute(ctx context.Context, id, first string, cmd providers.Command) (int, error) {
	request := execRequest{
		Cmd:     "sh",
		Args:    []string{"-c", first + cmd.Line()},
		Envs:    wire.Reveal(cmd.Env),
		Timeout: int(math.Ceil((cmd.Timeout + killGrace).Seconds())),
	}
	started := time.Now()
	result, err := wire.Send[wire.Finished](ctx, a.api.Hiding(cmd.Env), at(http.MethodPost, id, "/exec/run"), request)
	if err != nil {
		return 0, err
	}
	if result.ExitCode == nil {
		return 0, wire.Malformed("the exit code")
	}
	if result.Stderr == pauseComplaint {
		return 0, a.sleepAgain(ctx, id)
	}
	if err := result.Relay(cmd); err != nil {
		return 0, err
	}
	if *result.ExitCode < 0 {
		// The service does not say which signal it was.
		return cmd.Outcome(128+9, started)
	}
	return cmd.Outcome(*result.ExitCode, started)
}
