package dashboard

import (
	"sandbar/model"
	"sandbar/ui/dashboard/keys"
)

// press tries what a key means in the front pane, then what it means everywhere.
func (p *panel) press(key string) {
	if front := p.front(); front != nil {
		if action := p.keys.Action(front.scope(), key); action != p.keys.Action(keys.General, key) && front.act(action) {
			return
		}
	}
	if action := p.keys.Action(keys.General, key); action != "" {
		p.perform(action)
	} else if action := p.keys.Action(keys.Log, key); action != "" && p.pane != nil {
		// The log beside the list can be wrapped, saved or searched without going in first.
		p.pane.act(action)
	}
}

func (p *panel) perform(action keys.Action) {
	if front := p.front(); front != nil && front.act(action) || p.general(action) {
		return
	}
	if p.screen != nil {
		if action == keys.Back {
			p.closeScreen()
		}
		return
	}
	if !p.navigate(action) {
		p.onSandboxes(action)
	}
}

func (p *panel) general(action keys.Action) bool {
	do := map[keys.Action]func(){
		keys.Refresh:      p.refreshAll,
		keys.Accounts:     p.switchAccount,
		keys.AddAccount:   p.addAccount,
		keys.Leftovers:    func() { p.openScreen(newLeftoversScreen) },
		keys.ShowSettings: func() { p.openScreen(newSettingsScreen) },
		keys.Trust:        func() { p.reviewTrust(p.eng, true, nil) },
		keys.Approvals:    p.reopenApprovals,
		keys.Messages:     p.showMessages,
		keys.Mouse:        p.toggleMouse,
		keys.Palette:      p.showPalette,
		keys.Help:         p.showHelp,
		keys.Quit:         p.quit,
	}[action]
	if do != nil {
		do()
	}
	return do != nil
}

func (p *panel) navigate(action keys.Action) bool {
	tabs := map[keys.Action]int{
		keys.ShowJobs: jobsTab, keys.ShowSync: syncTab, keys.ShowPorts: previewsTab, keys.ShowFiles: filesTab, keys.ShowInfo: infoTab,
		keys.NextTab: p.tab + 1, keys.PreviousTab: p.tab - 1,
	}
	if tab, ok := tabs[action]; ok {
		p.showTab(tab)
		return true
	}
	deepest := onPane
	if p.pane != nil && p.pane.hasDetail() {
		deepest = onDetail
	}
	switch action {
	case keys.Enter, keys.Right:
		p.focus = min(p.focus+1, deepest)
	case keys.NextPane:
		p.focus, p.zoomed = (p.focus+1)%(deepest+1), false
	case keys.Left:
		p.focus, p.zoomed = max(onList, p.focus-1), false
	case keys.Back:
		p.back()
	case keys.Zoom:
		if p.zoomed = !p.zoomed; p.zoomed {
			p.focus = deepest
		}
	case keys.Filter:
		p.focus, p.zoomed = onList, false
		p.startTyping("/", p.list.filter, p.list.setFilter)
	case keys.AllProjects:
		p.list.all = !p.list.all
		p.readRecordsAgain()
	default:
		return p.focus == onList && p.list.move(action)
	}
	return true
}

func (p *panel) back() {
	switch {
	case p.zoomed:
		p.zoomed = false
	case p.focus > onList:
		p.focus--
	case len(p.list.marks) > 0:
		clear(p.list.marks)
	case p.list.filter != "":
		p.list.setFilter("")
	case p.desktop.inPopup():
		p.quit()
	}
}

func (p *panel) onSandboxes(action keys.Action) {
	row, selected := p.list.selected()
	switch action {
	case keys.New:
		p.askToCreate()
		return
	case keys.Run:
		p.askToRun(row)
		return
	case keys.Agent:
		p.attachAgent(row)
		return
	case keys.StartAgent:
		p.askToStartAgent()
		return
	case keys.Cancel:
		p.cancel(row)
		return
	}
	each := func(do func(model.Row)) func(model.Row) {
		return func(model.Row) {
			for _, target := range p.list.targets() {
				do(target)
			}
		}
	}
	do := map[keys.Action]func(model.Row){
		keys.Sync:         each(p.sync),
		keys.Extend:       each(p.extend),
		keys.Pause:        each(p.pauseOrResume),
		keys.Destroy:      func(model.Row) { p.askToDestroyRows(p.list.targets()) },
		keys.Snapshot:     p.askToSaveSnapshot,
		keys.Rerun:        p.rerun,
		keys.Watch:        p.toggleWatch,
		keys.Preview:      p.askToPreview,
		keys.Open:         p.openFirstPreview,
		keys.Terminal:     p.shellHere,
		keys.TerminalPane: p.shellBeside,
		keys.StopAgent:    p.stopAgent(false),
		keys.KillAgent:    p.stopAgent(true),
		keys.CostLimit:    p.onAgent(p.askForCostLimit),
		keys.Copy:         func(row model.Row) { p.copy(row.ID, row.ID) },
		keys.MarkAll:      func(model.Row) { p.list.markAll(p.now()) },
		keys.Mark: func(row model.Row) {
			if p.focus == onList {
				toggle(p.list.marks, row.Ref)
				p.list.move(keys.Down)
			}
		},
	}[action]
	if do != nil && selected {
		do(row)
	} else if do != nil {
		p.say(note, "No sandbox to act on; "+p.keyFor(keys.New)+" creates one")
	}
}
