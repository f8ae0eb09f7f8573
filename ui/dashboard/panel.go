package dashboard

import (
	"context"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

// focus is how far in the user has gone.
type focus int

const (
	onList focus = iota
	onPane
	// onDetail is a pane's lower part: a log or a diff.
	onDetail
)

// panel is the root model. Only the screen's goroutine touches it, apart from the
// fields of the first group, which never change.
type panel struct {
	ctx     context.Context
	stop    context.CancelFunc
	eng     *engine.Engine
	options Options
	desktop desktop
	mail    *mailbox
	workers sync.WaitGroup
	// relist asks for the records to be read again, for all projects or not.
	relist chan bool

	width, height int
	theme         look.Theme
	keys          keys.Map
	mouse, notify bool
	// themeChosen keeps the terminal's own answer from replacing the user's.
	themeChosen bool
	now         func() time.Time
	clock       *time.Timer
	// stale is how soon the frame being drawn will be out of date.
	stale    time.Duration
	lastKey  time.Time
	commands []tea.Cmd
	drawn    bool
	quitting bool

	list    sandboxList
	account accountState
	focus   focus
	zoomed  bool
	tab     int
	wrap    bool
	// pane is the selected sandbox's open tab, and screen what covers everything.
	pane, screen *view
	dialog       widget.Dialog
	prompts      []*prompt
	inboxSeen    map[string]bool
	typing       *lineEditor

	tasks    []*task
	messages messageLog
	refresh  refreshState
	mirrors  map[mirrorKey]*mirror
	// started are the jobs that were started here and have not been seen to end.
	started map[jobRef]bool
	// wantedJob is a job to select once its record has been read.
	wantedJob jobRef
	watches   map[model.Ref]*watch
	ports     map[model.Ref][]model.Listener
	links     map[portRef]link
	// warned holds the deadline of which each sandbox's user has been warned.
	warned map[model.Ref]time.Time
}

func newPanel(ctx context.Context, eng *engine.Engine, options Options, desktop desktop) *panel {
	p := &panel{
		eng: eng, options: options, desktop: desktop, mail: newMailbox(), relist: make(chan bool, 1),
		theme: look.Unknown(), keys: keys.Default(), now: time.Now, lastKey: time.Now().Add(-quietTime), wrap: true,
		list:    sandboxList{all: options.All, marks: map[model.Ref]bool{}},
		account: accountState{chosen: options.Account},
		mirrors: map[mirrorKey]*mirror{}, started: map[jobRef]bool{}, watches: map[model.Ref]*watch{},
		ports: map[model.Ref][]model.Listener{}, links: map[portRef]link{}, warned: map[model.Ref]time.Time{},
	}
	p.ctx, p.stop = context.WithCancel(ctx)
	p.clock = time.AfterFunc(slowestTick, func() { p.mail.post(p.tick) })
	return p
}

// Init implements tea.Model. It gives the records a moment to arrive, so that the
// first frame shows the list and not a notice that it is coming.
func (p *panel) Init() tea.Cmd {
	select {
	case <-p.mail.arrived:
		p.mail.take().deliver()
	case <-time.After(100 * time.Millisecond):
	}
	return p.mail.wait(p.ctx)
}

// afterFirstFrame starts all that the first frame must not wait for.
func (p *panel) afterFirstFrame() {
	p.command(tea.RequestBackgroundColor)
	p.loadPreferences()
	p.loadAccount()
	p.followInbox()
	p.offerTrust()
	if !p.options.Sidebar {
		p.refreshProviders(false)
	}
}

// Update implements tea.Model.
func (p *panel) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case letters:
		msg.deliver()
		p.command(p.mail.wait(p.ctx))
	case tea.WindowSizeMsg:
		p.width, p.height = msg.Width, msg.Height
		if !p.drawn {
			p.drawn = true
			p.after(firstFrameTime, p.afterFirstFrame)
		}
	case tea.BackgroundColorMsg:
		if !p.themeChosen {
			p.theme = look.For(msg.Color)
		}
	case tea.FocusMsg:
		p.lookAgain()
	case tea.KeyPressMsg, tea.PasteMsg:
		p.lastKey = p.now()
		p.input(msg)
	case tea.MouseMsg:
		p.pointer(msg)
	}
	p.settle()
	commands := p.commands
	p.commands = nil
	return p, tea.Batch(commands...)
}

// firstFrameTime is a little over one frame of Bubble Tea's renderer.
const firstFrameTime = 25 * time.Millisecond

func (p *panel) command(cmd tea.Cmd) { p.commands = append(p.commands, cmd) }

// settle brings what follows from the state into line with it.
func (p *panel) settle() {
	p.settlePane()
	p.settleMirrors()
	p.settlePrompts()
	if p.quitting && len(p.tasks) == 0 {
		p.command(tea.Quit)
	}
}

func (p *panel) input(msg tea.Msg) {
	press, isKey := msg.(tea.KeyPressMsg)
	switch dialog := p.dialog; {
	case isKey && press.String() == "ctrl+c":
		p.command(tea.Quit)
	case dialog != nil:
		if dialog.Update(msg) {
			p.close(dialog)
		}
	case p.typing != nil:
		p.edit(msg)
	case isKey:
		p.press(press.String())
	}
}

// close closes a dialog, unless another has taken its place.
func (p *panel) close(dialog widget.Dialog) {
	if p.dialog == dialog {
		p.dialog = nil
	}
}

// attendedFor is how long after a key the user is taken to be there.
const attendedFor = 2 * time.Minute

func (p *panel) attended() bool { return p.now().Sub(p.lastKey) < attendedFor }

// mayDisturb reports whether a command may be run in a sandbox to keep the screen
// current. Where that keeps the sandbox awake and billing, and in a sidebar, the
// user must have asked, and in the first case still be there.
func (p *panel) mayDisturb(row model.Row, asked bool) bool {
	if p.eng.Capabilities(row.Ref).SleepsWhenIdle {
		return asked && p.attended()
	}
	return asked || !p.options.Sidebar
}
