package config

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"path/filepath"
	"slices"

	"sandbar/engine/config/jsonc"
	"sandbar/model"
)

// maxClientFile allows for Claude Code, whose file also holds its history.
const maxClientFile = 64 << 20

// MCPInstall asks for sandbar's MCP server to be added to an agent's configuration.
type MCPInstall struct {
	Agent string
	// Program is the command that starts sandbar.
	Program string
	// InProject chooses the checkout's configuration instead of the user's.
	InProject bool
}

// Installed says what an MCPInstall did.
type Installed struct {
	Agent   string `json:"agent"`
	File    string `json:"file"`
	Changed bool   `json:"changed"`
}

// MCPAgents lists the agents whose configuration sandbar can edit.
func MCPAgents() []string { return []string{"opencode", "opencode2", "claude-code", "pi"} }

// InstallMCP adds the server, or updates its command. Whatever else the entry
// and the file hold is kept.
func (s Sources) InstallMCP(ctx context.Context, install MCPInstall) (Installed, error) {
	if !slices.Contains(MCPAgents(), install.Agent) {
		return Installed{}, fmt.Errorf("unknown agent %q; %s", install.Agent, model.Suggest(install.Agent, MCPAgents()))
	}
	editor := s.editor(s.clientFile(install), install.InProject)
	editor.MaxSize = maxClientFile
	changed, err := editor.Edit(ctx, func(file *jsonc.File) (_ *jsonc.File, err error) {
		path, members := serverEntry(install, file.Root())
		for i := 0; i < len(members) && err == nil; i++ {
			file, err = file.Set(append(path, members[i].name), members[i].value)
		}
		return file, err
	})
	return Installed{Agent: install.Agent, File: editor.Path, Changed: changed}, err
}

func (s Sources) clientFile(install MCPInstall) string {
	home, root := s.Paths.Home, s.Checkout.Root
	var user, project string
	switch install.Agent {
	case "claude-code":
		user, project = filepath.Join(cmp.Or(s.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json"), filepath.Join(root, ".mcp.json")
	case "pi":
		dir := s.localPath(cmp.Or(s.Getenv("PI_CODING_AGENT_DIR"), ".pi/agent"), home)
		user, project = filepath.Join(dir, "mcp.json"), filepath.Join(root, ".pi", "mcp.json")
	default:
		user, project = openCodeFileIn(s.openCodeDir()), openCodeFileIn(root)
	}
	if install.InProject {
		return project
	}
	return user
}

// openCodeFileIn prefers the file that OpenCode reads last, if that exists.
func openCodeFileIn(dir string) string {
	files := openCodeFiles(dir)
	return firstExisting(files[1], files[0])
}

type entryMember struct {
	name  string
	value jsontext.Value
}

// serverEntry says where an agent expects the server, and with which members.
func serverEntry(install MCPInstall, root jsonc.Node) (path []string, members []entryMember) {
	const name = "sandbar"
	list := func(words ...string) jsontext.Value {
		value, _ := json.Marshal(words, jsontext.AllowInvalidUTF8(true))
		return value
	}
	program, args := entryMember{"command", quoted(install.Program)}, entryMember{"args", list("mcp")}
	switch install.Agent {
	case "claude-code":
		return []string{"mcpServers", name}, []entryMember{{"type", quoted("stdio")}, program, args}
	case "pi":
		return []string{"mcpServers", name}, []entryMember{program, args, {"exposure", quoted("direct")}}
	}
	members = []entryMember{{"type", quoted("local")}, {"command", list(install.Program, "mcp")}}
	// OpenCode 2 keeps its servers one level down, where OpenCode 1 would see a server named "servers".
	if servers := root.Get("mcp").Get("servers"); install.Agent == "opencode2" || servers.Exists() && !servers.Get("type").Exists() {
		return []string{"mcp", "servers", name}, members
	}
	return []string{"mcp", name}, members
}
