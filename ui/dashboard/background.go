package dashboard

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"sandbar/providers"
)

// letter is something for the screen's goroutine to do.
type letter struct {
	// topic, when not nil, lets a later letter replace this one.
	topic any
	read  func()
}

// letters is the message that carries them.
type letters []letter

func (l letters) deliver() {
	for _, letter := range l {
		letter.read()
	}
}

// mailbox carries outcomes to the screen. Posting never blocks, not even while a
// shell has the terminal, and a flood of progress costs one frame.
type mailbox struct {
	mu      sync.Mutex
	waiting letters
	taken   time.Time
	arrived chan struct{}
}

// deliveryGap leaves the screen's goroutine time for keys.
const deliveryGap = 15 * time.Millisecond

func newMailbox() *mailbox { return &mailbox{arrived: make(chan struct{}, 1)} }

func (m *mailbox) post(read func()) { m.postLatest(nil, read) }

func (m *mailbox) postLatest(topic any, read func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if topic != nil {
		m.waiting = slices.DeleteFunc(m.waiting, func(l letter) bool { return l.topic == topic })
	}
	m.waiting = append(m.waiting, letter{topic, read})
	select {
	case m.arrived <- struct{}{}:
	default:
	}
}

func (m *mailbox) take() letters {
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := m.waiting
	m.waiting, m.taken = nil, time.Now()
	return taken
}

func (m *mailbox) wait(ctx context.Context) tea.Cmd {
	next := m.taken.Add(deliveryGap)
	return func() tea.Msg {
		select {
		case <-ctx.Done():
			return nil
		case <-m.arrived:
		}
		_ = providers.Sleep(ctx, time.Until(next))
		return m.take()
	}
}

// background runs work on a goroutine, and then what it returns, if anything, on
// the screen's. A panic is carried there too, where the terminal gets restored.
func (p *panel) background(work func() (then func())) {
	go p.guarded(work)
}

func (p *panel) guarded(work func() (then func())) {
	defer func() {
		if cause := recover(); cause != nil {
			report := fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
			p.mail.post(func() { panic(report) })
		}
	}()
	if then := work(); then != nil {
		p.mail.post(then)
	}
}

// after does something on the screen's goroutine, later.
func (p *panel) after(delay time.Duration, do func()) *time.Timer {
	return time.AfterFunc(delay, func() { p.mail.post(do) })
}

// fetch gets a value in the background, and hands it over unless ctx has ended.
func fetch[T any](ctx context.Context, p *panel, get func() (T, error), use func(T, error)) {
	p.background(func() func() {
		value, err := get()
		return func() {
			if ctx.Err() == nil {
				use(value, err)
			}
		}
	})
}
