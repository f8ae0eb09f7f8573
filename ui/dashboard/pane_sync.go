package dashboard

import (
	"fmt"
	"slices"

	"sandbar/engine"
	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

// syncPane shows what the next sync would send, remove and leave at home.
type syncPane struct {
	*paneBase
	plan    *model.Plan
	summary string
	err     error
	scroll  widget.Scroll
}

func newSyncPane(base *paneBase) pane { return &syncPane{paneBase: base} }

func (s *syncPane) refresh(bool) {
	ref := s.row.Ref
	load(s.paneBase, func(eng *engine.Engine) (model.Plan, error) { return eng.PlanSync(s.ctx, ref) }, func(plan model.Plan, err error) {
		s.plan, s.summary, s.err = &plan, plan.Summary(), err
	})
}

func (s *syncPane) changed(before model.Row) {
	if now := s.row.Snapshot; now != nil && (before.Snapshot == nil || !now.SyncedAt.Equal(before.Snapshot.SyncedAt.Time)) {
		s.refresh(false)
	}
}

func (s *syncPane) act(action keys.Action) bool { return s.scroll.Move(action) }

func (s *syncPane) hints() []look.Hint {
	return s.p.offers(keys.Sync, keys.Watch, keys.Refresh, keys.NextTab)
}

// section is lines that are made only when they are in view: a plan may have 250,000.
type section struct {
	count int
	line  func(i int) string
}

func fixed(lines ...string) section {
	return section{len(lines), func(i int) string { return lines[i] }}
}

func showSections(scroll *widget.Scroll, height int, sections ...section) []string {
	total := 0
	for _, s := range sections {
		total += s.count
	}
	from, to := scroll.Window(total, height)
	var lines []string
	for _, s := range sections {
		for i := max(0, from); i < min(to, s.count); i++ {
			lines = append(lines, s.line(i))
		}
		from, to = from-s.count, to-s.count
	}
	return lines
}

func (s *syncPane) draw(width, height int) look.Box {
	p, plan := s.p, s.plan
	switch {
	case plan == nil:
		return look.Box{Lines: p.emptyState("Comparing…", "", width, height)}
	case s.err != nil:
		return look.Box{Lines: p.emptyState("Cannot sync", s.err.Error(), width, height, p.offer(keys.Refresh, "look again"))}
	}
	var changes, leftOut []section
	if len(plan.Changes) > 0 {
		changes = []section{fixed(look.Rule(look.Bold.On("To sync"), look.Muted.On(fmt.Sprint(len(plan.Changes))))),
			{len(plan.Changes), func(i int) string { return " " + p.drawChange(plan.Changes[i], "", width-2) }}}
	}
	if len(plan.Excluded) > 0 {
		leftOut = []section{fixed(look.Rule(look.Bold.On("Left out"), look.Muted.On(fmt.Sprint(len(plan.Excluded))))),
			{len(plan.Excluded), func(i int) string { return " " + s.drawExclusion(plan.Excluded[i], width-2) }}}
	}
	// The shorter list goes first, so that the longer never buries it.
	if len(plan.Excluded) < len(plan.Changes) {
		changes, leftOut = leftOut, changes
	}
	lines := showSections(&s.scroll, height, slices.Concat([]section{fixed(look.Indent(s.head(width - 2))...)}, changes, leftOut)...)
	return look.Box{Lines: lines, Note: s.scroll.Note()}
}

func (s *syncPane) head(width int) []string {
	p, plan := s.p, s.plan
	lines := look.Hang(p.theme.Accent.On("↑ "), look.Bold, s.summary, width)
	if len(plan.Changes) == 0 {
		lines = []string{look.Good.On("✓ ") + look.Bold.On("In step")}
	}
	last := "never synced"
	if synced := s.row.Snapshot; synced != nil {
		last = "synced " + p.ago(synced.SyncedAt)
	}
	lines = append(lines, look.Hang("  ", look.Muted, fmt.Sprintf("%s, %s in all · %s", model.Count(plan.Files, "file"), size(plan.Bytes), last), width)...)
	if w := p.watches[s.row.Ref]; w != nil {
		lines = append(lines, look.Cut(look.Join(p.watchTag(w), firstLine(w.command)), width))
	}
	warnings := plan.Warnings
	if n := len(plan.HeldBack); n > 0 {
		warnings = append(slices.Clip(warnings), model.Count(n, "tracked file")+" held back; the include setting sends one on purpose.")
	}
	for _, text := range warnings {
		lines = append(lines, look.Hang(p.theme.Warn.On("! "), p.theme.Warn, text, width)...)
	}
	return lines
}

// ago has no seconds, which would cost a frame each.
func (p *panel) ago(at model.Time) string {
	if elapsed := p.now().Sub(at.Time); at.IsZero() {
		return "at an unknown time"
	} else if elapsed >= model.Minutes(1) {
		return model.ShortDuration(elapsed) + " ago"
	}
	return "just now"
}

func (p *panel) drawChange(change model.Change, note string, width int) string {
	mark := p.theme.Warn.On("~")
	switch change.Kind {
	case model.Added:
		mark = look.Good.On("+")
	case model.Removed:
		mark = look.Bad.On("-")
	}
	if note == "" && change.Kind != model.Removed && width >= 36 {
		note = look.Muted.On(size(change.Size))
	}
	return look.Spread(mark+" "+look.CutStart(model.Printable(change.Path), max(10, width-3-look.Width(note))), note, width, 12)
}

func (s *syncPane) drawExclusion(left model.Exclusion, width int) string {
	path := look.CutStart(model.Printable(left.Path), width*3/5)
	reason := look.Cut(model.Printable(left.Reason), width-look.Width(path)-4)
	return look.Spread(look.Muted.On("· ")+path, look.Muted.On(reason), width, 0)
}
