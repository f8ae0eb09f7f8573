// Package records is what sandbar keeps on this machine: the sandbox records and
// manifests that it shares with Gitterm, and its own versioned state.
package records

import (
	"errors"
	"path/filepath"

	"sandbar/model"
)

// Paths are the folders in which things are kept. None has to exist yet.
type Paths struct {
	Home string
	// Records and Artifacts are shared with Gitterm.
	Records, Artifacts string
	// State, Cache and Config are sandbar's own.
	State, Cache, Config string
}

// Locate finds the folders from HOME and the XDG variables, on every system.
func Locate(getenv func(string) string) (Paths, error) {
	home := getenv("HOME")
	if home == "" {
		return Paths{}, errors.New("HOME is not set, so there is nowhere to keep sandbox records")
	}
	base := func(variable, usual string) string {
		if dir := getenv(variable); filepath.IsAbs(dir) {
			return dir
		}
		return filepath.Join(home, usual)
	}
	state, cache := base("XDG_STATE_HOME", ".local/state"), base("XDG_CACHE_HOME", ".cache")
	return Paths{
		Home:      home,
		Records:   filepath.Join(state, "gitterm", "sandboxes"),
		Artifacts: filepath.Join(cache, "gitterm", "sandbox-artifacts"),
		State:     filepath.Join(state, "sandbar"),
		Cache:     filepath.Join(cache, "sandbar"),
		Config:    filepath.Join(base("XDG_CONFIG_HOME", ".config"), "sandbar"),
	}, nil
}

// SandboxCache is the folder for what is cached of one sandbox, such as copies
// of its logs. It is removed when the sandbox's record is pruned.
func (p Paths) SandboxCache(ref model.Ref) string {
	return filepath.Join(p.Cache, "sandboxes", Name(ref))
}

// SandboxState is the folder for sandbar's own documents about one sandbox. It
// is removed when the sandbox's record is pruned.
func (p Paths) SandboxState(ref model.Ref) string {
	return filepath.Join(p.State, "sandboxes", Name(ref))
}
