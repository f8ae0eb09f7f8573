package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

const (
	destroyLimit = 30 * time.Second
	// lastLook is for confirming a deletion that took all of the time, as many files can.
	lastLook = 2 * time.Second
)

// Destroy deletes a sandbox, and succeeds only once its provider confirms that
// it is gone. A failed destroy leaves it listed and can be repeated.
func (e *Engine) Destroy(ctx context.Context, ref model.Ref) (model.Row, error) {
	row, err := e.Row(ref)
	if err != nil {
		return model.Row{}, err
	}
	own, err := e.ownerOf(ctx, row, &configCache{})
	if err != nil && row.State == model.Terminated {
		return row, nil
	} else if err != nil {
		return row, fmt.Errorf("destroy %s: %w", row.Name, err)
	}
	settled, err := e.guardAgentWork(ctx, row)
	if err != nil {
		return row, err
	}
	e.keepLogs(ctx, row)
	gone, err := e.destroy(ctx, own, row)
	if errors.Is(err, errGoneUnrecorded) {
		e.notice("%s: %v", row.Name, err)
		record := *row.Sandbox
		record.State, row.Sandbox = model.Terminated, &record
		return row, nil
	} else if err != nil {
		return row, fmt.Errorf("destroy %s: %w", row.Name, err)
	}
	if settled {
		_ = os.RemoveAll(string(e.staging(ref)))
	}
	return gone, nil
}

func (e *Engine) destroy(ctx context.Context, own owner, row model.Row) (model.Row, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, destroyLimit,
		fmt.Errorf("%s has not confirmed the deletion within %s; the sandbox stays listed, so try again", own.Definition.Title, destroyLimit))
	defer cancel()
	e.step("destroying %s", row.Name)
	if !own.sure {
		// Once the key has seen the sandbox, its "not found" will mean something.
		if _, err := e.look(ctx, own, row.Ref); errors.Is(err, ErrUnconfirmed) && row.State == model.Terminated {
			return row, nil
		} else if err != nil {
			return row, err
		}
		own.sure = true
	}
	switch err := own.client.Destroy(ctx, row.ID); {
	case errors.Is(err, providers.ErrNotFound) && row.State == model.Terminated:
		return row, nil
	case errors.Is(err, providers.ErrNotFound):
	case ctx.Err() != nil && err == nil:
		ctx, cancel = context.WithTimeoutCause(context.WithoutCancel(ctx), lastLook, context.Cause(ctx))
		defer cancel()
	case ctx.Err() != nil:
		return row, context.Cause(ctx)
	case err != nil:
		return row, err
	}
	e.stops.signal(row.Ref)
	// Best effort: on a full disk the deletion must still be confirmed.
	_, _ = e.store.Update(row.Ref, func(record *model.Sandbox) error {
		if record.State == model.Terminated {
			return records.ErrUnchanged
		}
		record.State = model.Deleting
		return nil
	})
	latest, err := e.look(ctx, own, row.Ref)
	if err != nil {
		return row, err
	}
	return e.await(ctx, own, latest, func(row model.Row) bool { return row.State == model.Terminated })
}

// Forget marks a sandbox as gone without asking its provider, for one whose key
// is lost. If it does still exist, a refresh with that key lists it again.
func (e *Engine) Forget(ref model.Ref) (model.Row, error) { return e.markGone(ref) }

// erase removes every local trace of a sandbox.
func (e *Engine) erase(ref model.Ref) error {
	return errors.Join(e.store.Remove(ref), os.RemoveAll(e.paths.SandboxState(ref)), os.RemoveAll(e.paths.SandboxCache(ref)))
}
