package providers

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"
)

const (
	// maxFaults bounds the attempts at a provider that is failing, and
	// maxPatience the time spent on one that asks us to wait.
	maxFaults   = 4
	maxPatience = time.Minute
)

// pacer repeats calls, and holds back all of an account's calls while its
// provider is rate limiting any of them.
type pacer struct {
	mu        sync.Mutex
	heldUntil time.Time
}

// nothingDone reports a failure after which any call may be repeated.
func nothingDone(err error) bool {
	return errors.Is(err, ErrRateLimited) || errors.Is(err, ErrBusy)
}

// passing reports a failure after which an idempotent call may be repeated.
func passing(err error) bool {
	return nothingDone(err) || errors.Is(err, ErrUnavailable)
}

// OutcomeUnknown reports a failure that leaves open whether the call took effect.
func OutcomeUnknown(err error) bool {
	return errors.Is(err, ErrUnavailable) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

func (p *pacer) call(ctx context.Context, limit time.Duration, attempt func(context.Context) error, repeat func(error) bool) error {
	waits := backoff.NewExponentialBackOff()
	waits.InitialInterval, waits.Multiplier, waits.MaxInterval = 150*time.Millisecond, 2, 10*time.Second
	giveUp := time.Now().Add(maxPatience)
	for faults := 0; ; {
		if err := p.waitTurn(ctx, giveUp); err != nil {
			return err
		}
		err := within(ctx, limit, attempt)
		if err == nil || ctx.Err() != nil {
			return err
		}
		wait := waits.NextBackOff()
		if failure, ok := errors.AsType[*Error](err); ok {
			wait = max(wait, failure.RetryAfter)
		}
		if errors.Is(err, ErrRateLimited) {
			p.hold(wait)
		}
		if !nothingDone(err) {
			faults++
		}
		if !repeat(err) || faults == maxFaults || time.Now().Add(wait).After(giveUp) {
			return err
		}
		if err := Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func (p *pacer) hold(wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if until := time.Now().Add(wait); until.After(p.heldUntil) {
		p.heldUntil = until
	}
}

func (p *pacer) waitTurn(ctx context.Context, giveUp time.Time) error {
	p.mu.Lock()
	until := p.heldUntil
	p.mu.Unlock()
	if until.After(giveUp) {
		return Errorf(ErrRateLimited, "try again in %s", time.Until(until).Round(time.Second))
	}
	return Sleep(ctx, time.Until(until))
}

// within turns a call that outlasts its limit into ErrUnavailable.
func within(ctx context.Context, limit time.Duration, attempt func(context.Context) error) error {
	if limit == 0 {
		return attempt(ctx)
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := attempt(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%w within %s", ErrUnavailable, limit)
	}
	return err
}

// Sleep waits for d, or returns the context's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
