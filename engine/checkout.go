package engine

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sandbar/model"
)

// findCheckout looks for .git as git does, without the cost of starting it.
func findCheckout(dir string) (model.Checkout, error) {
	resolved, err := filepath.Abs(dir)
	if err != nil {
		return model.Checkout{}, fmt.Errorf("the current folder is gone; change to another: %w", err)
	}
	if resolved, err = filepath.EvalSymlinks(resolved); err != nil {
		return model.Checkout{}, fmt.Errorf("cannot work in %q: %w", dir, err)
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return model.Checkout{}, fmt.Errorf("cannot work in %q: it is not a folder", dir)
	}
	root, ok := gitRoot(resolved)
	if !ok {
		return model.Checkout{Dir: resolved, Root: resolved, Repository: resolved}, nil
	}
	return model.Checkout{Dir: resolved, Root: root, Repository: repositoryOf(root), IsGit: true}, nil
}

func gitRoot(dir string) (string, bool) {
	for {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		if dir == filepath.Dir(dir) {
			return "", false
		}
		dir = filepath.Dir(dir)
	}
}

// repositoryOf follows a worktree's .git file to the Git folder that it shares.
// The repository must name the worktree in return, or any unpacked archive could
// borrow the trust given to another project.
func repositoryOf(root string) string {
	own := filepath.Join(root, ".git")
	gitDir, ok := pathInFile(own, "gitdir: ")
	if !ok {
		return own
	}
	common, shared := pathInFile(filepath.Join(gitDir, "commondir"), "")
	back, _ := pathInFile(filepath.Join(gitDir, "gitdir"), "")
	if !shared || back != own || filepath.Dir(gitDir) != filepath.Join(common, "worktrees") {
		return own
	}
	return common
}

// pathInFile reads one of Git's files that hold a path, relative to their folder.
func pathInFile(file, prefix string) (string, bool) {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 8<<10 {
		return "", false
	}
	data, err := os.ReadFile(file)
	path, ok := strings.CutPrefix(strings.TrimSpace(string(data)), prefix)
	if err != nil || !ok {
		return "", false
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	path, err = filepath.EvalSymlinks(path)
	return path, err == nil
}

// inCheckout reports whether a record's project has this checkout's Git root.
func (e *Engine) inCheckout(project model.NullString) bool {
	dir := string(project)
	if dir == e.checkout.Root {
		return true
	}
	if !e.checkout.IsGit || !strings.HasPrefix(dir, strings.TrimSuffix(e.checkout.Root, "/")+"/") {
		return false
	}
	root, _ := gitRoot(dir)
	return root == e.checkout.Root
}

// requireCheckout is checked before anything is created for a sync.
func (e *Engine) requireCheckout() error {
	if e.checkout.IsGit {
		return nil
	}
	return fmt.Errorf("%s is not in a Git checkout: run sandbar inside one, pass --dir, or make one with `git init`", e.checkout.Dir)
}
