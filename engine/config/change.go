package config

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"sandbar/engine/config/jsonc"
	"sandbar/model"
	"sandbar/providers"
)

// Change is an edit of one setting.
type Change struct {
	Name string
	// Text is the value as it was typed. A blank one clears the setting, which for
	// CPU and memory means the provider's default.
	Text string
	// Unset removes the setting from the layer, so that it inherits.
	Unset bool
}

// editor edits a JSONC file of the user's, or with inProject, one of the checkout's.
func (s Sources) editor(path string, inProject bool) jsonc.Editor {
	editor := jsonc.Editor{Path: path, Locks: filepath.Join(s.Paths.State, "locks"), MaxSize: jsonc.MaxSize, NewMode: 0o600}
	if inProject {
		editor.Within, editor.NewMode = s.Checkout.Root, 0o644
	}
	return editor
}

// editorOf edits a scope's file. An environment is kept where it already is, and
// a new one in the repository.
func (c *Config) editorOf(scope Scope) jsonc.Editor {
	inProject := scope == Repository
	if _, ok := scope.EnvironmentName(); ok {
		inProject = c.sources.Checkout.IsGit
		for _, layer := range c.layers(scope) {
			if layer.scope == scope {
				inProject = layer.node.File() != c.sources.UserFile() && c.sources.Checkout.IsGit || layer.node.File() == c.sources.ProjectFile()
			}
		}
	}
	if inProject {
		return c.sources.editor(c.sources.ProjectFile(), true)
	}
	return c.sources.editor(c.sources.UserFile(), false)
}

// ChangeSettings saves changes to one layer, all or none. They must leave it and
// the layers over it valid, or at least mend a rule that was already broken.
func (c *Config) ChangeSettings(ctx context.Context, scope Scope, caps providers.Capabilities, changes ...Change) error {
	if err := c.checkScope(scope); err != nil {
		return err
	}
	if scope == Repository && !c.sources.Checkout.IsGit {
		return fmt.Errorf("%s is not in a Git checkout, so it has no repository settings", c.sources.Checkout.Dir)
	}
	hidden := func(s setting) bool {
		return s.hidden(caps) != "" && !slices.ContainsFunc(changes, func(change Change) bool { return change.Name == s.name })
	}
	editor := c.editorOf(scope)
	_, err := editor.Edit(ctx, func(file *jsonc.File) (*jsonc.File, error) {
		before, old, err := c.with(file)
		if err == nil && old.project {
			// Trust is about to be carried over, so it must hold for the very text in hand.
			err = c.sources.RequireTrust(gatedFiles([]*source{old})...)
		}
		for i := 0; i < len(changes) && err == nil; i++ {
			file, err = changes[i].applyTo(file, scope)
		}
		if err != nil {
			return nil, err
		}
		after, edited, err := c.with(file)
		if err != nil {
			return nil, err
		}
		if problems := after.problems(scope, hidden); len(problems) > 0 && len(problems) >= len(before.problems(scope, hidden)) {
			return nil, fmt.Errorf("not saved: %s", problems[0])
		}
		if edited.project {
			err = c.sources.Trust(gatedFiles([]*source{edited})...)
		}
		return file, err
	})
	return err
}

// with returns the layers as they would be if one of sandbar's files held that text.
func (c *Config) with(file *jsonc.File) (*Config, *source, error) {
	from, err := c.sources.ownSource(file, file.Name != c.sources.UserFile())
	other := &Config{sources: c.sources, applied: slices.Clone(c.applied)}
	for i, old := range other.applied {
		if old.own && old.file == file.Name {
			other.applied[i] = from
		}
	}
	return other, from, err
}

// problems lists the broken rules of a scope and of the scopes that inherit from it.
func (c *Config) problems(scope Scope, hidden func(setting) bool) []string {
	scopes := []Scope{scope}
	if _, isEnvironment := scope.EnvironmentName(); !isEnvironment {
		scopes = append(scopes, Repository)
		for _, name := range c.Environments() {
			scopes = append(scopes, Environment(name))
		}
	}
	var messages []string
	seen := map[string]bool{}
	for _, scope := range scopes {
		for _, problem := range c.resolve(scope, hidden).problems {
			if message := problem.Error(); !seen[message] {
				messages, seen[message] = append(messages, message), true
			}
		}
	}
	return messages
}

func (change Change) applyTo(file *jsonc.File, scope Scope) (*jsonc.File, error) {
	path := []string{settingsOption, change.Name}
	if name, ok := scope.EnvironmentName(); ok {
		path = []string{environmentsOption, name, change.Name}
	}
	s := findSetting(change.Name)
	if s == nil {
		// Removing a misspelt key is how it is mended.
		if without, err := file.Delete(path); change.Unset && without != file {
			return without, err
		}
		return nil, CheckSetting(change.Name)
	}
	value := s.parse(change.Text)
	if change.Unset || value == nil || value.Kind() == 'n' && s.resource && scope == Global {
		return file.Delete(path)
	}
	return file.Set(path, value)
}

// CheckSetting refuses a name that is not a setting's.
func CheckSetting(name string) error {
	if findSetting(name) == nil {
		return fmt.Errorf("unknown setting %q; %s", name, model.Suggest(name, SettingNames()))
	}
	return nil
}
