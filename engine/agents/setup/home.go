package setup

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sandbar/engine/agents"
	"sandbar/engine/config/jsonc"
	"sandbar/model"
	"sandbar/providers"
)

// mapping is one entry of home.
type mapping struct {
	agents.Hook
	source, position string
	startup          bool
}

// isManaged reports a path in a folder of the sandbox's home that sandbar itself fills.
func isManaged(target string) bool {
	return slices.ContainsFunc([]string{"project", ".sandbar", ".gitterm"}, func(folder string) bool { return model.Within(target, folder) })
}

// sourceOf reads an entry that is a path, or an object with a source and the other fields.
func sourceOf(entry jsonc.Node, others ...string) (string, error) {
	if entry.Kind() != '{' {
		return scalar(entry)
	}
	fields, err := entry.Members()
	if err != nil {
		return "", err
	}
	valid := slices.Concat(others, []string{"source"})
	for _, field := range fields {
		if !slices.Contains(valid, field.Key) {
			return "", field.Unknown("field", valid)
		}
	}
	return scalar(entry.Get("source"))
}

func (l *Launcher) readHome(s Sources, home jsonc.Node) error {
	entries, err := home.Members()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		m, err := s.readMapping(entry)
		if err != nil {
			return err
		}
		l.home = append(slices.DeleteFunc(l.home, func(old mapping) bool { return old.Target == m.Target }), m)
	}
	return nil
}

func (s Sources) readMapping(entry jsonc.Node) (m mapping, err error) {
	m.Target, m.position = path.Clean(entry.Key), entry.Position()
	switch {
	case strings.HasPrefix(m.Target, "~") || !model.IsTreePath(m.Target):
		return m, entry.Errorf("the target is not a path inside the sandbox's home; write it relative to that, such as .gitconfig")
	case isManaged(m.Target):
		return m, entry.Errorf("the target lies in a folder that sandbar fills: project, .sandbar or .gitterm")
	}
	source, err := sourceOf(entry, "hook", "root")
	if err != nil {
		return m, err
	}
	m.source = s.sourcePath(cmp.Or(source, "~/"+m.Target), entry.File())
	hook, err := scalar(entry.Get("hook"))
	if m.startup = hook == "startup"; err != nil || hook != "" && !m.startup {
		return m, entry.Get("hook").Errorf("must be startup")
	}
	m.Root, err = truth(entry.Get("root"))
	return m, err
}

// setupHome is the sandbox's home as setups spell it.
const setupHome = "/home/dev"

func (l *Launcher) readMounts(s Sources, mounts jsonc.Node) error {
	entries, err := mounts.Members()
	if err != nil {
		return err
	}
	for _, entry := range entries {
		mount, err := s.readMount(entry)
		if err != nil {
			return err
		}
		l.Mounts = append(slices.DeleteFunc(l.Mounts, func(old providers.Mount) bool { return old.Target == mount.Target }), mount)
		if _, err := os.Stat(mount.Source); err != nil {
			l.impossible = append(l.impossible, entry.Errorf("%s: %w", mount.Source, cause(err)))
		}
	}
	return nil
}

func (s Sources) readMount(entry jsonc.Node) (mount providers.Mount, err error) {
	target := path.Clean(entry.Key)
	mount.Target = strings.TrimPrefix(target, setupHome+"/")
	switch {
	case !path.IsAbs(target):
		return mount, entry.Errorf("the target must be absolute, such as %s/.m2", setupHome)
	case target == "/" || model.Within(setupHome, target) || isManaged(mount.Target) || model.Within(target, "/workspace") || model.Within(target, "/tmp"):
		return mount, entry.Errorf("the target would hide the sandbox's home, project or /tmp")
	}
	source, err := sourceOf(entry, "readonly")
	if err != nil {
		return mount, err
	}
	if !filepath.IsAbs(source) && !strings.HasPrefix(source, "~/") {
		return mount, entry.Errorf("the source must be absolute, or start with ~/")
	}
	mount.Source = s.sourcePath(source, entry.File())
	mount.ReadOnly, err = truth(entry.Get("readonly"))
	return mount, err
}

// FitMounts keeps provisioning out of the mounts of a sandbox with that home, where it
// would write over this machine's own files. A mount takes the place of a drop-in copy.
func (setup *Setup) FitMounts(home string) error {
	for _, mount := range setup.Mounts {
		target := strings.TrimPrefix(mount.Target, home+"/")
		if model.Within(home, mount.Target) || isManaged(target) {
			return fmt.Errorf("mounts: %s would hide the sandbox's home or project; choose another target", mount.Target)
		} else if !path.IsAbs(target) {
			setup.mounted = append(setup.mounted, target)
		}
	}
	setup.Files = slices.DeleteFunc(setup.Files, func(file File) bool { return file.Origin == DropIn && setup.Mounted(file.Target) })
	for _, file := range setup.Files {
		if setup.Mounted(file.Target) {
			return fmt.Errorf("mounts: ~/%s lies in a mount, so %s would be written into this machine's own folder; mount less, or take that out",
				file.Target, cmp.Or(file.Source, "the merge of the snippets"))
		}
	}
	return nil
}

// Mounted reports whether a path of the sandbox's home is really this machine's.
func (setup *Setup) Mounted(target string) bool {
	return slices.ContainsFunc(setup.mounted, func(mount string) bool { return model.Within(target, mount) })
}
