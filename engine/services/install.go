package services

import (
	"slices"
	"strings"
)

// Missing is the error for a service whose programs are not in the sandbox.
type Missing struct {
	Programs  []string
	dnf, root bool
}

func (m *Missing) Error() string { return "the sandbox lacks " + strings.Join(m.Programs, ", ") }

// The makers' own builds, which go in the home folder and so need no root.
const (
	installTtyd = `mkdir -p ~/.local/bin && curl -fsSL -o ~/.local/bin/ttyd https://github.com/tsl0922/ttyd/releases/download/1.7.7/ttyd.$(uname -m)` +
		` && chmod +x ~/.local/bin/ttyd`
	installCodeServer = `curl -fsSL https://code-server.dev/install.sh | sh -s -- --method standalone`
)

// Install returns the commands that install what is missing: one for the system's
// packages and one for the home folder. Either may be "".
func (m *Missing) Install() (system, home string) {
	var packages []string
	for _, program := range m.Programs {
		switch {
		case program == "ttyd":
			home = installTtyd
		case program == "code-server":
			home = installCodeServer
		case program == "Xvfb" && m.dnf:
			packages = append(packages, "xorg-x11-server-Xvfb")
		default:
			packages = append(packages, strings.ToLower(program))
		}
	}
	if slices.Contains(packages, "fluxbox") {
		packages = append(packages, "xterm")
	}
	sudo := "sudo "
	if m.root {
		sudo = ""
	}
	switch names := strings.Join(packages, " "); {
	case names == "":
	case m.dnf:
		system = sudo + "dnf install -y " + names
	default:
		system = sudo + "apt-get update && " + sudo + "apt-get install -y " + names
	}
	return system, home
}
