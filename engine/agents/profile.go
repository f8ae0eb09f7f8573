// Package agents knows the coding agents, and how to install, start and meter one
// inside a sandbox. Its folder setup reads what the user has configured for them.
package agents

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Profile describes one agent. Its paths are relative to a home folder, and in its
// arguments and variables {kit} stands for the folder of sandbar's own scripts, and
// {url} for its server.
type Profile struct {
	Name string
	// Package is installed from npm, and its newest version is the one tagged latest.
	Package, Binary string
	// Aliases are the package's other names for Binary.
	Aliases []string
	// SkipScripts installs without running the packages' own scripts.
	SkipScripts bool
	// Env and Args are given to the agent. They turn its self-update off, and its
	// cost meter on.
	Env, Args []string
	// Commands are the first arguments before which neither Args nor a daemon's Attach may come.
	Commands []string
	// Daemon is nil for an agent that runs only on a terminal.
	Daemon *Daemon

	// Folders are the names of its folder in a setup, lowest precedence first.
	Folders []string
	// Snippets are patterns for the top-level files there that are merged.
	Snippets []string
	// Merged is where the merge goes; the mirror goes beside it.
	Merged string
	// Reserved are the names beside Merged that the agent would read as well.
	Reserved []string
	DropIns  []DropIn
	// Credentials are where the agent keeps a login.
	Credentials []string
}

// Daemon describes an agent whose terminal client attaches to a server.
type Daemon struct {
	// Attach are the client's arguments; {dir} stands for the folder to work in.
	Attach []string
	// Health is a path that answers once the server is ready, and Active one that
	// lists the sessions at work.
	Health, Active string
	// Meter, when set, is a script that runs beside the server.
	Meter string
}

// DropIn is a part of the agent's own setup on this machine that is copied.
type DropIn struct {
	// Path is a file or a folder.
	Path string
	// Except are patterns for the names in a folder that stay behind.
	Except []string
}

// DaemonPort is where a daemon listens in its sandbox.
const DaemonPort = 4096

// Default is the agent that is used when none is chosen.
const Default = "opencode"

func profiles() []Profile {
	const formats = ".{json*,yaml,yml}"
	opencode := Profile{
		Name: "opencode", Package: "opencode-ai", Binary: "opencode",
		Env: []string{
			"OPENCODE_DISABLE_AUTOUPDATE=true", "OPENCODE_EXPERIMENTAL_WORKSPACES=true",
			`OPENCODE_CONFIG_CONTENT={"plugin":["file://{kit}/opencode.mjs"]}`,
		},
		Commands: strings.Fields("acp agent attach auth completion db debug export github import mcp models plug plugin pr providers run serve session stats web"),
		Daemon:   &Daemon{Attach: []string{"attach", "{url}", "--dir", "{dir}"}, Health: "/global/health", Active: "/session/status"},
		Folders:  []string{"opencode"},
		Snippets: []string{"opencode*" + formats, "permission" + formats},
		Merged:   ".config/opencode/opencode.jsonc",
		Reserved: []string{"config.json", "opencode.json", "opencode.jsonc", "opencode.json5", "opencode.yaml", "opencode.yml"},
		DropIns: []DropIn{
			{Path: ".config/opencode", Except: []string{"node_modules", "package*.json", ".gitignore"}},
			{Path: ".local/share/opencode/auth.json"},
		},
		Credentials: []string{".local/share/opencode/auth.json", ".local/share/opencode/mcp-auth.json"},
	}
	opencode2 := opencode
	opencode2.Name, opencode2.Package, opencode2.Binary = "opencode2", "@opencode/cli", "opencode2"
	opencode2.Aliases = []string{"opencode"}
	opencode2.Env, opencode2.Args = []string{"OPENCODE_DISABLE_AUTOUPDATE=true"}, []string{"--server", "{url}"}
	opencode2.Commands = strings.Fields("acp debug plugin serve service")
	opencode2.Daemon = &Daemon{Health: "/api/info", Active: "/api/session/active", Meter: "opencode2.mjs"}
	opencode2.Folders = []string{"opencode", "opencode2"}
	return []Profile{opencode, opencode2, {
		Name: "pi", Package: "@earendil-works/pi-coding-agent", Binary: "pi", SkipScripts: true,
		Env: []string{"PI_SKIP_VERSION_CHECK=1"}, Args: []string{"--extension", "{kit}/pi.mjs"},
		Commands:    strings.Fields("config install list remove uninstall update"),
		Folders:     []string{"pi"},
		Snippets:    []string{"settings*" + formats},
		Merged:      ".pi/agent/settings.json",
		Reserved:    []string{"settings.json"},
		DropIns:     []DropIn{{Path: ".pi/agent/settings.json"}},
		Credentials: []string{".pi/agent/auth.json", ".pi/agent/models.json"},
	}, {
		Name: "claude-code", Package: "@anthropic-ai/claude-code", Binary: "claude",
		Env: []string{"DISABLE_AUTOUPDATER=1"}, Args: []string{"--settings", "{kit}/claude.json"},
		Folders:     []string{"claude", "claude-code"},
		Snippets:    []string{"settings*" + formats},
		Merged:      ".claude/settings.json",
		Reserved:    []string{"settings.json"},
		DropIns:     []DropIn{{Path: ".claude/settings.json"}},
		Credentials: []string{".claude/.credentials.json", ".claude.json", ".claude.json.backup", ".claude/backups"},
	}}
}

// Names lists the agents.
func Names() []string {
	var names []string
	for _, profile := range profiles() {
		names = append(names, profile.Name)
	}
	return names
}

// Find returns the profile of that name, or an error that lists the valid ones.
func Find(name string) (Profile, error) {
	if i := slices.Index(Names(), name); i >= 0 {
		return profiles()[i], nil
	}
	return Profile{}, fmt.Errorf("unknown agent %q; choose from %s", name, strings.Join(Names(), ", "))
}

// ConfigDir is the folder that holds Merged and the mirror.
func (p Profile) ConfigDir() string { return path.Dir(p.Merged) }
