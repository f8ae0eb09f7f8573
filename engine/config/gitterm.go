package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"sandbar/engine/config/jsonc"
)

// The variables that replace Gitterm's sandbox.json: with JSON, or with a file.
const (
	gittermSettingsVariable = "GITTERM_SANDBOX_SETTINGS"
	gittermConfigVariable   = "GITTERM_SANDBOX_CONFIG"
)

// gittermDir is where Gitterm's CLI keeps its files, whatever XDG_CONFIG_HOME says.
func (s Sources) gittermDir() string { return filepath.Join(s.Paths.Home, ".config", "gitterm") }

func (s Sources) readGitterm(path string) (*source, error) {
	file, err := jsonc.Read(path)
	if err != nil {
		return nil, err
	}
	return s.gittermSource(file)
}

func (s Sources) gittermSource(file *jsonc.File) (*source, error) {
	from := &source{file: file.Name, options: file.Root(), dir: cmp.Or(s.Checkout.Dir, s.gittermDir())}
	return from, s.check(from)
}

// readEnvironment reads the options that a variable holds or points at, if any.
func (s Sources) readEnvironment() ([]*source, error) {
	var file *jsonc.File
	var err error
	if text := s.Getenv(gittermSettingsVariable); text != "" {
		file, err = jsonc.Parse("$"+gittermSettingsVariable, []byte(text))
	} else if path := s.Getenv(gittermConfigVariable); path == "" {
		return nil, nil
	} else if _, err = os.Stat(path); err != nil {
		err = fmt.Errorf("%s: %w", gittermConfigVariable, err)
	} else {
		file, err = jsonc.Read(path)
	}
	if err != nil {
		return nil, err
	}
	from, err := s.gittermSource(file)
	return []*source{from}, err
}

// switchedOff honours `gitterm project disable sandbox`. The nearest folder with
// an entry decides, and a file that cannot be read never counts as "on".
func (s Sources) switchedOff() error {
	if s.Checkout.Dir == "" {
		return nil
	}
	file, err := jsonc.Read(filepath.Join(s.gittermDir(), "projects.json"))
	if err != nil {
		return err
	}
	for _, dir := range ancestors(s.Checkout.Dir) {
		project := file.Root().Get(dir)
		if !project.Exists() {
			continue
		}
		setting := project.Get("sandbox")
		if on, err := setting.Bool(); on || err != nil || !setting.Exists() {
			return err
		}
		return fmt.Errorf("%s: sandboxes are switched off for %s; run `gitterm project enable sandbox` there, or remove that entry", setting.Position(), dir)
	}
	return nil
}

// ancestors lists a folder and those above it, nearest first.
func ancestors(dir string) []string {
	dirs := []string{dir}
	for parent := filepath.Dir(dir); parent != dir; dir, parent = parent, filepath.Dir(parent) {
		dirs = append(dirs, parent)
	}
	return dirs
}
