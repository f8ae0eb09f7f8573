package providers

import (
	"cmp"
	"context"
	"errors"

	"sandbar/model"
)

// RequireRunning returns ErrNotRunning, with the reason, unless the sandbox runs.
func (i Info) RequireRunning() error {
	if i.State == model.Running {
		return nil
	}
	return Errorf(ErrNotRunning, "it is %s", cmp.Or(i.Detail, string(i.State)))
}

// Explain looks a sandbox up after a failure that does not name its cause. If
// the sandbox is gone or stopped it says so, and otherwise returns the failure.
func Explain(ctx context.Context, p Provider, id string, failure error) error {
	info, err := p.Get(ctx, id)
	switch {
	case errors.Is(err, ErrNotFound):
		return err
	case err != nil:
		return failure
	}
	return cmp.Or(info.RequireRunning(), failure)
}
