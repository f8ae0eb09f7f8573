package providers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// Client is an adapter with retries, pacing and time limits. The engine reaches
// providers only through it. An optional call that the capabilities do not
// declare fails with ErrUnsupported.
type Client struct {
	Capabilities Capabilities
	adapter      Provider
	// inside paces the calls that act in a sandbox, and pacer all others.
	pacer, inside *pacer
}

// NewClient wraps an adapter.
func NewClient(adapter Provider, capabilities Capabilities) *Client {
	c := &Client{Capabilities: capabilities, adapter: adapter, pacer: &pacer{}}
	c.inside = c.pacer
	if capabilities.LifecycleCallsPerHour > 0 {
		// That budget running out must not stop work in the sandboxes.
		c.inside = &pacer{}
	}
	return c
}

// How long one attempt may take before it counts as hung.
const (
	lookupLimit   = 20 * time.Second
	changeLimit   = 2 * time.Minute
	transferLimit = 5 * time.Minute
	buildLimit    = 35 * time.Minute
	// replyGrace is what a provider may add to a command's own timeout.
	replyGrace = 90 * time.Second
)

// Create never repeats a request that may have worked: after an unclear failure
// it looks the token up instead. An Info with an ID beside an error names a
// sandbox that exists and must be destroyed.
func (c *Client) Create(ctx context.Context, spec Spec) (Info, error) {
	var info Info
	err := c.pacer.call(ctx, buildLimit, func(ctx context.Context) (err error) {
		info, err = c.adapter.Create(ctx, spec)
		return err
	}, func(err error) bool { return info.ID == "" && nothingDone(err) })
	if info.ID == "" && errors.Is(err, ErrRefused) && !errors.Is(err, ErrUnsent) {
		// A request that was repeated on the way is refused for the name that it took itself.
		if found, ok := c.findCreated(ctx, spec.Token, 0); ok {
			return found, nil
		}
	}
	if err == nil || info.ID != "" || !OutcomeUnknown(err) {
		return info, err
	}
	// A cancelled create may have made a sandbox too.
	searchCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupLimit)
	defer cancel()
	if found, ok := c.findCreated(searchCtx, spec.Token, 0, 500*time.Millisecond, 2*time.Second); ok {
		return found, ctx.Err()
	}
	return Info{}, err
}

// findCreated asks after each wait, because lists lag behind creates.
func (c *Client) findCreated(ctx context.Context, token string, waits ...time.Duration) (Info, bool) {
	for _, wait := range waits {
		if Sleep(ctx, wait) != nil {
			break
		}
		listed, err := c.List(ctx)
		if err != nil {
			break
		}
		for _, info := range listed {
			if info.MadeWith(token) {
				return info, true
			}
		}
	}
	return Info{}, false
}

// MadeWith reports whether the sandbox came from the create with that token.
func (i Info) MadeWith(token string) bool {
	return len(i.Token) >= 8 && strings.HasPrefix(token, i.Token)
}

// Get is Provider.Get.
func (c *Client) Get(ctx context.Context, id string) (info Info, err error) {
	err = c.pacer.call(ctx, lookupLimit, func(ctx context.Context) (err error) {
		info, err = c.adapter.Get(ctx, id)
		return err
	}, passing)
	return info, err
}

// List is Provider.List.
func (c *Client) List(ctx context.Context) (listed []Info, err error) {
	err = c.pacer.call(ctx, 2*lookupLimit, func(ctx context.Context) (err error) {
		listed, err = c.adapter.List(ctx)
		return err
	}, passing)
	return listed, err
}

// Destroy is Provider.Destroy.
func (c *Client) Destroy(ctx context.Context, id string) error {
	return c.pacer.call(ctx, lookupLimit, func(ctx context.Context) error {
		return c.adapter.Destroy(ctx, id)
	}, passing)
}

// Run is Provider.Run. It is repeated only when the script surely did not start.
func (c *Client) Run(ctx context.Context, id string, cmd Command) (code int, err error) {
	var limit time.Duration
	if cmd.Timeout > 0 {
		limit = cmd.Timeout + replyGrace
	}
	err = c.inside.call(ctx, limit, func(ctx context.Context) (err error) {
		code, err = c.adapter.Run(ctx, id, cmd)
		return err
	}, func(err error) bool { return cmd.Stdin == nil && nothingDone(err) })
	return code, err
}

// WriteFile is Provider.WriteFile.
func (c *Client) WriteFile(ctx context.Context, id, path string, content []byte) error {
	return c.inside.call(ctx, transferLimit, func(ctx context.Context) error {
		return c.adapter.WriteFile(ctx, id, path, content)
	}, passing)
}

// ReadFile is Provider.ReadFile. A cut download is repeated, and w still gets
// each byte once.
func (c *Client) ReadFile(ctx context.Context, id, path string, w io.Writer) error {
	resumed := &resumingWriter{w: w}
	return c.inside.call(ctx, buildLimit, func(ctx context.Context) error {
		resumed.skip = resumed.written
		err := c.adapter.ReadFile(ctx, id, path, resumed)
		if resumed.err != nil {
			return resumed.err
		}
		return err
	}, passing)
}

type resumingWriter struct {
	w             io.Writer
	skip, written int64
	err           error
}

func (r *resumingWriter) Write(p []byte) (int, error) {
	skipped := min(r.skip, int64(len(p)))
	r.skip -= skipped
	n, err := r.w.Write(p[skipped:])
	r.written += int64(n)
	r.err = err
	return int(skipped) + n, err
}

// Port is Provider.Port.
func (c *Client) Port(ctx context.Context, id string, port int, wanted Visibility) (endpoint Endpoint, err error) {
	err = c.inside.call(ctx, changeLimit, func(ctx context.Context) (err error) {
		endpoint, err = c.adapter.Port(ctx, id, port, wanted)
		return err
	}, passing)
	return endpoint, err
}

// optional runs a call of an optional interface, if the adapter offers it.
func optional[T any](ctx context.Context, c *Client, name string, declared bool, limit time.Duration,
	repeat func(error) bool, call func(context.Context, T) error,
) error {
	adapter, ok := c.adapter.(T)
	if !ok || !declared {
		return fmt.Errorf("%s is %w", name, ErrUnsupported)
	}
	return c.pacer.call(ctx, limit, func(ctx context.Context) error { return call(ctx, adapter) }, repeat)
}

// Pause is Pauser.Pause.
func (c *Client) Pause(ctx context.Context, id string) error {
	return optional(ctx, c, "pausing", c.Capabilities.Pause != PauseNone, changeLimit, passing,
		func(ctx context.Context, p Pauser) error { return p.Pause(ctx, id) })
}

// Resume is Pauser.Resume.
func (c *Client) Resume(ctx context.Context, id string, lifetime time.Duration) error {
	return optional(ctx, c, "resuming", c.Capabilities.Pause != PauseNone, changeLimit, nothingDone,
		func(ctx context.Context, p Pauser) error { return p.Resume(ctx, id, lifetime) })
}

// Extend is Extender.Extend.
func (c *Client) Extend(ctx context.Context, id string, until time.Time) error {
	return optional(ctx, c, "extending a lifetime", c.Capabilities.Extends, lookupLimit, passing,
		func(ctx context.Context, e Extender) error { return e.Extend(ctx, id, until) })
}

// SaveSnapshot is Snapshotter.SaveSnapshot.
func (c *Client) SaveSnapshot(ctx context.Context, id, name string) (snapshotID string, err error) {
	err = optional(ctx, c, "saving a snapshot", c.Capabilities.Snapshots != SnapshotsNone, buildLimit, nothingDone,
		func(ctx context.Context, s Snapshotter) (err error) {
			snapshotID, err = s.SaveSnapshot(ctx, id, name)
			return err
		})
	return snapshotID, err
}

// DeleteSnapshot is Snapshotter.DeleteSnapshot.
func (c *Client) DeleteSnapshot(ctx context.Context, snapshotID string) error {
	return optional(ctx, c, "deleting a snapshot", c.Capabilities.Snapshots != SnapshotsNone, changeLimit, passing,
		func(ctx context.Context, s Snapshotter) error { return s.DeleteSnapshot(ctx, snapshotID) })
}

// Usage is Meter.Usage.
func (c *Client) Usage(ctx context.Context, id string) (usage Usage, err error) {
	err = optional(ctx, c, "reporting CPU and memory", c.Capabilities.Usage, lookupLimit, nothingDone,
		func(ctx context.Context, m Meter) (err error) {
			usage, err = m.Usage(ctx, id)
			return err
		})
	return usage, err
}

// Terminal is TerminalOpener.Terminal.
func (c *Client) Terminal(ctx context.Context, id string, session Terminal) (code int, err error) {
	err = optional(ctx, c, "opening a terminal", c.Capabilities.Terminal, 0, func(error) bool { return false },
		func(ctx context.Context, t TerminalOpener) (err error) {
			code, err = t.Terminal(ctx, id, session)
			return err
		})
	return code, err
}
