package jobs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

const (
	notFoundCode = 127
	killedCode   = 137
	mostRefusals = 5
)

// Explain returns what may have gone wrong with a job that has ended, each with
// the setting that helps. The log is its end, cleaned.
func Explain(job model.Job, state State, log string, caps providers.Capabilities) []string {
	hints := slices.Clone(state.Blocked[:min(len(state.Blocked), mostRefusals)])
	switch state.Status {
	case model.JobTimedOut:
		limit := model.ShortDuration(time.Duration(job.TimeoutMs) * time.Millisecond)
		return append(hints, fmt.Sprintf("the job was stopped at its timeout of %s; give it more with --timeout, up to limits.maxJobMinutes", limit))
	case model.JobLost:
		return append(hints, "the job's result is unknown: its supervisor was killed or never started, its sandbox stopped, or the sandbox's disk may be full")
	case model.JobFailed:
		if hint := explainFailure(job, state, strings.ToLower(log), caps); hint != "" {
			return append(hints, hint)
		}
	}
	return hints
}

func explainFailure(job model.Job, state State, log string, caps providers.Capabilities) string {
	exited := func(code int) bool { return state.ExitCode != nil && *state.ExitCode == code }
	says := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(log, sign) })
	}
	switch {
	case job.SnapshotID == "" && says("no such file", "not found", "not in the sandbox", "enoent"):
		return "nothing has been synced to this sandbox: use `sandbar sync` first, or `sandbar run`"
	case exited(notFoundCode) && strings.HasPrefix(log, "sandbar: the folder "):
		return "a folder is in the sandbox only if a synced file is in it; choose another with --cwd"
	case says(": source: not found", ": [[: not found", "illegal option -o pipefail", ": bad substitution"):
		return "a command is run by sh, which is not bash: write `.` for `source`, or use `bash -c`"
	case borrowsHost(caps) && says("sudo: not found", "are you root?", "read-only file system"):
		return "a local sandbox has no root, and borrows this machine's programs: install system packages here, or use `--account docker`"
	case exited(notFoundCode) && oneQuotedLine().MatchString(job.Command):
		return "after --, each word is one argument: leave out the quotes, or leave out -- for a shell line"
	case exited(notFoundCode) && missingPath().MatchString(log):
		return "that file is not in the sandbox. Ignored files are not synced: build them with the project's \"setup\" command"
	case exited(notFoundCode):
		return `exit 127 means that a command is not installed in the sandbox: install it with the project's "setup" command` + orBringIt(caps)
	case says("javascript heap out of memory"):
		return "Node ran out of heap: raise it with -e NODE_OPTIONS=--max-old-space-size=4096, or " + moreMemory(caps)
	case exited(killedCode) || says("out of memory", "signal: killed", "signal: 9, sigkill", "killed signal terminated", "cannot allocate memory"):
		return "a process was killed or refused memory, most likely because the sandbox ran out of it: " + moreMemory(caps)
	case says("econnrefused", "connection refused", "failed to connect to", "can't connect to") && len(state.Blocked) == 0:
		return explainRefusal(log, caps)
	case says("not a git repository"):
		return `the synced tree has no .git; set "gitBaseline": true to make it a repository, with none of your history`
	}
	return ""
}

var (
	oneQuotedLine = model.Pattern(`^'[^']* [^']*'$`)
	// missingPath is sh's complaint about a relative path, such as .venv/bin/pytest.
	missingPath = model.Pattern(`: [^/\s:]+/[^\s:]*: not found\s*$`)
	// loopbackPort finds "localhost:80", curl's "localhost port 80" and the like.
	loopbackPort = model.Pattern(`(?:localhost|127\.0\.0\.1|::1)(?:\]?:|\W{1,3}port\W)(\d{2,5})\b`)
)

func explainRefusal(log string, caps providers.Capabilities) string {
	const own = "localhost in a sandbox is its own, and not this machine's: "
	port := "PORT"
	if found := loopbackPort().FindAllStringSubmatch(log, -1); found != nil {
		port = found[len(found)-1][1]
	}
	switch {
	case borrowsHost(caps):
		// Python, for one, does not say whom it called.
		return own + `to reach a server here, set "hostPorts": [` + port + `] on the account and create a new sandbox`
	case port != "PORT":
		return own + "start the server on port " + port + " there, with `sandbar exec --background`"
	}
	return ""
}

// borrowsHost reports a sandbox with no image of its own, which can be lent this
// machine's programs and ports.
func borrowsHost(caps providers.Capabilities) bool { return caps.BlockedLog != "" }

func orBringIt(caps providers.Capabilities) string {
	if borrowsHost(caps) {
		return ", or on this machine outside your home folder"
	}
	return `, or give the account an "image", "template" or "snapshot" that has it`
}

func moreMemory(caps providers.Capabilities) string {
	switch {
	case caps.Resources:
		return "give new sandboxes more with `sandbar settings set memoryMib 8192`"
	case caps.OnThisMachine:
		return "free some memory on this machine, which the sandbox shares, or run less in parallel"
	}
	return `choose a larger "template" or "size" for the account, or run less in parallel`
}
