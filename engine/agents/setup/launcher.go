package setup

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sandbar/engine/agents"
	"sandbar/engine/config/jsonc"
	"sandbar/model"
	"sandbar/providers"
)

// Launcher is what the keys of the launcher's config.yaml come to.
type Launcher struct {
	Agent      string
	HostConfig bool
	Resources  providers.Resources
	// Network is "" for the account's own.
	Network string
	Egress  providers.Egress
	// Mounts have targets that are absolute, or relative to the sandbox's home.
	Mounts []providers.Mount
	// Dockerfile is the folder that holds one, or "".
	Dockerfile string
	AutoStop   AutoStop
	PruneAge   time.Duration
	Quiet      bool
	// Warnings name what was passed over, and why.
	Warnings []string

	home []mapping
	// given holds the last value of each key, and impossible the keys that no provider can honour.
	given      map[string]jsonc.Node
	impossible []error
}

// AutoStop says when a sandbox stops after its last client has left.
type AutoStop struct {
	Enabled bool
	After   time.Duration
	// WhileBusy does not wait for sessions at work, and MaxRetries not for one that
	// has retried so often.
	WhileBusy  bool
	MaxRetries int
}

func launcherFile(folder string) string {
	for _, extension := range []string{"yaml", "yml", "json", "jsonc", "json5"} {
		if path := filepath.Join(folder, "config."+extension); exists(path) {
			return path
		}
	}
	return ""
}

func (s Sources) readLauncher(folders []string) (Launcher, error) {
	l := Launcher{
		Agent: agents.Default, HostConfig: true, PruneAge: 7 * day, AutoStop: AutoStop{MaxRetries: 10},
		given: map[string]jsonc.Node{},
	}
	for _, folder := range folders {
		if err := l.readFolder(s, folder); err != nil {
			return l, err
		}
	}
	if err := l.readEnvironment(s.Getenv); err != nil {
		return l, err
	}
	table := keys()
	for _, name := range slices.Sorted(maps.Keys(l.given)) {
		if err := table[name](&l, l.given[name]); err != nil {
			return l, err
		}
	}
	return l, nil
}

func (l *Launcher) readFolder(s Sources, folder string) error {
	if exists(filepath.Join(folder, "Dockerfile")) {
		l.Dockerfile = folder
	}
	path := launcherFile(folder)
	if path == "" {
		return nil
	}
	top, err := readDocument(path)
	if err != nil {
		return err
	}
	return l.readKeys(s, top)
}

// readKeys takes a group's keys nested, or with dots.
func (l *Launcher) readKeys(s Sources, group jsonc.Node) error {
	members, err := group.Members()
	names := append(slices.Sorted(maps.Keys(keys())), "home", "mounts")
	for _, member := range members {
		isGroup := slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, member.Path+".") })
		switch {
		case !isGroup && !slices.Contains(names, member.Path):
			err = member.Errorf("unknown key; %s", model.Suggest(member.Path, names))
		case member.Kind() == 'n':
		case isGroup:
			err = l.readKeys(s, member)
		case member.Path == "home":
			err = l.readHome(s, member)
		case member.Path == "mounts":
			err = l.readMounts(s, member)
		default:
			l.given[member.Path] = member
		}
		if err != nil {
			break
		}
	}
	return err
}

func inCapitals(key string) string {
	return strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(key))
}

// KeyOfFlag returns the key that a flag's name stands for, if any, and its variable.
func KeyOfFlag(flag string) (key, variable string) {
	for key := range keys() {
		if name := inCapitals(key); name == inCapitals(flag) || name == inCapitals(flag+".profile") {
			return key, "AGENTS_SANDBOX_" + name
		}
	}
	return "", ""
}

func (l *Launcher) readEnvironment(getenv func(string) string) error {
	for name := range keys() {
		for _, prefix := range []string{"OPENCODE_SANDBOX_", "AGENTS_SANDBOX_"} {
			variable := prefix + inCapitals(name)
			if value := getenv(variable); value != "" {
				file, err := jsonc.Parse("$"+variable, []byte("{"+quote(name)+":"+quote(value)+"}"))
				if err != nil {
					return err
				}
				l.given[name] = file.Root().Get(name)
			}
		}
	}
	return nil
}

// Check refuses, by name, every key that a provider cannot honour.
func (l *Launcher) Check(provider string, caps providers.Capabilities) error {
	refusals := slices.Clone(l.impossible)
	refuse := func(name, why string) {
		if node, ok := l.given[name]; ok {
			refusals = append(refusals, node.Errorf("%s %s", provider, why))
		}
	}
	if l.Resources.CPUCores > 0 && !caps.Resources {
		refuse("cpus", "cannot set a sandbox's size")
	}
	if !caps.Resources {
		refuse("memory", "cannot set a sandbox's size")
	}
	// From elsewhere, public addresses are all that a sandbox can reach of the user's.
	if !slices.Contains(caps.Networks, l.Network) && (caps.OnThisMachine || l.Network != "public") {
		refuse("network.profile", "cannot hold a sandbox to that network")
	}
	for name, list := range map[string][]string{"network.egress-allow": l.Egress.Allow, "network.egress-deny": l.Egress.Deny} {
		if len(list) > 0 && !caps.Proxy {
			refuse(name, "cannot filter a sandbox's traffic")
		}
	}
	if len(l.Mounts) > 0 && !caps.Mounts {
		refusals = append(refusals, fmt.Errorf("mounts: %s cannot show this machine's folders, such as %s", provider, l.Mounts[0].Source))
	}
	if l.Dockerfile != "" && !caps.BuildsImages {
		refusals = append(refusals, fmt.Errorf("%s: %s cannot build an image", filepath.Join(l.Dockerfile, "Dockerfile"), provider))
	}
	if refusals == nil {
		return nil
	}
	slices.SortFunc(refusals, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	return fmt.Errorf("the agent's setup asks for what is %w. Take it out, or choose another --account:\n%w", providers.ErrUnsupported, errors.Join(refusals...))
}
