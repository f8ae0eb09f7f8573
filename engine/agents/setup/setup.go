// Package setup reads an agents-sandbox setup: the launcher's keys, an agent's
// snippets and files, and its variables and secrets. It writes nothing.
package setup

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sandbar/engine/agents"
	"sandbar/model"
	"sandbar/providers"
)

// Sources says where a setup is.
type Sources struct {
	Home   string
	Getenv func(string) string
	// Checkout's own folder is read as it stands: see Gated for its trust.
	Checkout model.Checkout
}

// Setup is everything that an agent is started with.
type Setup struct {
	Launcher
	Profile agents.Profile
	// Snippets are the files behind Merged, in order. Without any, Merged is nil.
	Snippets []string
	Merged   []byte
	// Shown is Merged without what looks like a credential.
	Shown []byte
	// Files go into the sandbox's home, and are sorted by target.
	Files   []File
	Hooks   []agents.Hook
	Env     []model.Variable
	Secrets []providers.GuardedSecret

	// mounted are the mounts' targets below the home, once FitMounts has been called.
	mounted []string
}

// Load reads the setup of an agent; "" is the configured one.
func (s Sources) Load(agent string) (*Setup, error) {
	folders := s.folders()
	launcher, err := s.readLauncher(folders)
	if err != nil {
		return nil, err
	}
	setup := &Setup{Launcher: launcher}
	if setup.Profile, err = agents.Find(cmp.Or(agent, launcher.Agent)); err != nil {
		return nil, err
	}
	if err := setup.collectFiles(s, folders); err != nil {
		return nil, err
	}
	return setup, setup.readVariables(folders)
}

// ReadLauncher reads the launcher's keys alone.
func (s Sources) ReadLauncher() (Launcher, error) { return s.readLauncher(s.folders()) }

// folders lists the setup's folders, lowest precedence first.
func (s Sources) folders() []string {
	user := s.hostPath(".config/agents-sandbox")
	folders := []string{user}
	if own := s.repositoryFolder(user); own != "" {
		folders = append(folders, own)
	}
	if s.Checkout.Root != "" {
		folders = append(folders, s.projectFolder())
	}
	return folders
}

const projectFolderName = ".agents-sandbox"

func (s Sources) projectFolder() string { return filepath.Join(s.Checkout.Root, projectFolderName) }

// hostPath resolves a path below the user's home, which the XDG variables may have moved.
func (s Sources) hostPath(relative string) string {
	for usual, variable := range map[string]string{".config/": "XDG_CONFIG_HOME", ".local/share/": "XDG_DATA_HOME"} {
		if rest, ok := strings.CutPrefix(relative, usual); ok && filepath.IsAbs(s.Getenv(variable)) {
			return filepath.Join(s.Getenv(variable), rest)
		}
	}
	return filepath.Join(s.Home, relative)
}

// sourcePath resolves a path that a launcher file names.
func (s Sources) sourcePath(path, file string) string {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return filepath.Join(s.Home, path[1:])
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(file), path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (l *Launcher) warn(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

// cause is a file error without the path, for a message that names it already.
func cause(err error) error { return cmp.Or(errors.Unwrap(err), err) }
