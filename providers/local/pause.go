package local

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"sandbar/providers"
)

// lock keeps other clients from changing the sandbox's state meanwhile.
func (f folder) lock(ctx context.Context) (unlock func(), err error) {
	dir, err := os.Open(string(f))
	if missing(err) {
		return nil, providers.ErrNotFound
	} else if err != nil {
		return nil, err
	}
	err = until(ctx, func() bool {
		return !errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	})
	if err != nil {
		dir.Close()
		return nil, err
	}
	return func() { dir.Close() }, nil
}

func (f folder) locked() bool {
	dir, err := os.Open(string(f))
	if err != nil {
		return false
	}
	defer dir.Close()
	return errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func until(ctx context.Context, done func() bool) error {
	for wait := time.Millisecond; !done(); wait = min(2*wait, 50*time.Millisecond) {
		if err := providers.Sleep(ctx, wait); err != nil {
			return err
		}
	}
	return nil
}

func (f folder) awaitSupervisorExit(ctx context.Context) error {
	return until(ctx, func() bool { return !f.supervised() })
}

// change runs one change of a live sandbox's state, under its lock.
func (p *Provider) change(ctx context.Context, id string, apply func(folder, description) error) error {
	f, _, err := p.find(id)
	if err != nil {
		return err
	}
	unlock, err := f.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	_, d, err := p.find(id)
	if err != nil {
		return err
	}
	if d.expired() {
		return providers.ErrNotFound
	}
	return apply(f, d)
}

// Extend implements providers.Extender.
func (p *Provider) Extend(ctx context.Context, id string, deadline time.Time) error {
	return p.change(ctx, id, func(f folder, d description) error {
		if d.Paused || !f.supervised() {
			return providers.ErrNotRunning
		}
		d.Deadline = deadline
		defer f.ring(ringReread)
		return f.write(d)
	})
}

// Pause implements providers.Pauser. It ends every process and keeps the files,
// for as long as the sandbox is paused.
func (p *Provider) Pause(ctx context.Context, id string) error {
	return p.change(ctx, id, func(f folder, d description) error {
		d.Paused = true
		if err := f.write(d); err != nil {
			return err
		}
		f.ring(ringReread)
		return f.awaitSupervisorExit(ctx)
	})
}

// Resume implements providers.Pauser. A sandbox that had no deadline gets none.
func (p *Provider) Resume(ctx context.Context, id string, lifetime time.Duration) error {
	return p.change(ctx, id, func(f folder, before description) error {
		if !before.Paused && f.supervised() {
			return nil
		}
		if err := f.awaitSupervisorExit(ctx); err != nil {
			return err
		}
		d := before
		if d.Paused = false; !d.Deadline.IsZero() {
			d.Deadline = time.Time{}
			if lifetime > 0 {
				d.Deadline = time.Now().Add(lifetime)
			}
		}
		if err := launch(ctx, f, &d, p.plan(id, d)); err != nil {
			defer f.ring(ringReread)
			before.Paused = true
			return errors.Join(err, f.write(before))
		}
		return f.write(d)
	})
}
