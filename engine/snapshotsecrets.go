package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"sandbar/engine/jobs"
	"sandbar/engine/remote"
	"sandbar/model"
)

// shortestSought is the length under which a value is in any tree of dependencies by chance.
const shortestSought = 12

// findValues names a few of the files in which programs keep what they are given.
const findValues = `printf '%s\n' "$SANDBAR_SOUGHT" | LC_ALL=C grep -rlsF -D skip -f - "$@" | head -n 5 | cut -c 1-500`

// checkNoSecrets refuses a sandbox that holds a secret of its jobs: in the memory
// of one that still runs, or in a file that one wrote. sandbar itself writes none.
func (e *Engine) checkNoSecrets(ctx context.Context, at *attached) error {
	var names, running []string
	for _, job := range at.Jobs {
		names = append(names, job.SecretNames...)
		if len(job.SecretNames) > 0 && job.Status == model.JobRunning && jobs.ValidID(job.ID) {
			running = append(running, job.ID)
		}
	}
	if len(running) > 0 {
		ended, err := e.ReconcileJobs(ctx, at.Ref, true)
		if err != nil {
			return err
		}
		for _, id := range running {
			if !slices.ContainsFunc(ended, func(job model.Job) bool { return job.ID == id }) {
				return fmt.Errorf("the job %s is running with secrets, which a snapshot could keep; wait for it, or run `sandbar cancel %s %[1]s`", id, at.ID)
			}
		}
	}
	sought := slices.DeleteFunc(e.secretsNamed(at, names).Redactions(), func(value string) bool {
		// The armour round a key is in every library that reads one.
		return len(value) < shortestSought || strings.HasPrefix(value, "-----")
	})
	if len(sought) == 0 {
		return nil
	}
	e.step("looking for secrets in %s", at.Name)
	found, err := at.box.Output(ctx, remote.Script{
		Text:    remote.Call(findValues, at.box.Home(), "/etc", "/usr/local/etc", "/tmp"),
		Secrets: []model.Variable{{Name: "SANDBAR_SOUGHT", Value: model.Secret(strings.Join(sought, "\n"))}},
		Timeout: 10 * time.Minute,
	}, 4<<10)
	if err != nil || len(found) == 0 {
		return err
	}
	return fmt.Errorf("a secret that jobs were given is in %s; remove it, or pass --keep-secrets if it is harmless",
		strings.ReplaceAll(strings.TrimSpace(string(found)), "\n", ", "))
}

// secretsNamed returns the present values of the secrets with those names.
func (e *Engine) secretsNamed(at *attached, names []string) jobs.Environment {
	var secrets jobs.Environment
	for _, path := range at.cfg.EnvFiles {
		// A file that cannot be read stops a job before it starts.
		fromFile, _ := jobs.ReadEnvFile(path)
		secrets = append(secrets, slices.DeleteFunc(fromFile, func(v jobs.Variable) bool { return !slices.Contains(names, v.Name) })...)
	}
	for _, name := range names {
		if !slices.ContainsFunc(secrets, func(v jobs.Variable) bool { return v.Name == name && !v.Redact }) {
			secrets = append(secrets, jobs.Secret(model.Variable{Name: name, Value: model.Secret(e.getenv(name))}))
		}
	}
	return secrets
}
