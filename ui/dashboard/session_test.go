package dashboard

import (
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/records"
	"sandbar/ui/uitest"
)

func TestMain(m *testing.M) { uitest.Main(m) }

// session is a running panel, and a user at its keyboard.
type session struct {
	t       *testing.T
	panel   *panel
	program *tea.Program
	ended   chan struct{}
	err     error
	frame   atomic.Pointer[string]
	// ahead is how far the panel's clock runs ahead of the real one.
	ahead atomic.Int64

	mu             sync.Mutex
	opened, copied []string
	bells          int
}

// watched records what the panel draws and rings.
type watched struct{ *session }

func (w watched) Init() tea.Cmd { return w.panel.Init() }

func (w watched) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	if raw, ok := msg.(tea.RawMsg); ok && raw.Msg == "\a" {
		w.mu.Lock()
		w.bells++
		w.mu.Unlock()
	}
	if i, ok := msg.(inspection); ok {
		defer close(i.done)
		i.look()
	}
	_, cmd := w.panel.Update(msg)
	return w, cmd
}

func (w watched) View() tea.View {
	view := w.panel.View()
	w.frame.Store(&view.Content)
	return view
}

func open(t *testing.T, w *enginetest.World, options Options, width, height int) *session {
	t.Helper()
	s := &session{t: t, ended: make(chan struct{})}
	keep := func(list *[]string) func(string) error {
		return func(text string) error {
			s.mu.Lock()
			defer s.mu.Unlock()
			*list = append(*list, text)
			return nil
		}
	}
	s.frame.Store(new(""))
	s.panel = newPanel(t.Context(), w.Open(), options, desktop{
		getenv: w.Getenv, openURL: keep(&s.opened), clipboard: keep(&s.copied),
		executable: func() (string, error) { return "", errors.New("the test has no program") },
	})
	s.panel.now = func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }
	s.panel.width, s.panel.height = width, height
	s.panel.followRecords()
	s.program = tea.NewProgram(watched{s}, tea.WithInput(nil), tea.WithOutput(io.Discard), tea.WithoutRenderer(),
		tea.WithoutSignalHandler(), tea.WithWindowSize(width, height))
	go func() {
		defer close(s.ended)
		_, s.err = s.program.Run()
	}()
	t.Cleanup(func() {
		s.program.Send(tea.Quit())
		<-s.ended
		s.panel.shutDown(func() {})
	})
	s.until("the panel has started", func(p *panel) bool {
		return p.list.loaded && p.notify && (p.account.summary.Name != "" || p.account.err != nil)
	})
	return s
}

var namedKeys = map[string]rune{
	"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "up": tea.KeyUp, "down": tea.KeyDown,
	"pgup": tea.KeyPgUp, "backspace": tea.KeyBackspace,
}

// press takes the names of keys, and text to type.
func (s *session) press(keys ...string) {
	for _, key := range keys {
		if code, named := namedKeys[key]; named {
			s.program.Send(tea.KeyPressMsg{Code: code})
			continue
		}
		for _, r := range key {
			s.program.Send(tea.KeyPressMsg{Code: r, Text: string(r)})
		}
	}
}

// inspect runs on the screen's goroutine, once every earlier key has been handled.
func (s *session) inspect(look func(*panel)) {
	s.t.Helper()
	done := make(chan struct{})
	s.program.Send(inspection{func() { look(s.panel) }, done})
	select {
	case <-done:
	case <-s.ended:
		s.t.Fatalf("the panel ended: %v", s.err)
	}
}

type inspection struct {
	look func()
	done chan struct{}
}

func (s *session) screen() string {
	s.inspect(func(*panel) {})
	return ansi.Strip(*s.frame.Load())
}

func (s *session) eventually(what string, holds func() bool) {
	s.t.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(15 * time.Millisecond) {
		if time.Now().After(giveUp) {
			s.t.Fatalf("waited in vain until %s:\n%s", what, ansi.Strip(*s.frame.Load()))
		}
	}
}

func (s *session) until(what string, holds func(*panel) bool) {
	s.t.Helper()
	s.eventually(what, func() (held bool) {
		s.inspect(func(p *panel) { held = holds(p) })
		return held
	})
}

func (s *session) see(texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		s.eventually("the screen shows "+text, func() bool { return strings.Contains(s.screen(), text) })
	}
}

func (s *session) lose(text string) {
	s.t.Helper()
	s.eventually("the screen is rid of "+text, func() bool { return !strings.Contains(s.screen(), text) })
}

func (s *session) lacks(text string) {
	s.t.Helper()
	if screen := s.screen(); strings.Contains(screen, text) {
		s.t.Fatalf("the screen shows %s:\n%s", text, screen)
	}
}

func (s *session) idle() {
	s.t.Helper()
	s.until("the tasks are done", func(p *panel) bool { return len(p.tasks) == 0 && !p.refresh.busy })
}

// wait moves the panel's clock on.
func (s *session) wait(d time.Duration) {
	s.ahead.Add(int64(d))
	s.inspect(func(p *panel) { p.tick() })
}

// latest waits for an entry of opened or copied.
func (s *session) latest(list *[]string) (entry string) {
	s.t.Helper()
	s.eventually("something is opened or copied", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(*list) > 0 {
			entry, *list = (*list)[len(*list)-1], nil
		}
		return entry != ""
	})
	return entry
}

func (s *session) ringsOnce() {
	s.t.Helper()
	s.eventually("the bell has rung", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.bells == 1
	})
}

// plant writes the record of a sandbox that some other program made.
func plant(t *testing.T, w *enginetest.World, name string, change func(*model.Sandbox)) model.Ref {
	t.Helper()
	record := model.Sandbox{
		Name: name, Project: model.NullString(w.Dir), State: model.Running, CreatedAt: model.At(time.Now()),
		Mode: model.Direct, Provider: "e2b", Account: "team", ID: "i" + model.HashText(name)[:12],
	}
	_, err := store(w).Upsert(record, func(record *model.Sandbox) error {
		if change != nil {
			change(record)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return record.Ref
}

func store(w *enginetest.World) *records.Store { return records.NewStore(w.Open().Paths().Records) }
