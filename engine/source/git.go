package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"sandbar/model"
)

// repository is the checkout, or one of its submodules.
type repository struct {
	dir string
	// prefix is "" or the submodule's path with a final slash.
	prefix string
	env    []string
}

func openRepository(root string, getenv func(string) string) repository {
	// A hook or an alias exports these for its own repository.
	foreign := []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_LITERAL_PATHSPECS"}
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(foreign, name)
	})
	env = append(env, "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C", "HOME="+getenv("HOME"), "XDG_CONFIG_HOME="+getenv("XDG_CONFIG_HOME"))
	return repository{dir: root, env: env}
}

// submodule returns the repository at a path of this one, if it is checked out.
func (r repository) submodule(name string) (repository, bool) {
	dir := filepath.Join(r.dir, name)
	resolved := ""
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	if err == nil {
		resolved, err = filepath.EvalSymlinks(dir)
	}
	return repository{dir: dir, prefix: r.prefix + name + "/", env: r.env}, err == nil && resolved == dir
}

// git runs a command whose exit code 1 means "none", and passes on Git's own
// message for any other failure.
func (r repository) git(ctx context.Context, input string, args ...string) (output, warnings string, err error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", r.dir, "-c", "core.fsmonitor=false"}, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr = r.env, &stdout, &stderr
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	err = cmd.Run()
	var exit *exec.ExitError
	switch {
	case ctx.Err() != nil:
		return "", "", context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return "", "", errors.New("git is not on the PATH: install it, since it lists the files to sync")
	case err == nil || errors.As(err, &exit) && exit.ExitCode() == 1 && args[0] != "ls-files":
		return stdout.String(), stderr.String(), nil
	}
	return "", "", fmt.Errorf("git %s in %s: %s (%w)", args[0], r.dir, model.Printable(strings.TrimSpace(stderr.String())), err)
}

// paths runs a command that prints NUL-terminated paths.
func (r repository) paths(ctx context.Context, args ...string) ([]string, error) {
	output, _, err := r.git(ctx, "", args...)
	return r.split(output), err
}

func (r repository) split(output string) []string {
	paths := strings.Split(output, "\x00")
	paths = paths[:len(paths)-1]
	for i := range paths {
		paths[i] = r.prefix + paths[i]
	}
	return paths
}

// ignored returns those of the paths that the repository's rules ignore. The
// paths need not exist; a folder's ends in a slash.
func (r repository) ignored(ctx context.Context, paths []string) ([]string, error) {
	var input strings.Builder
	for _, path := range paths {
		// Without the dot, a leading colon would be read as an option.
		input.WriteString("./" + strings.TrimPrefix(path, r.prefix) + "\x00")
	}
	output, _, err := r.git(ctx, input.String(), "check-ignore", "--no-index", "-z", "--stdin")
	return r.split(strings.ReplaceAll("\x00"+output, "\x00./", "\x00")[1:]), err
}
