package setup

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"sandbar/engine/agents"
	"sandbar/engine/config/jsonc"
	"sandbar/providers"
)

const day = 24 * time.Hour

// key applies one launcher key's value.
type key func(l *Launcher, value jsonc.Node) error

// keys are all of the launcher's, apart from home and mounts.
func keys() map[string]key {
	const (
		noQuota   = "no provider can bound a sandbox's disk"
		noDocker  = "no provider runs Docker inside a sandbox"
		noAlerts  = "sandbar sends no notifications"
		noUpdates = "sandbar does not update itself"
	)
	return map[string]key{
		"agent":                 readAgent,
		"provision-host-config": func(l *Launcher, v jsonc.Node) (err error) { l.HostConfig, err = truth(v); return err },
		"cpus":                  readCPUs,
		"memory":                readMemory,
		"network.profile":       readProfile,
		"network.egress-allow": func(l *Launcher, v jsonc.Node) (err error) {
			l.Egress.Allow, err = jsonc.Each(v, destination)
			return err
		},
		"network.egress-deny": func(l *Launcher, v jsonc.Node) (err error) {
			l.Egress.Deny, err = jsonc.Each(v, destination)
			return err
		},
		"auto-stop-timeout": func(l *Launcher, v jsonc.Node) (err error) {
			l.AutoStop.Enabled = true
			l.AutoStop.After, err = duration(v)
			return err
		},
		"auto-stop-on-active-sessions":  func(l *Launcher, v jsonc.Node) (err error) { l.AutoStop.WhileBusy, err = truth(v); return err },
		"auto-stop-max-session-retries": func(l *Launcher, v jsonc.Node) (err error) { l.AutoStop.MaxRetries, err = whole(v, 1<<20); return err },
		"manual-prune-age":              func(l *Launcher, v jsonc.Node) (err error) { l.PruneAge, err = duration(v); return err },
		"quiet":                         readQuiet,
		"log-level":                     readLogLevel,

		"disk-size": impossible(noQuota), "tmp-size": impossible(noQuota), "workspace-quota": impossible(noQuota),
		"dind": impossible(noDocker), "docker": impossible(noDocker),

		"auto-prune-age": declined("sandbar removes an agent's home only when told to, by `sandbar agent volume prune`"),
		"yes":            declined("no file approves anything; pass --yes"),
		"upgrade.mode":   declined(noUpdates), "upgrade.interval": declined(noUpdates),
		"notify.desktop": declined(noAlerts), "notify.audio": declined(noAlerts),
		"notify.on-input": declined(noAlerts), "notify.on-done": declined(noAlerts), "notify.on-error": declined(noAlerts),
	}
}

func isOff(value jsonc.Node) bool {
	text, err := scalar(value)
	return err == nil && slices.Contains([]string{"", "false", "off"}, text)
}

// impossible is a key that would shape the sandbox, so that none may start without it.
func impossible(why string) key {
	return func(l *Launcher, value jsonc.Node) error {
		if !isOff(value) {
			l.impossible = append(l.impossible, value.Errorf("%s", why))
		}
		return nil
	}
}

// declined is a key about the launcher itself. It is refused, and the agent starts.
func declined(why string) key {
	return func(l *Launcher, value jsonc.Node) error {
		if !isOff(value) {
			l.warn("%v", value.Errorf("refused: %s", why))
		}
		return nil
	}
}

// scalar returns text, a number or a truth value as it is written.
func scalar(value jsonc.Node) (string, error) {
	switch value.Kind() {
	case '0', 't', 'f':
		return string(value.JSON()), nil
	case 'n':
		return "", nil
	case '{', '[':
		return "", value.Errorf("must be a single value")
	}
	return value.Text()
}

func truth(value jsonc.Node) (bool, error) {
	text, _ := scalar(value)
	is, err := strconv.ParseBool(text)
	if err != nil && value.Exists() {
		return false, value.Errorf("must be true or false")
	}
	return is, nil
}

func whole(value jsonc.Node, highest int) (int, error) {
	text, _ := scalar(value)
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 || n > highest {
		return 0, value.Errorf("must be a whole number from 0 to %d", highest)
	}
	return n, nil
}

func duration(value jsonc.Node) (time.Duration, error) {
	text, _ := scalar(value)
	scale := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, scale = days+"h", 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > 100*365*day/scale {
		return 0, value.Errorf("must be a time such as 30s, 12h or 7d")
	}
	return d * scale, nil
}

func readAgent(l *Launcher, value jsonc.Node) (err error) {
	if l.Agent, err = scalar(value); err != nil {
		return err
	}
	if _, err := agents.Find(l.Agent); err != nil {
		return value.Errorf("%w", err)
	}
	return nil
}

func readCPUs(l *Launcher, value jsonc.Node) error {
	cpus, err := whole(value, 255)
	l.Resources.CPUCores = float64(cpus)
	return err
}

func readMemory(l *Launcher, value jsonc.Node) error {
	text, _ := scalar(value)
	// Memory comes in powers of two, however the unit is spelled.
	if text = strings.TrimRight(strings.ToLower(text), "ib"); strings.ContainsAny(text, "kmgt") {
		text += "ib"
	}
	bytes, err := humanize.ParseBytes(text)
	if l.Resources.MemoryMiB = int(bytes >> 20); err != nil || l.Resources.MemoryMiB < 1 {
		return value.Errorf("must be a size such as 4G or 512M")
	}
	return nil
}

// readProfile takes one profile, or several as a list or with commas.
func readProfile(l *Launcher, value jsonc.Node) error {
	profiles, err := value.Texts()
	if text, single := value.Text(); single == nil {
		profiles, err = strings.Split(strings.ReplaceAll(text, " ", ""), ","), nil
	}
	slices.Sort(profiles)
	switch joined := strings.Join(slices.Compact(profiles), ","); {
	case err == nil && slices.Contains(profiles, "host"):
		l.impossible = append(l.impossible, value.Errorf("no provider opens every port of this machine; list those you need in the account's hostPorts"))
		delete(l.given, value.Path)
	case joined == "public" || joined == "private" || joined == "none":
		l.Network = joined
	case joined == "private,public":
		l.Network = "private"
	default:
		return value.Errorf("must be public, private or none")
	}
	return nil
}

func destination(value jsonc.Node) (string, error) {
	text, err := value.Text()
	if _, notRange := netip.ParsePrefix(text); err != nil || notRange != nil && !providers.IsHostPattern(text) {
		return "", value.Errorf("must be a host name, a .suffix, an address or a range such as 10.0.0.0/8")
	}
	return text, nil
}

func readQuiet(l *Launcher, value jsonc.Node) error {
	quiet, err := truth(value)
	l.Quiet = l.Quiet || quiet
	return err
}

func readLogLevel(l *Launcher, value jsonc.Node) error {
	level, _ := scalar(value)
	if !slices.Contains([]string{"error", "warning", "info", "verbose"}, level) {
		return value.Errorf("must be error, warning, info or verbose")
	}
	l.Quiet = l.Quiet || level == "error" || level == "warning"
	return nil
}
