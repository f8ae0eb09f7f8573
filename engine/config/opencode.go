package config

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"sandbar/engine/config/jsonc"
)

// The plugins whose entries hold sandbox options: directly, or under "sandbox".
const (
	sandboxPlugin  = "@gitterm/opencode-sandbox"
	combinedPlugin = "@gitterm/opencode"
)

func (s Sources) openCodeDir() string { return filepath.Join(filepath.Dir(s.Paths.Config), "opencode") }

func openCodeFiles(dir string) []string {
	return []string{filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc")}
}

// projectOpenCodeFiles lists where OpenCode looks, in its order: each folder from
// the top down to the working one, and then each of their .opencode folders.
func (s Sources) projectOpenCodeFiles() []string {
	var paths []string
	dirs := ancestors(s.Checkout.Dir)
	for _, sub := range []string{"", ".opencode"} {
		for _, dir := range slices.Backward(dirs) {
			if dir = filepath.Join(dir, sub); dir != s.openCodeDir() {
				paths = append(paths, openCodeFiles(dir)...)
			}
		}
	}
	return paths
}

// readOpenCode returns a file's permission rules and Gitterm plugin entries.
func (s Sources) readOpenCode(path string, project bool) ([]*source, error) {
	text, err := jsonc.ReadText(path, jsonc.MaxSize)
	if jsonc.Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	file, err := jsonc.Parse(path, text)
	if err != nil {
		// OpenCode expands placeholders before it parses, so a file that says nothing
		// to sandbar may be sound without being JSON.
		if !bytes.Contains(text, []byte("gitterm")) && !bytes.Contains(text, []byte(`"permissions"`)) && !bytes.Contains(text, []byte{0}) {
			return nil, nil
		}
		return nil, err
	}
	rules, err := readRules(file.Root().Get("permissions"), false)
	if err != nil {
		return nil, err
	}
	entries, err := file.Root().Get("plugins").Elements()
	if err != nil {
		return nil, err
	}
	found := []*source{{file: path, rules: rules, project: project}}
	for _, entry := range entries {
		if options := s.pluginOptions(entry); options.Exists() {
			from := &source{file: path, options: options, dir: filepath.Dir(path), project: project}
			if err := s.check(from); err != nil {
				return nil, err
			}
			found = append(found, from)
		}
	}
	return found, nil
}

func (s Sources) pluginOptions(entry jsonc.Node) jsonc.Node {
	options := entry.Get("options")
	if !options.Exists() {
		return options
	}
	switch s.packageName(entry.Get("package")) {
	case sandboxPlugin:
		return options
	case combinedPlugin:
		// A boolean switches that plugin's own tools on or off, and holds no options.
		if _, err := options.Get("sandbox").Bool(); err != nil {
			return options.Get("sandbox")
		}
	}
	return jsonc.Node{}
}

// packageName drops a version, or reads the name of a package in a local folder.
func (s Sources) packageName(node jsonc.Node) string {
	name, _ := node.Text()
	if scoped, ok := strings.CutPrefix(name, "@"); ok {
		scoped, _, _ = strings.Cut(scoped, "@")
		return "@" + scoped
	}
	dir := s.localPath(strings.TrimPrefix(name, "file://"), filepath.Dir(node.File()))
	if manifest, err := jsonc.Read(filepath.Join(dir, "package.json")); err == nil {
		name, _ = manifest.Root().Get("name").Text()
	}
	return name
}
