package providers

import "sync"

// Memo is an adapter's memory of the sandboxes that it has seen to be the
// account's: tokens, addresses, session ids. The zero value is empty.
type Memo[T any] struct {
	mu    sync.Mutex
	known map[string]T
}

// Get returns what is remembered of a sandbox.
func (m *Memo[T]) Get(id string) (T, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, ok := m.known[id]
	return value, ok
}

// Put remembers a sandbox.
func (m *Memo[T]) Put(id string, value T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.known == nil {
		m.known = map[string]T{}
	}
	m.known[id] = value
}

// Forget drops a sandbox, so that the next call looks it up again.
func (m *Memo[T]) Forget(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.known, id)
}
