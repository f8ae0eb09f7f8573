package emulate

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/local"
)

// Fleet is a vendor's sandboxes. Each is a real local one without a network,
// plus a T: whatever else the vendor knows of it.
type Fleet[T any] struct {
	local *local.Provider

	mu        sync.Mutex
	boxes     []*Box[T]
	snapshots map[string]string // the vendor's id to the local one
	closed    bool
}

// NewFleet returns an empty fleet whose sandboxes have that home folder.
func NewFleet[T any](dir, home string) *Fleet[T] {
	// The real PATH makes the machine's toolchains visible in the sandboxes.
	env := map[string]string{"PATH": os.Getenv("PATH")}
	host := providers.Host{Getenv: func(name string) string { return env[name] }, Home: dir, StateDir: dir}
	return &Fleet[T]{
		local:     local.New(local.Options{Dir: dir, Account: "emulated", Home: home, Network: "none", Host: host}),
		snapshots: map[string]string{},
	}
}

// The ways in which Create fails because of what it was asked.
var (
	ErrIDTaken    = errors.New("the id is in use")
	ErrNoSnapshot = errors.New("no such snapshot")
)

// Create starts a sandbox with no deadline, from a snapshot unless that is "".
// It takes no context because a vendor finishes a create whose client has gone.
func (f *Fleet[T]) Create(id, snapshot string, data T) (*Box[T], error) {
	from, err := f.localSnapshot(snapshot)
	if err != nil {
		return nil, err
	}
	box := &Box[T]{ID: id, CreatedAt: time.Now(), fleet: f, data: data, state: model.Paused}
	if err := box.boot(from); err != nil {
		return nil, err
	}
	if err := f.add(box); err != nil {
		return nil, errors.Join(err, box.Destroy())
	}
	return box, nil
}

func (f *Fleet[T]) localSnapshot(id string) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if id != "" && f.snapshots[id] == "" {
		return "", ErrNoSnapshot
	}
	return f.snapshots[id], nil
}

func (f *Fleet[T]) add(box *Box[T]) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return errors.New("the emulator is closed")
	}
	if slices.ContainsFunc(f.boxes, func(b *Box[T]) bool { return b.ID == box.ID }) {
		return ErrIDTaken
	}
	f.boxes = append(f.boxes, box)
	return nil
}

func (f *Fleet[T]) remove(box *Box[T]) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.boxes = slices.DeleteFunc(f.boxes, func(b *Box[T]) bool { return b == box })
}

// All returns the sandboxes that exist, oldest first.
func (f *Fleet[T]) All() []*Box[T] {
	return slices.DeleteFunc(f.held(), func(b *Box[T]) bool { return b.State() == model.Terminated })
}

// held includes the sandboxes whose destruction is under way.
func (f *Fleet[T]) held() []*Box[T] {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.boxes)
}

// Find returns the sandbox with that id, or nil.
func (f *Fleet[T]) Find(id string) *Box[T] {
	return f.FindFunc(func(b *Box[T]) bool { return b.ID == id })
}

// FindFunc returns the oldest sandbox that matches, or nil.
func (f *Fleet[T]) FindFunc(match func(*Box[T]) bool) *Box[T] {
	for _, box := range f.All() {
		if match(box) {
			return box
		}
	}
	return nil
}

// IDs implements Vendor.
func (f *Fleet[T]) IDs() []string {
	var ids []string
	for _, box := range f.All() {
		ids = append(ids, box.ID)
	}
	return ids
}

// Elapse implements Vendor.
func (f *Fleet[T]) Elapse(id string, d time.Duration) {
	if box := f.Find(id); box != nil {
		box.elapse(d)
	}
}

// HasSnapshot reports whether Box.SaveSnapshot made a snapshot with that id.
func (f *Fleet[T]) HasSnapshot(id string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.snapshots[id] != ""
}

// DeleteSnapshot fails with ErrNoSnapshot for one that does not exist.
func (f *Fleet[T]) DeleteSnapshot(id string) error {
	f.mu.Lock()
	localID, known := f.snapshots[id]
	delete(f.snapshots, id)
	f.mu.Unlock()
	if !known {
		return ErrNoSnapshot
	}
	return f.local.DeleteSnapshot(context.Background(), localID)
}

// Close destroys every sandbox.
func (f *Fleet[T]) Close() error {
	f.mu.Lock()
	f.closed = true
	f.mu.Unlock()
	var errs []error
	for _, box := range f.held() {
		errs = append(errs, box.Destroy())
	}
	return errors.Join(errs...)
}
