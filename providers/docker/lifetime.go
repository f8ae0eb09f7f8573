package docker

import (
	"context"
	_ "embed"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/moby/moby/client"

	"sandbar/model"
	"sandbar/providers"
)

//go:embed keeper.sh
var keeper string

// The keeper's files are in /dev, which no snapshot includes.
const (
	deadlineFile = "/dev/.sandbar-deadline"
	holdFile     = "/dev/.sandbar-hold"
)

func keeperArguments(lifetime time.Duration) []string {
	return []string{"sandbar-keeper", seconds(lifetime), deadlineFile, holdFile}
}

// containerName carries the deadline, because a name can change and labels cannot.
func containerName(token string, deadline time.Time) string {
	if deadline.IsZero() {
		return "sandbar-" + token
	}
	return "sandbar-" + token + "-" + strconv.FormatInt(deadline.Unix(), 10)
}

func parseName(name, token string) (deadline time.Time, ours bool) {
	rest, ours := strings.CutPrefix(strings.TrimPrefix(name, "/"), containerName(token, time.Time{}))
	if unix, err := strconv.ParseInt(strings.TrimPrefix(rest, "-"), 10, 64); ours && err == nil {
		deadline = time.Unix(unix, 0)
	}
	return deadline, ours
}

func (p *provider) tellKeeper(ctx context.Context, id, script string) error {
	return providers.RunChecked(ctx, p, id, "set the deadline", providers.Command{Script: script, Stdout: io.Discard})
}

// Extend implements providers.Extender. A zero time lifts the deadline.
func (p *provider) Extend(ctx context.Context, id string, until time.Time) error {
	info, err := p.running(ctx, id)
	if err != nil {
		return err
	}
	// The name goes first, so that a container never outlives the deadline that it shows.
	if name := containerName(info.Token, until); name != containerName(info.Token, info.ExpiresAt) {
		if _, err := p.engine.ContainerRename(ctx, id, client.ContainerRenameOptions{NewName: name}); err != nil {
			return p.explain(ctx, id, err)
		}
	}
	deadline := "0"
	if !until.IsZero() {
		// The engine's virtual machine may have a clock of its own.
		deadline = "$(($(date +%s) + " + seconds(time.Until(until)) + "))"
	}
	return p.tellKeeper(ctx, id, "echo "+deadline+" >"+deadlineFile+".new && mv "+deadlineFile+".new "+deadlineFile+" && rm -f "+holdFile)
}

// Pause implements providers.Pauser. A paused container cannot end itself.
func (p *provider) Pause(ctx context.Context, id string) error {
	info, err := p.Get(ctx, id)
	if err != nil || info.State == model.Paused {
		return err
	}
	if err := p.tellKeeper(ctx, id, ": >"+holdFile); err != nil {
		return err
	}
	if _, err = p.engine.ContainerPause(ctx, id, client.ContainerPauseOptions{}); err != nil {
		_ = p.tellKeeper(ctx, id, "rm -f "+holdFile)
	}
	return p.explain(ctx, id, err)
}

// Resume implements providers.Pauser.
func (p *provider) Resume(ctx context.Context, id string, lifetime time.Duration) error {
	info, err := p.Get(ctx, id)
	if err != nil || info.State != model.Paused {
		return err
	}
	if _, err := p.engine.ContainerUnpause(ctx, id, client.ContainerUnpauseOptions{}); err != nil {
		if !info.ExpiresAt.IsZero() {
			return p.classify(ctx, err)
		}
		// It has stopped, as in a restart of the engine.
		if _, err := p.engine.ContainerStart(ctx, id, client.ContainerStartOptions{}); err != nil {
			return p.classify(ctx, err)
		}
	}
	until := info.ExpiresAt
	if lifetime > 0 && !until.IsZero() {
		until = time.Now().Add(lifetime)
	}
	return p.Extend(ctx, id, until)
}
