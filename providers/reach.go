package providers

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"sandbar/model"
)

// CheckID refuses an id that could not be one segment of a path or a host name.
func CheckID(id string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	if id == "" || strings.Trim(id, allowed) != "" {
		return Errorf(ErrRefused, "%q is not a sandbox id", id)
	}
	return nil
}

// Usable is RequireRunning for a provider whose pending sandboxes are worth
// waiting for, and which still describes those that have ended.
func (i Info) Usable() error {
	switch {
	case i.State == model.Terminated:
		return Errorf(ErrNotFound, "it has ended")
	case i.State == model.Pending && !i.Broken:
		return Errorf(ErrBusy, "the sandbox is %s", cmp.Or(i.Detail, "starting"))
	}
	return i.RequireRunning()
}

// Note remembers a sandbox while it is running, and forgets it otherwise.
func (m *Memo[T]) Note(info Info, value T) {
	if info.State == model.Running {
		m.Put(info.ID, value)
	} else {
		m.Forget(info.ID)
	}
}

// Use makes a call into a sandbox with what p.Get noted of it, looking it up first
// if need be. A proxy's errors do not tell a fault from a sandbox that is paused
// or gone, so after such an error it asks p.Get which it was.
func (m *Memo[T]) Use(ctx context.Context, p Provider, id string, call func(T) error) error {
	value, known := m.Get(id)
	if !known {
		info, err := p.Get(ctx, id)
		if err != nil {
			return err
		}
		if err := info.Usable(); err != nil {
			return err
		}
		if value, known = m.Get(id); !known {
			return ErrNotRunning
		}
	}
	err := call(value)
	_, classified := errors.AsType[*Error](err)
	if !classified || errors.Is(err, ErrNoFile) || errors.Is(err, ErrTimeout) || errors.Is(err, ErrRateLimited) {
		return err
	}
	info, lookupErr := p.Get(ctx, id)
	if errors.Is(lookupErr, ErrNotFound) {
		m.Forget(id)
		return lookupErr
	}
	// ErrBusy would claim that nothing was done, which a lookup cannot show.
	if cause := info.Usable(); lookupErr == nil && cause != nil && !errors.Is(cause, ErrBusy) {
		return cause
	}
	if errors.Is(err, ErrNotFound) {
		return Errorf(ErrUnavailable, "it was not found, but a lookup does not confirm that")
	}
	return err
}

// ListPages joins the pages of a list. Fetch is given "" first, and then each
// cursor that it returns, until that is "".
func ListPages(fetch func(cursor string) (page []Info, next string, err error)) ([]Info, error) {
	var all []Info
	listed, asked := map[string]bool{}, map[string]bool{}
	for cursor := ""; !asked[cursor]; {
		asked[cursor] = true
		page, next, err := fetch(cursor)
		if err != nil {
			return nil, err
		}
		for _, info := range page {
			if !listed[info.ID] && info.State != model.Terminated {
				listed[info.ID], all = true, append(all, info)
			}
		}
		if cursor = next; cursor == "" {
			return all, nil
		}
	}
	return nil, Errorf(ErrUnavailable, "the pages of the list go round in a circle")
}

// Forward passes on the session's keys and sizes, each in order, until ctx ends.
// It does not wait: a failure to send shows as the end of the session's output.
func (t Terminal) Forward(ctx context.Context, send func(keys []byte) error, resize func(TerminalSize) error) {
	go func() {
		keys := make([]byte, 16<<10)
		for t.Input != nil {
			n, err := t.Input.Read(keys)
			if ctx.Err() != nil {
				return
			}
			if n > 0 {
				_ = send(keys[:n])
			}
			if err != nil {
				return
			}
		}
	}()
	go func() {
		for {
			select {
			case size, open := <-t.Resize:
				if !open {
					return
				}
				_ = resize(size)
			case <-ctx.Done():
				return
			}
		}
	}()
}

// ExpiryLabel returns a deadline as the value of ExpiresAtLabel.
func ExpiryLabel(deadline time.Time) string { return deadline.UTC().Format("2006-01-02T15:04:05.000Z") }
