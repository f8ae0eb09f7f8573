package dashboard

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

// infoPane is a sandbox's record in words, and what it is consuming.
type infoPane struct {
	*paneBase
	usage  *providers.Usage
	scroll widget.Scroll
}

func newInfoPane(base *paneBase) pane {
	n := &infoPane{paneBase: base}
	base.poll(func() { n.refresh(false) })
	return n
}

func (n *infoPane) refresh(asked bool) {
	ref := n.row.Ref
	if !n.p.eng.Capabilities(ref).Usage || n.row.State != model.Running || n.p.options.Sidebar && !asked {
		return
	}
	load(n.paneBase, func(eng *engine.Engine) (providers.Usage, error) { return eng.Usage(n.ctx, ref) }, func(usage providers.Usage, err error) {
		if n.usage = &usage; err != nil {
			n.usage = nil
		}
	})
}

func (n *infoPane) act(action keys.Action) bool { return n.scroll.Move(action) }

func (n *infoPane) hints() []look.Hint {
	return append(n.p.offers(keys.Extend, keys.Pause, keys.Destroy), n.p.offer(keys.Copy, "copy id"), n.p.offer(keys.NextTab, "tab"))
}

func (n *infoPane) draw(width, height int) look.Box {
	lines := drawDetails(n.facts(), width-2)
	if u := n.usage; u != nil && n.row.State == model.Running {
		cores := cmp.Or(n.row.Note.Observed.CPUCores, 1)
		lines = append(lines, "", n.gauge("CPU", fmt.Sprintf("%.0f%%", u.CPUPercent), u.CPUPercent/100/cores, width-2))
		if u.MemoryLimitBytes > 0 {
			lines = append(lines, n.gauge("Memory", size(u.MemoryBytes), float64(u.MemoryBytes)/float64(u.MemoryLimitBytes), width-2))
		} else {
			lines = append(lines, n.gauge("Memory", size(u.MemoryBytes), 0, 0))
		}
	}
	return look.Box{Lines: n.scroll.Show(look.Indent(lines), height), Note: n.scroll.Note()}
}

func (n *infoPane) gauge(label, value string, share float64, width int) string {
	return look.Muted.On(look.Fit(label, 10)) + look.Fit(value, 9) + n.p.theme.Bar(share, min(24, width-19))
}

func (n *infoPane) facts() []approval.Detail {
	p, row, now := n.p, n.row, n.p.now()
	observed := row.Note.Observed
	words := func(parts ...string) string {
		return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
	}
	when := func(condition bool, text string) string {
		if condition {
			return text
		}
		return ""
	}
	cost := model.Estimate(row.EstimatedUSD(now))
	if observed.HourlyUSD > 0 {
		cost += fmt.Sprintf(", at $%.2f an hour", observed.HourlyUSD)
	}
	ends := "when destroyed"
	if deadline := row.Countdown(); !deadline.IsZero() {
		ends = row.TimeLeft(now) + deadline.In(now.Location()).Format(" (Mon 15:04)")
	}
	facts := []approval.Detail{
		{Label: "Name", Value: row.Name},
		{Label: "Purpose", Value: row.Purpose},
		{Label: "State", Value: words(row.Standing(now), observed.Detail)},
		{Label: "Ends", Value: ends},
		{Label: "Account", Value: words(row.Account, when(row.Provider != row.Account, "on "+row.Provider), when(row.Mode == model.Managed, "through Gitterm"))},
		{Label: "Cost", Value: cost},
		{Label: "Size", Value: words(when(observed.CPUCores > 0, strconv.FormatFloat(observed.CPUCores, 'g', -1, 64)+" CPU"), when(observed.MemoryMiB > 0, size(int64(observed.MemoryMiB)<<20)))},
		{Label: "Made", Value: words(p.ago(row.CreatedAt), madeBy(row))},
		{Label: "Project", Value: p.shortPath(string(row.Project))},
		{Label: "Snapshot", Value: row.Note.StartedFrom},
		{Label: "Previews", Value: when(row.PublicPreviews, "public")},
		{Label: "Id", Value: row.ID},
	}
	if row.FinalSnapshotFailed() {
		facts = append(facts, approval.Detail{Label: "Keeping", Value: "the final snapshot failed: " + row.Note.Final.Failure})
	} else if row.FinalBuffer() > 0 {
		facts = append(facts, approval.Detail{Label: "Keeping", Value: "a final snapshot at " + row.WorkEnds().In(now.Location()).Format("15:04") + ", which ends its jobs"})
	}
	if agent := agentOf(row); agent != nil {
		facts = slices.Insert(facts, 2, approval.Detail{Label: "Agent", Value: agent.Name + " " + agent.Version}, approval.Detail{Label: "Model", Value: "cost " + agent.Spend()})
	}
	if settings := row.Note.Settings; settings != nil {
		facts = append(facts, approval.Detail{Label: "Settings", Value: when(settings.Environment != "", "environment "+settings.Environment)})
	}
	if err := p.refresh.failed[row.Account]; err != nil {
		facts = append(facts, approval.Detail{Label: "Stale", Value: "last changed " + p.ago(row.UpdatedAt) + "; " + err.Error()})
	}
	return slices.DeleteFunc(facts, func(fact approval.Detail) bool { return fact.Value == "" })
}

func madeBy(row model.Row) string {
	switch origin := row.Note.Origin; origin {
	case model.FromPanel:
		return "in the panel"
	case model.FromMCP:
		return "by an agent, over MCP"
	case model.FromElsewhere:
		return "outside sandbar"
	default:
		return "by sandbar " + string(origin)
	}
}
