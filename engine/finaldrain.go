package engine

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"sandbar/engine/remote"
	"sandbar/engine/services"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

//go:embed finaldrain.sh
var drainScript string

const drainLimit = time.Minute

// usualCredentials are where agents and common tools keep logins, and shells what was
// typed, below the home folder.
const usualCredentials = `.local/share/opencode/auth.json .local/share/opencode/mcp-auth.json .pi/agent/auth.json .claude/.credentials.json
	.git-credentials .config/git/credentials .netrc .npmrc .pypirc .cargo/credentials.toml .docker/config.json .kube/config
	.aws/credentials .aws/sso .config/gcloud .config/gh/hosts.yml .ssh/id_rsa .ssh/id_ecdsa .ssh/id_ed25519
	.bash_history .zsh_history .ash_history .sh_history .local/share/fish/fish_history
	.python_history .node_repl_history .psql_history .mysql_history .sqlite_history .rediscli_history`

func (e *Engine) credentialPaths(ref model.Ref) records.Document[[]string] {
	return records.Document[[]string](filepath.Join(e.paths.SandboxState(ref), "credential-paths.json"))
}

// keepOutOfSnapshots names, by their absolute paths, files that a sandbox's final
// snapshot must not hold. It comes before they are written.
func (e *Engine) keepOutOfSnapshots(ref model.Ref, paths ...string) error {
	_, err := e.credentialPaths(ref).Update(func(known *[]string) error {
		*known = sortedSet(*known, paths)
		return nil
	})
	return err
}

func drain(ctx context.Context, box remote.Box, step string, input io.Reader) error {
	return box.Run(ctx, remote.Script{Text: remote.Call(drainScript, step, box.Project()), Input: input, Timeout: drainLimit})
}

// stopWork ends what writes to the project. Whatever will not stop is captured as it is.
func (e *Engine) stopWork(ctx context.Context, at *attached) {
	ctx, cancel := context.WithTimeout(ctx, drainLimit)
	defer cancel()
	var stopping sync.WaitGroup
	for _, job := range at.Jobs {
		if job.Status == model.JobRunning {
			stopping.Go(func() { _, _ = e.CancelJob(ctx, at.Ref, job.ID) })
		}
	}
	for _, service := range at.Services() {
		stopping.Go(func() { _ = services.Stop(ctx, at.box, service.Name) })
	}
	if at.Note.Agent != nil {
		// That also stages its changes on this machine, in case preserving fails.
		stopping.Go(func() { _ = e.settleAgent(ctx, at.Ref, false) })
	}
	stopping.Wait()
	_ = drain(ctx, at.box, "stop", nil)
}

// hideCredentials moves credential files into memory, where no snapshot of the disk
// finds them. putBack is needed even after an error.
func (e *Engine) hideCredentials(ctx context.Context, at *attached) (putBack func(), err error) {
	paths, _, err := e.credentialPaths(at.Ref).Read()
	for name := range strings.FieldsSeq(usualCredentials) {
		paths = append(paths, path.Join(at.box.Home(), name))
	}
	if err == nil {
		err = drain(ctx, at.box, "hide", strings.NewReader(strings.Join(sortedSet(paths), "\n")+"\n"))
	}
	if err != nil {
		err = fmt.Errorf("leave the credential files out: %w", err)
	}
	return func() {
		if err := drain(context.WithoutCancel(ctx), at.box, "return", nil); err != nil && !outOfReach(err) && !errors.Is(err, providers.ErrNotFound) {
			e.notice("the credential files of %s are still in its /dev/shm: %v", at.Name, err)
		}
	}, err
}
