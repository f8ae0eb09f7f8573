package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"sandbar/engine/config"
	"sandbar/model"
)

// Health is how one check came out.
type Health string

// The outcomes of a check. Only Failed stands in the way of the selected account.
const (
	Healthy Health = "ok"
	Limited Health = "note"
	Failed  Health = "failed"
)

// Check is one finding about this machine.
type Check struct {
	Name   string `json:"name"`
	Health Health `json:"health"`
	Detail string `json:"detail"`
	// Fix is the exact command or step, where Detail does not hold it.
	Fix string `json:"fix,omitzero"`
}

// Diagnosis says whether sandbar can work here.
type Diagnosis struct {
	// OK means that no check failed.
	OK bool `json:"ok"`
	// Account is the one that a new sandbox would use, if any.
	Account model.NullString `json:"account"`
	Checks  []Check          `json:"checks"`
}

func (d *Diagnosis) add(name string, health Health, detail, fix string) {
	d.Checks = append(d.Checks, Check{name, health, detail, fix})
	d.OK = d.OK && health != Failed
}

// outcome adds a check whose error says what to do.
func (d *Diagnosis) outcome(name, fine string, err error) {
	if err != nil {
		d.add(name, Failed, err.Error(), "")
	} else {
		d.add(name, Healthy, fine, "")
	}
}

// Doctor checks the machine, the configuration and the selected account. It
// creates no sandbox.
func (e *Engine) Doctor(ctx context.Context) Diagnosis {
	d := Diagnosis{OK: true}
	e.checkGit(ctx, &d)
	e.checkFolders(&d)
	cfg, err := config.Load(e.sources())
	if err != nil {
		d.outcome("configuration", "", err)
		return d
	}
	d.outcome("configuration", "readable", cfg.Usable())
	selected, err := cfg.Account(ctx, e.caller.Account)
	d.Account = model.NullString(selected.Name)
	e.checkMachine(ctx, &d, cfg, selected)
	if err != nil {
		d.outcome("account", "", err)
	} else {
		e.checkAccount(ctx, &d, cfg, selected)
	}
	return d
}

func (e *Engine) checkGit(ctx context.Context, d *Diagnosis) {
	version, err := exec.CommandContext(ctx, "git", "--version").Output()
	if err != nil {
		d.add("git", Failed, "git does not run, and a sync needs it", "install it: sudo apt install git; on macOS, xcode-select --install")
	} else {
		d.add("git", Healthy, strings.TrimPrefix(strings.TrimSpace(string(version)), "git "), "")
	}
	if err := e.requireCheckout(); err != nil {
		d.add("checkout", Limited, err.Error(), "")
	} else {
		d.add("checkout", Healthy, e.checkout.Root, "")
	}
}

func (e *Engine) checkFolders(d *Diagnosis) {
	for _, dir := range []string{e.paths.Records, e.paths.State, e.paths.Cache} {
		if err := checkWritable(dir); err != nil {
			d.add("folders", Failed, err.Error(), "free some space, or make the folder yours: sudo chown -R \"$USER\" "+model.Quote(dir))
			return
		}
	}
	listing, err := e.List(Scope{AllProjects: true})
	d.outcome("records", model.Count(len(listing.Rows), "sandbox")+" in "+e.paths.Records, err)
	for _, problem := range listing.Problems {
		d.add("records", Limited, problem.Error(), "")
	}
}

func checkWritable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	probe, err := os.CreateTemp(dir, "doctor.*.tmp")
	if err != nil {
		return err
	}
	_, err = probe.WriteString("x")
	return errors.Join(err, probe.Close(), os.Remove(probe.Name()))
}

// checkMachine diagnoses each provider on this machine.
func (e *Engine) checkMachine(ctx context.Context, d *Diagnosis, cfg *config.Config, selected config.Account) {
	for _, definition := range e.catalog {
		if definition.Diagnose == nil {
			continue
		}
		account, chosen := selected, selected.Definition.Name == definition.Name
		if !chosen {
			var err error
			if account, err = cfg.Account(ctx, definition.Name); err != nil {
				d.add(definition.Name, Limited, err.Error(), "")
				continue
			}
		}
		obstacles := definition.Diagnose(ctx, account.Account)
		for _, obstacle := range obstacles {
			health := Limited
			if obstacle.Fatal && chosen {
				health = Failed
			}
			d.add(definition.Name, health, obstacle.Problem, obstacle.Fix)
		}
		if len(obstacles) == 0 {
			d.add(definition.Name, Healthy, "can run sandboxes", "")
		}
	}
}

// checkAccount proves a remote account's key with a call that changes nothing.
func (e *Engine) checkAccount(ctx context.Context, d *Diagnosis, cfg *config.Config, selected config.Account) {
	acct, err := e.openAccount(cfg, selected)
	if err == nil {
		err = acct.checkUnbounded()
	}
	if err == nil && !acct.caps.OnThisMachine {
		e.step("asking %s", acct.Definition.Title)
		if _, err = acct.client.List(ctx); err != nil {
			err = fmt.Errorf("%s, with the key from %s: %w", acct.Name, acct.CredentialSource, err)
		}
	}
	detail := "new sandboxes use " + selected.Name
	switch {
	case selected.File != "":
		detail += ", from " + selected.File
	case selected.CredentialSource != "":
		detail += ", from " + selected.CredentialSource
	}
	if err == nil && selected.Obstacle(ctx) != nil {
		err = fmt.Errorf("%s, which cannot run yet", detail)
	}
	d.outcome("account", detail, err)
}
