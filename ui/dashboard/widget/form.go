package widget

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"sandbar/model"
	"sandbar/ui/dashboard/look"
)

// Field is one line of a Form: text, or one of some choices.
type Field struct {
	Label, Placeholder, Help string
	Value                    string
	Choices                  []string
	Hidden                   bool
	// Secret hides the text, unless it is only a reference to the secret.
	Secret bool

	input *Input
}

// Text is the field's value without the spaces around it.
func (f *Field) Text() string { return strings.TrimSpace(f.Value) }

// Form asks for several values at once. Enter submits it from any field.
type Form struct {
	Title, Verb string
	// Intro is shown above the fields.
	Intro  string
	Fields []*Field
	// Submit closes the form, unless it returns false or sets Problem.
	Submit func() (done bool)
	// Problem is shown below the fields until the next edit.
	Problem error
	// Busy says what a submitted form is waiting for. Only esc works meanwhile.
	Busy string

	at int
}

func (f *Form) visible() []*Field {
	return slices.DeleteFunc(slices.Clone(f.Fields), func(field *Field) bool { return field.Hidden })
}

// Update implements Dialog.
func (f *Form) Update(msg tea.Msg) bool {
	fields, key := f.visible(), keyOf(msg)
	if key == "esc" || f.Busy != "" {
		return key == "esc"
	}
	f.at = min(f.at, len(fields)-1)
	switch field := fields[f.at]; {
	case key == "enter":
		f.Problem = nil
		return f.Submit() && f.Problem == nil
	case key == "down" || key == "tab":
		f.at = (f.at + 1) % len(fields)
	case key == "up" || key == "shift+tab":
		f.at = (f.at + len(fields) - 1) % len(fields)
	case field.Choices != nil:
		field.choose(key)
	case field.editor().Update(msg):
		field.Value, f.Problem = field.input.Value(), nil
	}
	return false
}

func (f *Field) editor() *Input {
	if f.input == nil || f.input.Value() != f.Value {
		f.input = NewInput(f.Value)
	}
	return f.input
}

func (f *Field) choose(key string) {
	at := max(0, slices.Index(f.Choices, f.Value))
	switch key {
	case "right", "space", "l":
		at++
	case "left", "h":
		at += len(f.Choices) - 1
	default:
		return
	}
	f.Value = f.Choices[at%len(f.Choices)]
}

// Draw implements Dialog.
func (f *Form) Draw(theme look.Theme, width, height int) Card {
	fields := f.visible()
	f.at = min(f.at, len(fields)-1)
	labelWidth := 0
	for _, field := range fields {
		labelWidth = min(max(labelWidth, look.Width(field.Label)), width/2-1)
	}
	var lines []string
	if f.Intro != "" && height > len(fields)+4 {
		lines = append(look.Indent(look.Wrap(look.Plain, f.Intro, width-2)), "")
	}
	cursor := Cursor{Index: len(lines) + f.at}
	for i, field := range fields {
		label := look.Muted
		if i == f.at {
			label = theme.Strong()
		}
		line := label.On(look.Fit(model.Printable(field.Label), labelWidth)) + "  " + field.draw(theme, width-labelWidth-4, i == f.at)
		lines = append(lines, theme.Row(line, width, i == f.at, true))
	}
	foot := f.foot(theme, fields[f.at], width)
	foot = foot[:max(0, min(len(foot), height-min(len(fields), 2)))]
	from, to := cursor.Window(len(lines), height-len(foot))
	hints := []look.Hint{{Key: "enter", Label: f.Verb}}
	if fields[f.at].Choices != nil {
		hints = append(hints, look.Hint{Key: "space", Label: "change"})
	}
	if len(fields) > 1 {
		hints = append(hints, look.Hint{Key: "tab", Label: "next"})
	}
	return Card{look.Box{Title: model.Printable(f.Title), Lines: append(lines[from:to], foot...)}, append(hints, look.Hint{Key: "esc", Label: "cancel"})}
}

func (f *Form) foot(theme look.Theme, field *Field, width int) []string {
	style, text := look.Muted, field.Help
	switch {
	case f.Busy != "":
		style, text = theme.Accent, f.Busy+"…"
	case f.Problem != nil:
		style, text = look.Bad, f.Problem.Error()
	case text == "":
		return nil
	}
	return append([]string{""}, look.Indent(look.Wrap(style, text, width-2))...)
}

func (f *Field) draw(theme look.Theme, width int, focused bool) string {
	value := model.Printable(f.Value)
	switch {
	case f.Secret && value != "" && !isReference(value):
		return look.Repeat("*", min(len(value), width))
	case f.Choices != nil && focused:
		return theme.Accent.On("‹ ") + look.Cut(value, width-4) + theme.Accent.On(" ›")
	case focused:
		return f.editor().Draw(f.Placeholder, width)
	case value == "":
		return look.Muted.On(model.Printable(f.Placeholder))
	}
	return value
}

// isReference takes {env:NAME}, a path and a variable's name in capitals.
func isReference(text string) bool {
	return strings.ContainsAny(text[:1], "{~/.") || model.IsVariableName(text) && text == strings.ToUpper(text)
}
