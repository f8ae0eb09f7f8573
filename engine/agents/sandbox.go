package agents

import (
	"context"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"strconv"
	"strings"
	"time"

	"sandbar/engine/remote"
	"sandbar/model"
)

var (
	//go:embed common.sh
	commonScript string
	//go:embed kit
	kit embed.FS
)

// The folders, below a sandbox's home, that sandbar keeps for an agent.
const (
	stateDir = ".sandbar/agent"
	KitDir   = stateDir + "/kit"
)

const (
	maxReply  = 4 << 20
	callLimit = time.Minute
)

// Kit returns the scripts that go into KitDir, by name. They run under Node, which
// is wherever an agent could be installed.
func Kit() map[string][]byte {
	files := map[string][]byte{}
	entries, _ := fs.ReadDir(kit, "kit") // It is part of the binary.
	for _, entry := range entries {
		files[entry.Name()], _ = kit.ReadFile("kit/" + entry.Name())
	}
	return files
}

// Sandbox is a sandbox that an agent lives in.
type Sandbox struct {
	remote.Box
	Profile Profile
}

func (s Sandbox) script(body string, args ...string) string {
	return remote.Call(commonScript+body, append([]string{s.Home()}, args...)...)
}

func (s Sandbox) output(ctx context.Context, body string, args ...string) (string, error) {
	output, err := s.Output(ctx, remote.Script{Text: s.script(body, args...), Timeout: callLimit}, maxReply)
	return string(output), err
}

// Prepare removes files of the home, and returns those of the insisted ones that are
// missing or altered.
func (s Sandbox) Prepare(ctx context.Context, remove []string, insisted []model.File) (altered []string, err error) {
	var paths []string
	for _, file := range insisted {
		paths = append(paths, file.Path)
	}
	sums, err := s.Output(ctx, remote.Script{Timeout: callLimit, Input: lines(remove), Text: s.script(
		`cd "$HOME" && xargs -r -d '\n' rm -f -- || exit; sha256sum -- "$@" 2>/dev/null || :`, paths...)}, maxReply)
	for _, file := range insisted {
		if !strings.Contains(string(sums), file.SHA256+"  "+file.Path+"\n") {
			altered = append(altered, file.Path)
		}
	}
	return altered, err
}

// Conceal closes files of the home to everyone but their owner, and removes a folder.
func (s Sandbox) Conceal(ctx context.Context, private []string, folder string) error {
	return s.Run(ctx, remote.Script{Timeout: callLimit, Input: lines(private), Text: s.script(
		`cd "$HOME" && rm -rf "$1" || exit; xargs -r -d '\n' chmod -f go= -- || :`, folder)})
}

func lines(list []string) io.Reader { return strings.NewReader(strings.Join(list, "\n")) }

// Stop ends the agent and all that it started, at once if kill is set.
func (s Sandbox) Stop(ctx context.Context, kill bool) error {
	grace := "100"
	if kill {
		grace = "0"
	}
	_, err := s.output(ctx, `end_marked SANDBAR_AGENT "$1"; rm -f "$state/booted" "$state/server"`, grace)
	return err
}

const renewLease = `touch "$state/lease"`

// RenewLease tells the meter that a client is there to copy the agent's work.
func (s Sandbox) RenewLease(ctx context.Context) error {
	_, err := s.output(ctx, renewLease)
	return err
}

// Meter is what the ledger in a sandbox says.
type Meter struct {
	// Reported is false until the agent has reported any cost.
	Reported bool
	// Total is all that was ever reported, and Before the part that no longer counts.
	Total, Before float64
}

// Cost is what counts against the limit, or nil when that is unknown.
func (m Meter) Cost() *float64 {
	if !m.Reported {
		return nil
	}
	return new(math.Round(max(0, m.Total-m.Before)*1e8) / 1e8)
}

// ReadMeter reads the ledger. With a limit, which is 0 for none, it sets that first.
func (s Sandbox) ReadMeter(ctx context.Context, limit *float64) (Meter, error) {
	set := ""
	if limit != nil {
		set = formatUSD(*limit)
	}
	return s.meter(ctx, set, "")
}

// ResetMeter counts from zero again, under a limit.
func (s Sandbox) ResetMeter(ctx context.Context, limit float64) (Meter, error) {
	meter, err := s.meter(ctx, "", "")
	if err != nil {
		return meter, err
	}
	return s.meter(ctx, formatUSD(limit), formatUSD(meter.Total))
}

func (s Sandbox) meter(ctx context.Context, limit, before string) (Meter, error) {
	output, err := s.output(ctx, `{ read -r _ before <"$state/limit"; } 2>/dev/null
before=${2:-${before:-0}}
if [ -n "$1" ]; then
	mkdir -p "$state" && echo "$1 $before" >"$state/limit.$$" && mv "$state/limit.$$" "$state/limit" || exit
fi
echo "$before"
[ ! -d "$state/cost" ] || find "$state/cost" -type f -exec cat {} +`, limit, before)
	if err != nil {
		return Meter{}, fmt.Errorf("read the agent's cost: %w", err)
	}
	return parseMeter(output), nil
}

func formatUSD(usd float64) string { return strconv.FormatFloat(usd, 'f', -1, 64) }

// parseMeter passes over what is not an amount: the agent can write to the ledger.
func parseMeter(output string) (meter Meter) {
	const implausible = 1e9
	for i, line := range strings.Split(output, "\n") {
		field, _, _ := strings.Cut(line, " ")
		switch usd, err := strconv.ParseFloat(field, 64); {
		case err != nil || math.IsNaN(usd) || usd <= 0 || usd > implausible:
		case i == 0:
			meter.Before = usd
		default:
			meter.Total, meter.Reported = meter.Total+usd, true
		}
	}
	return meter
}

// Busy counts the server's sessions that are at work.
func (s Sandbox) Busy(ctx context.Context, password model.Secret, maxRetries int) (int, error) {
	if s.Profile.Daemon == nil {
		return 0, nil
	}
	output, err := s.Output(ctx, remote.Script{Timeout: callLimit, Secrets: serverVariables(password), Text: s.script(`serving || exec echo 0
{ echo "$1"; git -C "$1" worktree list --porcelain | sed -n 's/^worktree //p'; } | xargs -d '\n' node --no-warnings "$kit/ask.mjs" busy "$2" "$3"`,
		s.Project(), s.Profile.Daemon.Active, strconv.Itoa(maxRetries))}, maxReply)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(output)))
}

// SideWork names the branches and stashes that hold commits which no working
// folder shows, and so no pull would bring back.
func (s Sandbox) SideWork(ctx context.Context) ([]string, error) {
	output, err := s.output(ctx, `cd "$1" && [ -d .git ] || exit 0
heads=$(git worktree list --porcelain | while read -r key value; do
	case $key in worktree) folder=$value ;; HEAD) [ ! -e "$folder/.git" ] || echo "$value" ;; esac
done | grep -v '^0*$')
git for-each-ref --format='%(refname:short)' refs/heads refs/stash | while read -r ref; do
	[ -z "$(git rev-list -n 1 --min-parents=1 "$ref" --not $heads --)" ] || echo "$ref"
done`, s.Project())
	return strings.Fields(output), err
}

func (s Sandbox) kitDir() string { return path.Join(s.Home(), KitDir) }
