package dashboard

import (
	"context"
	"strconv"
	"strings"
	"time"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
)

// pane is a tab of the selected sandbox, or a whole screen. It owns its state and
// its keys, and lives only while it is in view.
type pane interface {
	// draw fills the inside of a frame. Unless it gives a title, the tabs are that.
	draw(width, height int) look.Box
	// act reports whether the action was the pane's.
	act(action keys.Action) bool
	hints() []look.Hint
	scope() keys.Scope
	// refresh loads what the pane shows. It is first called when the pane opens.
	refresh(asked bool)
	// changed is called when the sandbox's record has changed.
	changed(before model.Row)
	// click is given the line inside the frame.
	click(line int)
	// hasDetail reports that there is a lower part to go into.
	hasDetail() bool
}

// paneBase is what every pane has, and does unless it says otherwise.
type paneBase struct {
	p *panel
	// ctx ends when the pane leaves the screen.
	ctx context.Context
	row model.Row
	// entered means that the user has gone into the pane, which counts as asking.
	entered bool
}

func (*paneBase) scope() keys.Scope { return keys.General }
func (*paneBase) refresh(bool)      {}
func (*paneBase) changed(model.Row) {}
func (*paneBase) click(int)         {}
func (*paneBase) hasDetail() bool   { return false }
func (b *paneBase) focused() bool   { return b.p.focus == onPane }

// glanceTime keeps a cursor that passes over sandboxes from calling each one.
const glanceTime = 100 * time.Millisecond

// load gets something for a pane, and drops it if the pane has gone by then.
func load[T any](b *paneBase, get func(*engine.Engine) (T, error), use func(T, error)) {
	eng, row, glancing := b.p.eng.As(b.p.caller(b.row, nil)), b.row, b.p.focus == onList && b.p.screen == nil
	fetch(b.ctx, b.p, func() (none T, err error) {
		if glancing {
			if err := providers.Sleep(b.ctx, glanceTime); err != nil {
				return none, err
			}
		}
		return get(eng.ForSandbox(row))
	}, use)
}

// view is an open pane.
type view struct {
	pane
	base  *paneBase
	tab   int
	close context.CancelFunc
}

func (p *panel) openView(row model.Row, open func(*paneBase) pane) *view {
	ctx, cancel := context.WithCancel(p.ctx)
	base := &paneBase{p: p, ctx: ctx, row: row, entered: p.focus != onList}
	return &view{pane: open(base), base: base, tab: p.tab, close: cancel}
}

// The tabs, in their order.
const (
	jobsTab = iota
	syncTab
	previewsTab
	filesTab
	infoTab
	tabCount
)

var tabNames = [tabCount]string{"Jobs", "Sync", "Previews", "Files", "Info"}

func tabOpener(tab int) func(*paneBase) pane {
	return [tabCount]func(*paneBase) pane{newJobsPane, newSyncPane, newPreviewsPane, newFilesPane, newInfoPane}[tab]
}

// settlePane opens the pane that should be in view. A new selection thereby
// cancels the old one's work.
func (p *panel) settlePane() {
	row, selected := p.list.selected()
	if v := p.pane; !selected || v != nil && v.base.row.Ref != row.Ref && !p.list.has(v.base.row.Ref) {
		// Keys meant for a sandbox that has gone must not reach its neighbour's pane.
		p.focus, p.zoomed = onList, false
	}
	_, width := p.columns()
	wanted := selected && width > 0 && p.screen == nil
	if v := p.pane; v != nil && (!wanted || v.base.row.Ref != row.Ref || v.tab != p.tab) {
		v.close()
		p.pane = nil
	}
	switch v := p.pane; {
	case !wanted:
		return
	case v == nil:
		p.pane = p.openView(row, tabOpener(p.tab))
		p.pane.refresh(p.focus != onList)
	case v.base.row.Sandbox != row.Sandbox:
		before := v.base.row
		v.base.row = row
		v.changed(before)
	}
	if base := p.pane.base; !base.entered && p.focus != onList {
		base.entered = true
		p.pane.refresh(true)
	}
	if p.focus == onDetail && !p.pane.hasDetail() {
		p.focus = onPane
	}
}

// detailAlone reports that a log or a diff is to have the whole of its pane.
func (p *panel) detailAlone(height int) bool { return p.focus == onDetail && (p.zoomed || height < 16) }

// front is the pane that gets the keys, or nil for the list.
func (p *panel) front() *view {
	if p.screen != nil || p.focus == onList {
		return p.screen
	}
	return p.pane
}

// showTab also goes into the pane where the list would hide it.
func (p *panel) showTab(tab int) {
	p.closeScreen()
	p.tab = (tab + tabCount) % tabCount
	if _, width := p.columns(); width == 0 || p.focus == onDetail {
		p.focus = onPane
	}
	p.settlePane()
}

// show brings a sandbox's tab into view.
func (p *panel) show(ref model.Ref, tab int) {
	p.list.choose(ref)
	if row, ok := p.list.selected(); ok && row.Ref == ref && p.screen == nil && (p.tab != tab || p.pane == nil) {
		p.showTab(tab)
	}
}

func (p *panel) openScreen(open func(*paneBase) pane) {
	p.closeScreen()
	p.screen = p.openView(model.Row{}, open)
	p.screen.refresh(true)
}

func (p *panel) closeScreen() {
	if p.screen != nil {
		p.screen.close()
		p.screen = nil
	}
}

func (p *panel) drawPane(width, height int) look.Box {
	if p.pane == nil {
		return p.drawWelcome(width, height)
	}
	box := p.pane.draw(width, height)
	if box.Title != "" {
		return box
	}
	if box.Title = p.drawTabs(width - 2); look.Width(box.Title+box.Note)+6 > width {
		box.Note = ""
	}
	return box
}

// tabGap is the space between the tabs' names, or 0 when only one fits.
func tabGap(width int) int {
	return max(0, min(2, (width-len(strings.Join(tabNames[:], "")))/(tabCount-1)))
}

func (p *panel) drawTabs(width int) string {
	names := make([]string, tabCount)
	for i, name := range tabNames {
		names[i] = look.Muted.On(name)
	}
	names[p.tab] = (look.Bold + look.Underline + p.theme.Accent).On(tabNames[p.tab])
	if gap := tabGap(width); gap > 0 {
		return strings.Join(names, look.Repeat(" ", gap))
	}
	return names[p.tab] + look.Muted.On(" "+strconv.Itoa(p.tab+1)+"/"+strconv.Itoa(tabCount))
}

func (p *panel) drawWelcome(width, height int) look.Box {
	if !p.list.loaded || len(p.list.Rows) > 0 {
		return look.Box{}
	}
	return look.Box{Lines: p.emptyState("Run your project in a sandbox", "Your working tree goes in; secrets and ignored files stay home.", width, height,
		p.offer(keys.New, "create a sandbox"), p.offer(keys.Sync, "sync the working tree"), p.offer(keys.Run, "run a command"),
		p.offer(keys.Preview, "preview a port"), p.offer(keys.Destroy, "destroy it"))}
}
