package engine

import (
	"context"
	"errors"
	"slices"

	"sandbar/engine/preview"
	"sandbar/model"
	"sandbar/providers"
)

// PreviewHealth asks a port once how it stands, and never resumes the sandbox. Unless
// a user asked, it leaves alone a sandbox that a request would keep awake.
func (e *Engine) PreviewHealth(ctx context.Context, ref model.Ref, port int, asked bool) (model.Health, error) {
	row, err := e.Row(ref)
	switch {
	case err != nil:
		return model.Health{}, err
	case row.State == model.Paused || row.State == model.Terminated || row.State == model.Deleting:
		return healthOf(notRunningError(row)), nil
	case !asked && e.Capabilities(ref).SleepsWhenIdle:
		return model.Health{State: model.NotChecked}, nil
	}
	seen, err := e.upstream(ref, port).Probe(ctx)
	return e.diagnosePort(ctx, ref, seen, err), ctx.Err()
}

// diagnosePort asks after the sandbox of a port that did not answer, since gateways
// answer alike for a closed port and for a sandbox that is gone.
func (e *Engine) diagnosePort(ctx context.Context, ref model.Ref, seen model.Health, err error) model.Health {
	if err == nil && !answers(seen) && e.Capabilities(ref).LifecycleCallsPerHour == 0 {
		var row model.Row
		if _, row, err = e.current(ctx, ref); err == nil {
			err = notRunningError(row)
		}
	}
	if err != nil {
		return healthOf(err)
	}
	return seen
}

func healthOf(err error) model.Health {
	state := model.Unreachable
	switch {
	case errors.Is(err, ErrGone):
		state = model.SandboxGone
	case errors.Is(err, ErrPaused):
		state = model.SandboxPaused
	case errors.Is(err, providers.ErrAuth):
		state = model.AuthRefused
	}
	return model.Health{State: state, Advice: err.Error()}
}

// ListeningPorts lists the ports that can be previewed and on which something
// listens. Unless a user asked, it lists none where a request keeps a sandbox awake.
func (e *Engine) ListeningPorts(ctx context.Context, ref model.Ref, asked bool) ([]model.Listener, error) {
	if !asked && e.Capabilities(ref).SleepsWhenIdle {
		return nil, nil
	}
	at, err := e.attach(ctx, ref, looking)
	if err != nil {
		return nil, err
	}
	listeners, err := preview.Listeners(ctx, at.box)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(listeners, func(listener model.Listener) bool { return at.owner.checkPort(listener.Port) != nil }), nil
}
