package config

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"

	"sandbar/model"
	"sandbar/providers"
)

// SettingsView is every setting as it stands at one scope.
type SettingsView struct {
	Scope Scope `json:"scope"`
	// File is where a change at this scope is saved.
	File     string `json:"file"`
	ReadOnly bool   `json:"readOnly"`
	// Environments are the names of all of them.
	Environments []string `json:"environments"`
	// Problem is the first rule that the files break, if any.
	Problem string         `json:"problem,omitzero"`
	Values  []SettingValue `json:"settings"`
}

// SettingValue is a setting's effective value, and the layer that it comes from.
type SettingValue struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	Help  string `json:"-"`
	// Value is as it is stored, and Text as it is shown and typed. Both are empty
	// for a setting that has neither a value nor a default.
	Value  jsontext.Value `json:"value"`
	Text   string         `json:"-"`
	Toggle bool           `json:"-"`
	// From and File are empty for a default.
	From Scope  `json:"from,omitzero"`
	File string `json:"file,omitzero"`
	// Hidden says why the provider cannot honour the setting, if it cannot.
	Hidden string `json:"hidden,omitzero"`
}

// Find returns the setting with that name.
func (v SettingsView) Find(name string) (SettingValue, bool) {
	for _, value := range v.Values {
		if value.Name == name {
			return value, true
		}
	}
	return SettingValue{}, false
}

// View returns the settings at a scope, for a provider with those capabilities.
func (c *Config) View(scope Scope, caps providers.Capabilities) (SettingsView, error) {
	if err := c.checkScope(scope); err != nil {
		return SettingsView{}, err
	}
	r := c.resolve(scope, hiddenBy(caps))
	editor := c.editorOf(scope)
	view := SettingsView{Scope: scope, File: editor.Path, ReadOnly: editor.Writable() != nil, Environments: c.Environments()}
	if err := cmp.Or(r.problems...); err != nil {
		view.Problem = err.Error()
	}
	var defaults map[string]jsontext.Value
	object, _ := json.Marshal(model.DefaultSettings())
	if err := json.Unmarshal(object, &defaults); err != nil {
		return view, err
	}
	for _, s := range settings {
		shown := SettingValue{Name: s.name, Title: s.title, Help: s.help, Toggle: s.kind == toggle, Hidden: s.hidden(caps), Value: defaults[s.name]}
		if set, ok := r.set[s.name]; ok {
			shown.Value, shown.From, shown.File = set.value, set.scope, set.node.File()
		}
		shown.Text = s.format(shown.Value)
		view.Values = append(view.Values, shown)
	}
	return view, nil
}

// checkScope refuses a scope that is not one, or that lies over an untrusted project.
func (c *Config) checkScope(scope Scope) error {
	if err := scope.check(); err != nil || scope == Global {
		return err
	}
	return c.withheld
}
