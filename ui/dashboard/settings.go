package dashboard

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"sandbar/engine"
	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/ui/dashboard/keys"
	"sandbar/ui/dashboard/look"
	"sandbar/ui/dashboard/widget"
)

// settingsScreen shows each effective setting and its layer, and edits one layer.
type settingsScreen struct {
	*paneBase
	layer  config.Scope
	view   *config.SettingsView
	values []config.SettingValue
	err    error
	cursor widget.Cursor
}

func newSettingsScreen(base *paneBase) pane {
	return &settingsScreen{paneBase: base, layer: config.Global}
}

func (s *settingsScreen) scope() keys.Scope { return keys.Settings }

func (s *settingsScreen) refresh(bool) {
	layer := s.layer
	load(s.paneBase, func(eng *engine.Engine) (config.SettingsView, error) { return eng.Settings(s.ctx, layer) }, func(view config.SettingsView, err error) {
		if layer != s.layer {
			return
		}
		if s.err = err; err != nil && s.view != nil {
			view.Environments = s.view.Environments
		}
		s.view, s.values = &view, slices.DeleteFunc(slices.Clone(view.Values), func(value config.SettingValue) bool { return value.Hidden != "" })
	})
}

func (s *settingsScreen) layers() []config.Scope {
	layers := []config.Scope{config.Global, config.Repository}
	if s.view != nil {
		for _, name := range s.view.Environments {
			layers = append(layers, config.Environment(name))
		}
	}
	if !slices.Contains(layers, s.layer) {
		layers = append(layers, s.layer)
	}
	return layers
}

func (s *settingsScreen) showLayer(layer config.Scope) {
	s.layer, s.values = layer, nil
	s.refresh(true)
}

func (s *settingsScreen) hints() []look.Hint {
	p := s.p
	return []look.Hint{p.offer(keys.Enter, "change"), p.offer(keys.NextTab, "layer"), p.offer(keys.Unset, "unset"), p.offer(keys.New, "new environment")}
}

func (s *settingsScreen) act(action keys.Action) bool {
	layers := s.layers()
	switch at := slices.Index(layers, s.layer); {
	case action == keys.NextTab || action == keys.NextPane || action == keys.Right:
		s.showLayer(layers[(at+1)%len(layers)])
	case action == keys.PreviousTab || action == keys.Left:
		s.showLayer(layers[(at+len(layers)-1)%len(layers)])
	case action == keys.New:
		name := &widget.Field{Label: "Name", Placeholder: "staging", Help: "It is saved with its first setting."}
		s.p.dialog = &widget.Form{Title: "New environment", Verb: "edit", Fields: []*widget.Field{name}, Submit: func() bool {
			s.showLayer(config.Environment(cmp.Or(name.Text(), name.Placeholder)))
			return true
		}}
	case len(s.values) == 0:
		return false
	case s.cursor.Move(action, len(s.values)):
	case action != keys.Enter && action != keys.Mark && action != keys.Unset:
		return false
	case s.view.ReadOnly:
		s.p.say(warning, s.p.shortPath(s.view.File)+" is read-only")
	default:
		s.edit(s.values[min(s.cursor.Index, len(s.values)-1)], action == keys.Unset)
	}
	return true
}

func (s *settingsScreen) edit(value config.SettingValue, unset bool) {
	p, layer := s.p, s.layer
	save := func(change config.Change) func(context.Context, *engine.Engine) (func(), error) {
		return func(ctx context.Context, eng *engine.Engine) (func(), error) {
			return func() { s.refresh(true) }, eng.ChangeSettings(ctx, layer, change)
		}
	}
	if unset || value.Toggle {
		flipped := map[bool]string{true: "false", false: "true"}[value.Text == "true"]
		p.start(&task{doing: "saving " + value.Name, work: save(config.Change{Name: value.Name, Text: flipped, Unset: unset})})
		return
	}
	field := &widget.Field{Label: "Value", Value: value.Text, Placeholder: "unset", Help: value.Help}
	form := &widget.Form{Title: value.Title + " (" + string(layer) + ")", Verb: "save", Fields: []*widget.Field{field}}
	form.Submit = func() bool {
		p.submit(form, "saving "+value.Name, save(config.Change{Name: value.Name, Text: field.Text()}))
		return false
	}
	p.dialog = form
}

func (s *settingsScreen) click(line int) { s.cursor.Click(line, len(s.values)) }

func (s *settingsScreen) draw(width, height int) look.Box {
	p := s.p
	var tabs []string
	current := (look.Bold + look.Underline + p.theme.Accent).On(model.Printable(string(s.layer)))
	for _, layer := range s.layers() {
		if tabs = append(tabs, look.Muted.On(model.Printable(string(layer)))); layer == s.layer {
			tabs[len(tabs)-1] = current
		}
	}
	box := look.Box{Title: look.Bold.On("Settings") + "  " + strings.Join(tabs, "  ")}
	if look.Width(box.Title) > width-2 {
		box.Title = look.Bold.On("Settings") + "  " + current
	}
	if s.err != nil {
		box.Lines = p.emptyState("Cannot read the settings", s.err.Error(), width, height, p.offer(keys.Refresh, "try again"))
	}
	if len(s.values) == 0 {
		return box
	}
	foot := s.drawFoot(width)
	foot = look.Abridge(foot, width, height/2)
	// The list's height must not follow the length of the selected setting's help.
	room := height - max(len(foot), min(height/3, 6))
	from, to := s.cursor.Window(len(s.values), room)
	for i, value := range s.values[from:to] {
		box.Lines = append(box.Lines, p.theme.Row(s.drawValue(value, width-2), width, from+i == s.cursor.Index, true))
	}
	box.Lines = append(box.Lines, foot...)
	return box
}

func (s *settingsScreen) drawValue(value config.SettingValue, width int) string {
	style, text, from := look.Plain, cmp.Or(model.Printable(value.Text), "-"), model.Printable(cmp.Or(string(value.From), "default"))
	if value.Toggle {
		text = map[bool]string{true: "on", false: "off"}[value.Text == "true"]
	}
	switch value.From {
	case s.layer:
		style = s.p.theme.Strong()
	case "":
		style = look.Muted
	}
	if width < 56 {
		return look.Spread(model.Printable(value.Title), style.On(look.Cut(text, width/2)), width, 0)
	}
	return look.Fit(model.Printable(value.Title), min(36, width-28)) + " " + style.On(look.Fit(text, 16)+" "+from)
}

func (s *settingsScreen) drawFoot(width int) []string {
	p, value := s.p, s.values[min(s.cursor.Index, len(s.values)-1)]
	note := look.Muted.On(model.Printable(cmp.Or(string(value.From), "default")))
	var lines []string
	if s.view.Problem != "" {
		lines = look.Hang(look.Bad.On("✗ "), look.Bad, s.view.Problem, width-2)
	}
	lines = append(lines, look.Wrap(look.Plain, value.Help, width-2)...)
	where := "Saved in " + p.shortPath(s.view.File) + ", for new sandboxes."
	if s.view.ReadOnly {
		where = p.shortPath(s.view.File) + " is read-only."
	}
	lines = append(lines, look.Wrap(look.Muted, where, width-2)...)
	hidden := map[string][]string{}
	for _, value := range s.view.Values {
		if value.Hidden != "" {
			hidden[value.Hidden] = append(hidden[value.Hidden], value.Title)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(hidden)) {
		lines = append(lines, look.Wrap(look.Muted, strings.Join(hidden[why], ", ")+" hidden: "+why, width-2)...)
	}
	return append([]string{look.Rule(look.Bold.On(model.Printable(value.Name)), note)}, look.Indent(lines)...)
}
