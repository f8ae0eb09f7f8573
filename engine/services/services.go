// Package services runs the web terminal, the editor and the desktop in a sandbox.
// Each listens on a Unix socket only, behind a gate on its port. A sandbox is told
// the hash of a gate's secret and never the secret, so that no provider needs a
// private channel for it and no snapshot can hold it.
package services

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandbar/engine/remote"
	"sandbar/model"
)

// Header carries a service's secret to its gate.
const Header = "X-Sandbar-Service"

var (
	//go:embed control.sh
	controlScript string
	//go:embed keeper.sh
	keeperScript string
	//go:embed gate.pl
	gateScript string
)

// Guarded is a service and the secret that opens it.
type Guarded struct {
	model.Service
	Secret model.Secret
}

func programsOf(name model.ServiceName) []string {
	switch name {
	case model.Terminal:
		return []string{"ttyd"}
	case model.Editor:
		return []string{"code-server"}
	}
	return []string{"Xvfb", "fluxbox", "x11vnc", "novnc"}
}

func root(box remote.Box) string { return path.Join(box.Home(), ".sandbar", "services") }

func control(ctx context.Context, box remote.Box, calls string) (string, error) {
	const preamble = "root=$1 project=$2 keeper=$3 gate=$4\n"
	reply, err := box.Output(ctx, remote.Script{
		Text:    remote.Call(preamble+controlScript+calls, root(box), box.Project(), keeperScript, gateScript),
		Timeout: 30 * time.Second,
	}, 8<<10)
	return string(reply), err
}

// Start starts those that are not running, in one request. It returns, in their
// order, why each does not run, or nil.
func Start(ctx context.Context, box remote.Box, wanted ...Guarded) ([]error, error) {
	var calls strings.Builder
	for _, service := range wanted {
		fmt.Fprintln(&calls, "start", service.Name, strconv.Itoa(service.Port), model.HashText(service.Secret.Reveal()), strings.Join(programsOf(service.Name), " "))
	}
	reply, err := control(ctx, box, calls.String())
	if err != nil {
		return nil, err
	}
	outcomes := make([]error, len(wanted))
	for i, service := range wanted {
		outcomes[i] = outcomeOf(reply, service.Name)
	}
	return outcomes, nil
}

// Stop ends services, and whatever was started in them.
func Stop(ctx context.Context, box remote.Box, names ...model.ServiceName) error {
	var calls strings.Builder
	for _, name := range names {
		fmt.Fprintln(&calls, "stop", name)
	}
	_, err := control(ctx, box, calls.String())
	return err
}

func outcomeOf(reply string, name model.ServiceName) error {
	for line := range strings.Lines(reply) {
		switch words := strings.Fields(line); {
		case len(words) < 2 || words[0] != string(name):
		case words[1] == "running":
			return nil
		case words[1] == "failed":
			return errors.New(model.Printable(strings.Join(words[2:], " ")))
		case words[1] == "missing" && len(words) > 4:
			// The advice is to be run, so none of it is the sandbox's own text.
			lacking := slices.DeleteFunc(append(programsOf(name), "perl"), func(program string) bool { return !slices.Contains(words[4:], program) })
			return &Missing{Programs: lacking, dnf: words[2] == "dnf", root: words[3] == "0"}
		}
	}
	return errors.New("the sandbox did not say whether it started")
}
