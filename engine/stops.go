package engine

import (
	"context"
	"errors"
	"sync"

	"sandbar/model"
)

// errStopped ends this process's work on a sandbox that is paused or gone.
var errStopped = errors.New("the sandbox was paused or destroyed")

// stopSignals lets watches and proxies end with their sandbox.
type stopSignals struct {
	mu      sync.Mutex
	cancels map[*context.CancelCauseFunc]model.Ref
}

// untilStopped returns a context that also ends, with the cause errStopped, when
// this process pauses the sandbox or learns that it is gone.
func (e *Engine) untilStopped(ctx context.Context, ref model.Ref) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	s := &e.stops
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancels == nil {
		s.cancels = map[*context.CancelCauseFunc]model.Ref{}
	}
	s.cancels[&cancel] = ref
	return ctx, func() {
		cancel(nil)
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.cancels, &cancel)
	}
}

func (s *stopSignals) signal(ref model.Ref) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for cancel, waiting := range s.cancels {
		if waiting == ref {
			(*cancel)(errStopped)
		}
	}
}
