package exedev

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// sshLag is how long a VM may be listed as running before it takes commands.
const sshLag = 2 * time.Minute

type vm struct {
	Name   string `json:"vm_name"`
	Status string `json:"status"`
	// Created is left raw, since its type is not documented.
	Created jsontext.Value `json:"created_at"`
}

// identify fails unless the name is the account's. Such a name is also safe on
// a command line, and is no pattern.
func (a *adapter) identify(name string) (providers.Info, error) {
	info := providers.Info{ID: name, State: model.Pending}
	if !providers.DescribeName(a.account, name, &info) || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return providers.Info{}, providers.ErrForeign
	}
	return info, nil
}

func (a *adapter) Create(ctx context.Context, spec providers.Spec) (providers.Info, error) {
	info, err := a.identify(spec.OwnedName(a.account))
	if err != nil {
		return info, err
	}
	made, err := call[vm](ctx, a, "new", "--name="+info.ID+" --no-email"+a.machineFlags(spec.Resources)+" --json")
	if made.Name != info.ID {
		if err == nil || errors.Is(err, providers.ErrUnavailable) {
			// The VM may exist, and be found by its name.
			a.starting.Put(info.ID, time.Now())
		}
		return providers.Info{}, cmp.Or(err, errMalformed)
	}
	a.starting.Put(info.ID, time.Now())
	return info, err
}

func (a *adapter) machineFlags(want providers.Resources) string {
	flags := " --image=" + quote(cmp.Or(a.Image, defaultImage))
	if cpu := cmp.Or(int(math.Ceil(want.CPUCores)), a.CPU); cpu > 0 {
		flags += fmt.Sprintf(" --cpu=%d", cpu)
	}
	if want.MemoryMiB > 0 {
		flags += fmt.Sprintf(" --memory=%dGB", (want.MemoryMiB+1023)/1024)
	} else if a.Memory != "" {
		flags += " --memory=" + quote(a.Memory)
	}
	if a.Disk != "" {
		flags += " --disk=" + quote(a.Disk)
	}
	return flags
}

func (a *adapter) Get(ctx context.Context, name string) (providers.Info, error) {
	if _, err := a.identify(name); err != nil {
		return providers.Info{}, err
	}
	listed, err := a.ls(ctx, name+" --json")
	if errors.Is(err, providers.ErrRefused) {
		// That may be how a missing VM is reported. The whole list settles it.
		listed, err = a.List(ctx)
	}
	if err != nil {
		return providers.Info{}, err
	}
	for _, info := range listed {
		if info.ID == name {
			if info.State == model.Running && !a.answers(ctx, name) {
				info.State = model.Pending
			}
			return info, nil
		}
	}
	return providers.Info{}, providers.ErrNotFound
}

// answers reports whether a VM that was just started takes commands yet.
func (a *adapter) answers(ctx context.Context, name string) bool {
	since, starting := a.starting.Get(name)
	if !starting || time.Since(since) > sshLag {
		return true
	}
	_, err := a.ssh(ctx, name, "true", io.Discard, io.Discard)
	// A token that lacks ssh is better reported by the first real command.
	if err != nil && !errors.Is(err, providers.ErrAuth) {
		return false
	}
	a.starting.Forget(name)
	return true
}

func (a *adapter) List(ctx context.Context) ([]providers.Info, error) { return a.ls(ctx, "--json") }

func (a *adapter) ls(ctx context.Context, arguments string) ([]providers.Info, error) {
	// Left raw to tell null, which is an empty list, from a reply that is no list.
	reply, err := call[struct {
		VMs jsontext.Value `json:"vms"`
	}](ctx, a, "ls", arguments)
	if err != nil {
		return nil, err
	}
	var vms []vm
	if json.Unmarshal(reply.VMs, &vms, jsontext.AllowInvalidUTF8(true)) != nil {
		return nil, errMalformed
	}
	var listed []providers.Info
	for _, v := range vms {
		if v.Name == "" {
			return nil, errMalformed
		}
		info, err := a.identify(v.Name)
		if err != nil {
			continue
		}
		info.CreatedAt = model.ParseTime(strings.Trim(string(v.Created), `"`)).Time
		switch v.Status {
		case "creating":
		case "running":
			info.State = model.Running
		case "paused":
			info.State = model.Paused
		default:
			info.Detail = a.api.Scrub(v.Status)
		}
		listed = append(listed, info)
	}
	return listed, nil
}

func (a *adapter) Destroy(ctx context.Context, name string) error {
	if _, err := a.identify(name); err != nil {
		return err
	}
	a.starting.Forget(name)
	reply, err := call[struct {
		Deleted []jsontext.Value `json:"deleted"`
		Failed  []jsontext.Value `json:"failed"`
	}](ctx, a, "rm", name)
	if err == nil && (len(reply.Failed) > 0 || len(reply.Deleted) == 0) {
		err = providers.Errorf(providers.ErrRefused, "exe.dev did not delete %s", name)
	}
	if errors.Is(err, providers.ErrRefused) {
		// A VM that is already gone is refused in the same way.
		if _, lookup := a.Get(ctx, name); lookup != nil {
			err = lookup
		}
	}
	if err != nil && !errors.Is(err, providers.ErrNotFound) {
		return err
	}
	return cmp.Or(a.removeKeys(ctx, name), err)
}

func (a *adapter) Pause(ctx context.Context, name string) error {
	return a.change(ctx, "pause", name, model.Paused)
}

func (a *adapter) Resume(ctx context.Context, name string, _ time.Duration) error {
	err := a.change(ctx, "resume", name, model.Running)
	if err == nil {
		a.starting.Put(name, time.Now())
	}
	return err
}

// change counts a refusal as success when the VM is already in the wanted state.
func (a *adapter) change(ctx context.Context, command, name string, want model.State) error {
	if _, err := a.identify(name); err != nil {
		return err
	}
	_, err := call[wire.None](ctx, a, command, name)
	if errors.Is(err, providers.ErrRefused) || errors.Is(err, providers.ErrNotRunning) {
		if info, lookup := a.Get(ctx, name); lookup != nil || info.State == want {
			return lookup
		}
	}
	return err
}
