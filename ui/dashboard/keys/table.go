// Package keys is the one table of the panel's keys. It feeds dispatch, the
// footer, the help, the command palette, remapping and the manual.
package keys

// Action is something that a key does. Its text is its name in the configuration.
type Action string

// Scope is where a key works. Its text is a heading of the help.
type Scope string

// The scopes. Those up to General hold everywhere; a key of a later one takes
// precedence there.
const (
	Moving    Scope = "Moving"
	Sandboxes Scope = "Sandboxes"
	General   Scope = "General"
	Log       Scope = "Log"
	Files     Scope = "Files"
	Settings  Scope = "Settings"
)

// Everywhere reports whether a scope's keys work in every pane.
func (s Scope) Everywhere() bool { return s == Moving || s == Sandboxes || s == General }

// The actions.
const (
	Up          Action = "up"
	Down        Action = "down"
	Left        Action = "left"
	Right       Action = "right"
	PageUp      Action = "pageUp"
	PageDown    Action = "pageDown"
	Top         Action = "top"
	Bottom      Action = "bottom"
	Enter       Action = "enter"
	Back        Action = "back"
	NextPane    Action = "nextPane"
	NextTab     Action = "nextTab"
	PreviousTab Action = "previousTab"
	ShowJobs    Action = "jobs"
	ShowSync    Action = "syncPlan"
	ShowPorts   Action = "previews"
	ShowFiles   Action = "files"
	ShowInfo    Action = "info"
	Zoom        Action = "zoom"

	New          Action = "new"
	Sync         Action = "sync"
	Run          Action = "run"
	Rerun        Action = "rerun"
	Cancel       Action = "cancel"
	Watch        Action = "watch"
	Preview      Action = "preview"
	Terminal     Action = "terminal"
	TerminalPane Action = "terminalPane"
	Extend       Action = "extend"
	Pause        Action = "pause"
	Snapshot     Action = "snapshot"
	Destroy      Action = "destroy"
	Mark         Action = "mark"
	MarkAll      Action = "markAll"
	Open         Action = "open"
	Copy         Action = "copy"

	Agent      Action = "agent"
	StartAgent Action = "startAgent"
	StopAgent  Action = "stopAgent"
	KillAgent  Action = "killAgent"
	CostLimit  Action = "costLimit"

	Filter       Action = "filter"
	Refresh      Action = "refresh"
	AllProjects  Action = "allProjects"
	Accounts     Action = "accounts"
	Leftovers    Action = "leftovers"
	ShowSettings Action = "settings"
	Approvals    Action = "approvals"
	Messages     Action = "messages"
	Mouse        Action = "mouse"
	AddAccount   Action = "addAccount"
	Trust        Action = "trust"
	Palette      Action = "commands"
	Help         Action = "help"
	Quit         Action = "quit"

	Search        Action = "search"
	NextMatch     Action = "nextMatch"
	PreviousMatch Action = "previousMatch"
	FilterLines   Action = "filterLines"
	NextError     Action = "nextError"
	Wrap          Action = "wrap"
	Save          Action = "save"

	Apply Action = "apply"
	Fetch Action = "download"

	Unset Action = "unset"
)

// Binding is one row of the table.
type Binding struct {
	Scope  Scope
	Action Action
	// Keys are in Bubble Tea's notation. An action with none is in the palette only.
	Keys []string
	// Label is for the footer, and Help for everywhere else.
	Label, Help string
}

func defaults() []Binding {
	on := func(keys ...string) []string { return keys }
	return []Binding{
		{Sandboxes, New, on("n"), "new", "Create a sandbox"},
		{Sandboxes, Sync, on("s"), "sync", "Sync the working tree"},
		{Sandboxes, Run, on("x"), "run", "Sync and run a command"},
		{Sandboxes, Rerun, on("R"), "rerun", "Sync and rerun the job"},
		{Sandboxes, Cancel, on("c"), "cancel", "Cancel the job or the work under way"},
		{Sandboxes, Watch, on("w"), "watch", "Watch: sync and rerun on save"},
		{Sandboxes, Preview, on("p"), "preview", "Preview a port"},
		{Sandboxes, Terminal, on("t"), "shell", "Open a shell here"},
		{Sandboxes, TerminalPane, on("T"), "shell pane", "Open a shell in a new tmux pane"},
		{Sandboxes, Agent, on("@"), "agent", "Attach to the agent, or start one"},
		{Sandboxes, StartAgent, nil, "start agent", "Start an agent"},
		{Sandboxes, StopAgent, nil, "stop agent", "Stop the agent, keeping its home"},
		{Sandboxes, KillAgent, nil, "kill agent", "Kill the agent, keeping its home"},
		{Sandboxes, CostLimit, on("$"), "limit", "Change the agent's cost limit"},
		{Sandboxes, Extend, on("e"), "extend", "Extend the lifetime"},
		{Sandboxes, Pause, on("P"), "pause", "Pause or resume"},
		{Sandboxes, Snapshot, on("K"), "snapshot", "Keep as a setup snapshot"},
		{Sandboxes, Destroy, on("d"), "destroy", "Destroy"},
		{Sandboxes, Mark, on("space"), "mark", "Mark for a bulk action"},
		{Sandboxes, MarkAll, on("*"), "mark all", "Mark all or none"},
		{Sandboxes, Open, on("o"), "open", "Open the preview, or the log in $PAGER"},
		{Sandboxes, Copy, on("y"), "copy", "Copy the id, address, path or log lines"},

		{Log, Search, on("/"), "search", "Search"},
		{Log, NextMatch, on("n"), "next", "Next match"},
		{Log, PreviousMatch, on("N"), "previous", "Previous match"},
		{Log, FilterLines, on("f", "&"), "filter", "Show only matching lines"},
		{Log, NextError, on("E"), "next error", "Jump to the next error"},
		{Log, Wrap, on("W"), "wrap", "Wrap long lines, or not"},
		{Log, Save, on("S"), "save", "Save the log to a file"},

		{Files, Apply, on("u"), "apply", "Apply changes to the working tree"},
		{Files, Fetch, on("D"), "download", "Download a path as an artifact"},

		{Settings, Unset, on("backspace", "delete"), "unset", "Unset in this layer"},

		{General, Filter, on("/"), "filter", "Filter the sandboxes"},
		{General, Refresh, on("r"), "refresh", "Refresh"},
		{General, AllProjects, on("A"), "all projects", "Show all projects, or this one"},
		{General, Accounts, on("a"), "account", "Switch account"},
		{General, AddAccount, nil, "add account", "Add an account"},
		{General, Leftovers, on("L"), "leftovers", "Find leftovers that still bill"},
		{General, ShowSettings, on(","), "settings", "Edit the sandbox settings"},
		{General, Trust, nil, "trust", "Review and trust the project's files"},
		{General, Approvals, on("i"), "approvals", "Answer waiting approvals"},
		{General, Messages, on("!"), "messages", "Show past messages and errors"},
		{General, Mouse, on("M"), "mouse", "Turn the mouse on or off"},
		{General, Palette, on(":"), "commands", "Find a command by name"},
		{General, Help, on("?"), "help", "Show the keys"},
		{General, Quit, on("q"), "quit", "Quit; sandboxes and jobs carry on"},

		{Moving, Up, on("k", "up"), "up", "Up"},
		{Moving, Down, on("j", "down"), "down", "Down"},
		{Moving, Left, on("h", "left"), "left", "Left"},
		{Moving, Right, on("l", "right"), "right", "Right"},
		{Moving, PageUp, on("pgup", "ctrl+u"), "page up", "Page up"},
		{Moving, PageDown, on("pgdown", "ctrl+d"), "page down", "Page down"},
		{Moving, Top, on("g", "home"), "top", "Go to the top"},
		{Moving, Bottom, on("G", "end"), "follow", "Go to the end, and follow a log"},
		{Moving, Enter, on("enter"), "open", "Go in"},
		{Moving, Back, on("esc"), "back", "Clear or go back; close a popup"},
		{Moving, NextPane, on("tab"), "pane", "Next pane"},
		{Moving, NextTab, on("]"), "tab", "Next tab"},
		{Moving, PreviousTab, on("[", "shift+tab"), "tab", "Previous tab"},
		{Moving, ShowJobs, on("1"), "jobs", "Show the jobs"},
		{Moving, ShowSync, on("2"), "plan", "Show the sync plan"},
		{Moving, ShowPorts, on("3"), "previews", "Show the previews"},
		{Moving, ShowFiles, on("4"), "files", "Show the files changed in the sandbox"},
		{Moving, ShowInfo, on("5"), "info", "Show the details"},
		{Moving, Zoom, on("z", "+"), "zoom", "Full screen, or not"},
	}
}
