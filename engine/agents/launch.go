package agents

import (
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"sandbar/model"
)

//go:embed launch.sh
var launchScript string

// ServerUser is the name that goes with a server's password.
const ServerUser = "opencode"

// Hook is a file of the sandbox's home that runs when the sandbox starts.
type Hook struct {
	Target string `json:"target"`
	Root   bool   `json:"root"`
}

// Worktree is a Git worktree in the sandbox.
type Worktree struct {
	// Base is a ref of the sandbox's repository, or "" for HEAD.
	Name, Base string
}

// ParseWorktree reads NAME[:BASE].
func ParseWorktree(text string) (Worktree, error) {
	name, base, _ := strings.Cut(text, ":")
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" || slices.Contains(strings.Split(name, "-"), "") {
		return Worktree{}, fmt.Errorf("%q is not a name for a worktree: use lowercase letters, digits and single hyphens", name)
	}
	return Worktree{name, base}, nil
}

// Mode is what a start ends in.
type Mode int

// The modes of a start.
const (
	// Interactive is the agent on a terminal, and Shell a shell in its place.
	Interactive Mode = iota
	Shell
	// ServeOnly leaves the server running, and reachable from outside the sandbox.
	ServeOnly
)

// Launch is one start of an agent.
type Launch struct {
	Mode Mode
	// Installed is the folder that the agent was installed in.
	Installed string
	// Dir is the folder to work in, relative to the project.
	Dir      string
	Worktree Worktree
	Hooks    []Hook
	Args     []string
	// Variables are the user's.
	Variables []model.Variable
	Password  model.Secret
	// Setup is a digest of the provisioned files.
	Setup string
	// KeepServer leaves a running server alone even if its setup has changed.
	KeepServer bool
	// Root makes a Shell root's.
	Root bool
	// Leased lets the agent do model work only while RenewLease is being called.
	Leased bool
}

func serverVariables(password model.Secret) []model.Variable {
	return []model.Variable{
		{Name: "OPENCODE_SERVER_USERNAME", Value: ServerUser},
		{Name: "OPENCODE_SERVER_PASSWORD", Value: password},
		{Name: "SANDBAR_AGENT_PORT", Value: model.Secret(strconv.Itoa(DaemonPort))},
	}
}

// Owns reports whether sandbar sets a variable for the agent itself.
func (p Profile) Owns(name string) bool {
	return name == "HOME" || slices.ContainsFunc(p.Env, func(set string) bool { return strings.HasPrefix(set, name+"=") }) ||
		p.Daemon != nil && slices.ContainsFunc(serverVariables(""), func(v model.Variable) bool { return v.Name == name })
}

// steps are the lines that follow launchScript.
type steps struct{ strings.Builder }

func (s *steps) add(command string, args ...string) {
	s.WriteString(command)
	for _, arg := range args {
		s.WriteString(" " + model.Quote(arg))
	}
	s.WriteString("\n")
}

// Script returns the script of a start, and the variables that must reach it in private.
func (s Sandbox) Script(launch Launch) (string, []model.Variable) {
	var steps steps
	variables := slices.DeleteFunc(slices.Clone(launch.Variables), func(v model.Variable) bool { return s.Profile.Owns(v.Name) })
	bin := path.Join(launch.Installed, "node_modules", ".bin")
	program := path.Join(bin, s.Profile.Binary)
	steps.add(`export PATH="$state/bin":` + model.Quote(bin) + `:"$PATH"`)
	steps.add("export", "SANDBAR_AGENT="+s.Profile.Name)
	for _, variable := range s.Profile.Env {
		steps.add("export", s.expand(variable))
	}
	if len(s.Profile.Args) > 0 {
		steps.add("wrap", slices.Concat([]string{s.invocation(program, s.Profile.Args), s.Profile.Binary}, s.Profile.Aliases)...)
	}
	if launch.Leased {
		steps.add(renewLease)
	}
	steps.add("cd " + model.Quote(s.Project()) + " || exit")
	if len(launch.Hooks) > 0 {
		steps.add("if hooks_due; then")
		for _, hook := range launch.Hooks {
			steps.add("hook", hook.Target, strconv.FormatBool(hook.Root))
		}
		steps.add("hooks_done; fi")
	}
	args := s.Profile.Args
	if daemon := s.Profile.Daemon; daemon != nil {
		variables, args = append(variables, serverVariables(launch.Password)...), slices.Concat(daemon.Attach, args)
		if launch.Mode != Shell {
			steps.add("serve", s.serveArguments(launch, variables, program)...)
		} else if daemon.Meter != "" {
			// Only this server is metered. If it fails, the shell is where to find out why.
			steps.add("start_server", s.serveArguments(launch, variables, program)...)
		}
	}
	if launch.Worktree.Name != "" {
		steps.add("worktree", launch.Worktree.Name, launch.Worktree.Base)
	}
	// A folder that holds nothing that is synced has no twin.
	steps.add("cd " + model.Quote("./"+launch.Dir) + " 2>/dev/null")
	switch launch.Mode {
	case ServeOnly:
		steps.add("pwd")
	case Interactive:
		steps.add(s.invocation(program, args))
	case Shell:
		steps.add("shell " + strconv.FormatBool(launch.Root) + ` "$@"`)
	}
	return s.script(launchScript+steps.String(), launch.Args...), variables
}

func (s Sandbox) expand(text string) string {
	return strings.NewReplacer("{kit}", s.kitDir(), "{url}", "http://127.0.0.1:"+strconv.Itoa(DaemonPort)).Replace(text)
}

// invocation is a script that runs the agent with args before the script's own.
func (s Sandbox) invocation(program string, args []string) string {
	run := "exec " + model.Quote(program)
	script := run
	if commands := s.Profile.Commands; len(commands) > 0 {
		script = "case $1 in " + strings.Join(commands, "|") + ") " + run + ` "$@" ;; esac; ` + run
	}
	for _, arg := range args {
		script += " " + strings.ReplaceAll(model.Quote(s.expand(arg)), "{dir}", `'"$PWD"'`)
	}
	return script + ` "$@"`
}

func (s Sandbox) serveArguments(launch Launch, variables []model.Variable, program string) []string {
	// Another provider's way to a port may not reach its loopback.
	host, keep := "127.0.0.1", ""
	if launch.Mode == ServeOnly && !s.Client.Capabilities.OnThisMachine {
		host = "0.0.0.0"
	}
	if launch.KeepServer {
		keep = "keep"
	}
	// The password is among the variables, so the mark gives none of them away.
	mark := []string{program, host, launch.Setup}
	for _, variable := range variables {
		mark = append(mark, variable.Name, variable.Value.Reveal())
	}
	return []string{
		model.HashText(strings.Join(mark, "\x00")), keep, s.Profile.Daemon.Health, s.Profile.Daemon.Meter,
		program, "serve", "--hostname", host, "--port", strconv.Itoa(DaemonPort),
	}
}
