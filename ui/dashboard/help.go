package dashboard

import (
	"image/color"
	"slices"
	"strings"

	"sandbar/engine/config"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

// showHelp lists every key, those of the front pane first.
func (p *panel) showHelp() {
	groups := p.keys.Groups()
	if front := p.front(); front != nil && !front.scope().Everywhere() {
		i := slices.IndexFunc(groups, func(group keys.Map) bool { return group[0].Scope == front.scope() })
		groups = slices.Concat(groups[i:i+1], groups[:i], groups[i+1:])
	}
	p.dialog = &widget.Question{Title: "Keys", Keys: p.keys, Body: func(width int) (lines []string) {
		for _, group := range groups {
			lines = append(lines, "", look.Bold.On(string(group[0].Scope)))
			for _, b := range group {
				shown, column := strings.Join(b.Keys, " "), 16
				if width < 60 || shown == "" {
					shown = p.keyFor(b.Action)
				}
				if width < 60 {
					column = 5
				}
				lines = append(lines, look.Hang(p.theme.Strong().On(look.Fit(shown, max(column, look.Width(shown))))+" ", look.Plain, b.Help, width)...)
			}
		}
		return lines[1:]
	}}
}

// showPalette offers by name whatever a key could do here, and every sandbox.
func (p *panel) showPalette() {
	var items []widget.Item
	target := p.front()
	if target == nil {
		target = p.pane
	}
	for _, b := range p.keys {
		item := widget.Item{Text: b.Help, Also: string(b.Action) + " " + b.Label, Note: p.keys.Key(b.Action)}
		switch {
		case b.Scope == keys.Moving && !strings.HasPrefix(b.Help, "Show") && b.Action != keys.Zoom, b.Action == keys.Palette:
			continue
		case b.Scope.Everywhere():
			item.Pick = func() { p.perform(b.Action) }
		case target != nil && b.Scope == target.scope():
			item.Pick = func() { target.act(b.Action) }
		default:
			continue
		}
		items = append(items, item)
	}
	for _, row := range p.list.Rows {
		items = append(items, widget.Item{Text: "Go to " + row.Name, Note: row.Account, Pick: func() {
			p.closeScreen()
			p.list.choose(row.Ref)
		}})
	}
	picker := &widget.Picker{Title: "Commands", Placeholder: "type to search"}
	picker.SetItems(items)
	p.dialog = picker
}

func (p *panel) loadPreferences() {
	actions := make([]string, len(p.keys))
	for i, b := range p.keys {
		actions[i] = string(b.Action)
	}
	fetch(p.ctx, p, func() (config.Panel, error) { return p.eng.PanelOptions(actions) }, func(options config.Panel, err error) {
		if err != nil {
			p.complain(err)
		}
		p.mouse, p.notify = options.Mouse, options.Notifications
		if background, chosen := map[string]color.Color{"light": color.White, "dark": color.Gray{Y: 24}}[options.Theme]; chosen {
			p.theme, p.themeChosen = look.For(background), true
		}
		if p.keys, err = keys.Remap(options.Keys); err != nil {
			p.complain(err)
		}
	})
}
