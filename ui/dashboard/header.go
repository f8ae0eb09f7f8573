package dashboard

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
)

// drawHeader gives up detail as the width shrinks. What needs the user stays longest.
func (p *panel) drawHeader() string {
	name, place := p.theme.Strong().On("sandbar")+"  ", p.shortPath(p.eng.Checkout().Root)
	folder := model.Printable(filepath.Base(p.eng.Checkout().Root))
	account, billing := p.describeAccount()
	alerts, live, cost := p.alerts(), p.liveCount(), ""
	if p.screen == nil {
		cost = wordCost(p.list.Cost(p.now()))
	}
	choices := [][2]string{
		{name + look.Join(place, account+billing), look.Join(alerts, live, cost)},
		{name + look.Join(folder, account+billing), look.Join(alerts, live, cost)},
		{name + look.Join(folder, account), look.Join(alerts, live, cost)},
		{look.Join(look.Bold.On(folder), account), look.Join(alerts, live, cost)},
		{look.Join(look.Bold.On(folder), account), look.Join(alerts, cost)},
		{account, look.Join(alerts, cost)},
		{account, alerts},
	}
	if listWidth, _ := p.columns(); listWidth == 0 && p.screen == nil {
		if row, ok := p.list.selected(); ok {
			choices = [][2]string{{p.dot(row) + " " + look.Bold.On(model.Printable(row.Name)), look.Join(alerts, p.timeLeft(row))}}
		}
	}
	var chosen [2]string
	for _, chosen = range choices {
		if look.Width(chosen[0]+chosen[1])+4 <= p.width {
			break
		}
	}
	return " " + look.Spread(chosen[0], chosen[1], p.width-2, 4) + " "
}

// shortPath writes the home folder as a tilde.
func (p *panel) shortPath(path string) string {
	if rest, inHome := strings.CutPrefix(path+"/", p.eng.Paths().Home+"/"); inHome {
		path = strings.TrimSuffix("~/"+rest, "/")
	}
	return model.Printable(path)
}

func (p *panel) alerts() string {
	var alerts []string
	alert := func(style look.Style, action keys.Action, text string) {
		alerts = append(alerts, (look.Bold+style).On(p.keyFor(action))+" "+style.On(text))
	}
	if n := p.waitingApprovals(); n > 0 {
		alert(p.theme.Warn, keys.Approvals, strconv.Itoa(n)+" to approve")
	}
	if p.messages.unseen > 0 {
		alert(look.Bad, keys.Messages, model.Count(p.messages.unseen, "error"))
	}
	if p.list.Elsewhere > 0 && p.screen == nil && len(alerts) == 0 {
		alert(p.theme.Warn, keys.Leftovers, strconv.Itoa(p.list.Elsewhere)+" elsewhere")
	}
	return look.Join(alerts...)
}

func (p *panel) liveCount() string {
	account := p.account.summary
	if account.Name == "" {
		return ""
	}
	return look.Muted.On(fmt.Sprintf("%d/%d live", p.list.LiveOn[account.Name], account.Limits.MaxSandboxes))
}

// wordCost never passes off what is unknown as nothing.
func wordCost(usd float64, unknown int) string {
	switch {
	case usd > 0 && unknown > 0:
		return model.Estimate(usd, true) + look.Muted.On(" +?")
	case usd > 0:
		return model.Estimate(usd, true)
	case unknown > 0:
		return look.Muted.On("cost unknown")
	}
	return ""
}
