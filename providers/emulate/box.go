package emulate

import (
	"context"
	"sync"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

// abandonedAfter ends the local sandboxes of an emulator that was killed.
const abandonedAfter = 3 * time.Hour

// Box is one sandbox of a fleet. It is safe for concurrent use.
type Box[T any] struct {
	ID        string
	CreatedAt time.Time

	fleet *Fleet[T]
	// changing is held for the whole of a change of state.
	changing sync.Mutex
	// stored is the local snapshot that holds the files while it is stopped.
	stored string

	mu    sync.Mutex
	data  T
	state model.State
	// localID is empty while it is stopped.
	localID string
	// awake ends, and with it every call into the sandbox, when it stops running.
	awake    context.Context
	sleep    context.CancelFunc
	deadline time.Time
	timer    *time.Timer
	expire   func()
}

// Data returns a shallow copy of the vendor's data.
func (b *Box[T]) Data() T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data
}

// Update changes the vendor's data. Change must call no method of the box, and
// must replace maps and slices instead of editing them, since Data shares them.
func (b *Box[T]) Update(change func(*T)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.data)
}

// State is Running, Paused or Terminated.
func (b *Box[T]) State() model.State {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.state
}

// Running reports whether the sandbox takes commands.
func (b *Box[T]) Running() bool { return b.State() == model.Running }

// Deadline is the time last given to SetDeadline.
func (b *Box[T]) Deadline() time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.deadline
}

// SetDeadline replaces the deadline; zero means none. At the deadline expire is
// called, whatever the state. A nil expire destroys the sandbox.
func (b *Box[T]) SetDeadline(at time.Time, expire func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer != nil {
		b.timer.Stop()
	}
	if expire == nil {
		expire = func() { _ = b.Destroy() }
	}
	b.deadline, b.timer, b.expire = at, nil, expire
	if !at.IsZero() {
		b.timer = time.AfterFunc(time.Until(at), expire)
	}
}

// elapse returns only once a deadline that it made pass has been acted on.
func (b *Box[T]) elapse(d time.Duration) {
	b.mu.Lock()
	due := false
	if b.timer != nil && b.timer.Stop() {
		b.deadline = b.deadline.Add(-d)
		if due = time.Until(b.deadline) <= 0; !due {
			b.timer.Reset(time.Until(b.deadline))
		}
	}
	expire := b.expire
	b.mu.Unlock()
	if due {
		expire()
	}
}

func (b *Box[T]) boot(snapshot string) error {
	info, err := b.fleet.local.Create(context.Background(), providers.Spec{
		Token:    model.RandomHex(12),
		Workload: providers.WorkloadJobs,
		Lifetime: abandonedAfter,
		Snapshot: snapshot,
	})
	if err == nil {
		b.become(model.Running, info.ID)
	}
	return err
}

func (b *Box[T]) become(state model.State, localID string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.state == model.Running {
		b.sleep()
	}
	if b.state, b.localID = state, localID; state == model.Running {
		b.awake, b.sleep = context.WithCancel(context.Background())
	}
}

// Pause ends the calls in flight and keeps what kind says. With PauseKeepsAll,
// detached processes are out of reach but are not frozen.
func (b *Box[T]) Pause(kind providers.PauseKind) (err error) {
	b.changing.Lock()
	defer b.changing.Unlock()
	localID := b.localID
	switch {
	case !b.Running():
		return nil
	case kind == providers.PauseKeepsAll:
		b.become(model.Paused, localID)
		return nil
	case kind == providers.PauseKeepsFiles:
		if b.stored, err = b.saveFiles(); err != nil {
			return err
		}
	}
	b.become(model.Paused, "")
	return b.fleet.local.Destroy(context.Background(), localID)
}

// Resume makes a paused sandbox run again.
func (b *Box[T]) Resume() error {
	b.changing.Lock()
	defer b.changing.Unlock()
	switch {
	case b.State() != model.Paused:
		return nil
	case b.localID != "":
		b.become(model.Running, b.localID)
		return nil
	}
	if err := b.boot(b.stored); err != nil {
		return err
	}
	b.stored = ""
	return nil
}

// ResumeFrom is Resume with the files of a snapshot, or with none if that is "",
// for a sandbox whose pause lost its own.
func (b *Box[T]) ResumeFrom(snapshot string) error {
	from, err := b.fleet.localSnapshot(snapshot)
	if err != nil {
		return err
	}
	b.changing.Lock()
	b.stored = from
	b.changing.Unlock()
	return b.Resume()
}

func (b *Box[T]) saveFiles() (string, error) {
	return b.fleet.local.SaveSnapshot(context.Background(), b.localID, "emulated-"+model.RandomHex(12))
}

// SaveSnapshot stores the sandbox's files under an id for Fleet.Create.
func (b *Box[T]) SaveSnapshot(id string) error {
	b.changing.Lock()
	defer b.changing.Unlock()
	if b.localID == "" {
		return providers.ErrNotRunning
	}
	localID, err := b.saveFiles()
	if err != nil {
		return err
	}
	b.fleet.mu.Lock()
	defer b.fleet.mu.Unlock()
	b.fleet.snapshots[id] = localID
	return nil
}

// Destroy ends the sandbox and takes it out of the fleet. It is safe to repeat.
func (b *Box[T]) Destroy() error {
	b.changing.Lock()
	defer b.changing.Unlock()
	localID := b.localID
	b.become(model.Terminated, "")
	b.SetDeadline(time.Time{}, nil)
	defer b.fleet.remove(b)
	if localID == "" {
		return nil
	}
	return b.fleet.local.Destroy(context.Background(), localID)
}
