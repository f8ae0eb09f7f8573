package engine

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"sandbar/engine/approval"
	"sandbar/engine/config"
	"sandbar/engine/jobs"
	"sandbar/engine/remote"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

const (
	usualTimeout = 10 * time.Minute
	// maxCommand keeps records small: each holds all of its sandbox's commands.
	maxCommand = 256 << 10
)

// JobOptions describes a job to start. Only Command is required.
type JobOptions struct {
	// Command is POSIX sh.
	Command string
	// Cwd is absolute, or relative to the project folder.
	Cwd string
	// Timeout defaults to ten minutes; on this machine, to the sandbox's lifetime.
	Timeout time.Duration
	// SecretEnv names local variables to pass as secrets, after approval.
	SecretEnv []string
	// Env holds plain variables, as KEY=VALUE.
	Env []string
}

// jobPlan is a job that has been checked. Its Timeout is settled, and zero for a job
// that may run until its sandbox ends. Engine code may add to env.
type jobPlan struct {
	JobOptions
	env jobs.Environment
}

// planJob finds everything on this machine that would stop a job.
func (e *Engine) planJob(cfg *config.Config, acct *account, options JobOptions) (*jobPlan, error) {
	longest := model.Minutes(acct.limits.MaxJobMinutes)
	switch {
	case strings.TrimSpace(options.Command) == "":
		return nil, errors.New("the command is empty")
	case len(options.Command) > maxCommand:
		return nil, fmt.Errorf("the command is over the limit of %d KiB; put it in a script and sync that", maxCommand>>10)
	case strings.ContainsRune(options.Command+options.Cwd, 0):
		return nil, errors.New("the command or its folder holds a NUL byte, which no shell accepts")
	case options.Timeout < 0:
		return nil, fmt.Errorf("a timeout must be positive, not %s", options.Timeout)
	case longest > 0 && options.Timeout > longest:
		return nil, fmt.Errorf("a timeout of %s is over the limit of %d minutes: ask for less, or raise limits.maxJobMinutes",
			model.ShortDuration(options.Timeout), acct.limits.MaxJobMinutes)
	case options.Timeout == 0 && acct.caps.OnThisMachine:
		options.Timeout = longest
	case options.Timeout == 0:
		options.Timeout = min(usualTimeout, longest)
	}
	env, err := e.jobEnvironment(cfg, options)
	if err != nil {
		return nil, err
	}
	if names := env.SecretNames(); len(names) > 0 && acct.caps.Secrets == providers.SecretsRefused {
		return nil, fmt.Errorf("cannot pass %s to %s: %w. Leave out envFiles and secret variables, or use another account",
			strings.Join(names, ", "), acct.Definition.Title, remote.ErrNoSecrets)
	}
	return &jobPlan{JobOptions: options, env: env}, nil
}

func (e *Engine) jobEnvironment(cfg *config.Config, options JobOptions) (jobs.Environment, error) {
	var env jobs.Environment
	for _, path := range cfg.EnvFiles {
		variables, err := jobs.ReadEnvFile(path)
		if err != nil {
			return nil, err
		}
		env = append(env, variables...)
	}
	for _, pair := range options.Env {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fmt.Errorf("the variable %q has no value: give it as KEY=VALUE", pair)
		}
		env = append(env, jobs.Plain(name, value))
	}
	for _, name := range options.SecretEnv {
		value := e.getenv(name)
		switch {
		case !model.IsVariableName(name):
			// What was given may well be the secret itself.
			return nil, errors.New("a secret is given by the name of a local variable, such as NPM_TOKEN, and not by its value")
		case value == "":
			return nil, fmt.Errorf("the secret %s is not set on this machine: export it before starting sandbar", name)
		}
		env = append(env, jobs.Secret(model.Variable{Name: name, Value: model.Secret(value)}))
	}
	return env, env.Check()
}

func (e *Engine) approveJob(ctx context.Context, at *attached, plan *jobPlan) error {
	if err := e.approveExec(ctx, at, plan); err != nil {
		return err
	}
	return e.approveSecrets(ctx, at.cfg, at.owner.account, at.Name, plan)
}

func (e *Engine) approveExec(ctx context.Context, at *attached, plan *jobPlan) error {
	details := []approval.Detail{{Label: "Command", Value: plan.Command}, {Label: "Folder", Value: at.box.Resolve(plan.Cwd)}}
	if len(plan.Env) > 0 {
		details = append(details, approval.Detail{Label: "Variables", Items: plan.Env})
	}
	return e.approve(ctx, at.cfg, at.owner.account, approval.Request{
		Action:    approval.Exec,
		Resources: []string{at.Account + ":" + at.ID},
		Always:    []string{at.Account + ":*"},
		Question:  fmt.Sprintf("Run a command in %s on %s?", at.Name, at.Account),
		Details:   details,
	})
}

func (e *Engine) approveSecrets(ctx context.Context, cfg *config.Config, acct *account, sandbox string, plan *jobPlan) error {
	if len(plan.SecretEnv) == 0 {
		return nil
	}
	return e.approve(ctx, cfg, acct, approval.Request{
		Action:    approval.Secret,
		Resources: plan.SecretEnv,
		Always:    plan.SecretEnv,
		Question:  fmt.Sprintf("Pass %s to a job on %s?", strings.Join(plan.SecretEnv, ", "), acct.Name),
		Details:   []approval.Detail{{Label: "Sandbox", Value: sandbox}, {Label: "Command", Value: plan.Command}},
	})
}

// revision is where in Git's history one sync was made.
type revision struct {
	// Sync tells one sync from the next.
	Sync   string `json:"sync"`
	Commit string `json:"commit"`
	Branch string `json:"branch"`
}

// revisionVariables tell a job what it runs on, since its tree has no history. They
// are worked out for the first job after a sync, and kept for the others.
func (e *Engine) revisionVariables(ctx context.Context, ref model.Ref) jobs.Environment {
	record, err := e.store.Load(ref)
	if err != nil || record.Snapshot == nil {
		return nil
	}
	synced := record.Snapshot
	document := records.Document[revision](filepath.Join(e.paths.SandboxCache(ref), "revision.json"))
	known, _, _ := document.Read()
	if sync := synced.Digest + synced.SyncedAt.String(); known.Sync != sync {
		// A detached head has no branch, and a deleted checkout neither.
		branch, _ := exec.CommandContext(ctx, "git", "-C", synced.Root, "symbolic-ref", "-q", "HEAD").Output()
		known = revision{sync, e.store.ManifestHead(synced.ID, synced.Root), strings.TrimPrefix(strings.TrimSpace(string(branch)), "refs/heads/")}
		_ = document.Write(known)
	}
	return jobs.Environment{jobs.Plain("SANDBAR_COMMIT", known.Commit), jobs.Plain("SANDBAR_BRANCH", known.Branch)}
}
