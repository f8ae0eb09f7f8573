package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"sandbar/engine/config"
	"sandbar/engine/mirror"
	"sandbar/model"
	"sandbar/records"
)

// staging is a folder that keeps an agent's unpulled changes on this machine, so that
// they can be pulled when the sandbox is stopped or gone. Files are named by their hashes.
type staging string

func (e *Engine) staging(ref model.Ref) staging {
	return staging(filepath.Join(e.paths.SandboxState(ref), "staged"))
}

func (s staging) edits() records.Document[[]mirror.Edit] {
	return records.Document[[]mirror.Edit](filepath.Join(string(s), "changes.json"))
}

func (s staging) file(file mirror.Remote) string {
	if file.Kind == "" || file.Kind == model.Symlink {
		return ""
	}
	return filepath.Join(string(s), "files", records.Sanitize(file.SHA256))
}

func (s staging) files(files []mirror.Remote) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = s.file(file)
	}
	return paths
}

func (s staging) size() (bytes int64) {
	entries, _ := os.ReadDir(filepath.Join(string(s), "files"))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			bytes += info.Size()
		}
	}
	return bytes
}

// holdsChanges is true for a damaged list too, so that its files are kept.
func (s staging) holdsChanges() bool {
	edits, _, err := s.edits().Read()
	return err != nil || len(edits) > 0
}

// replace makes edits the staged changes. Their files must be there already.
func (s staging) replace(edits []mirror.Edit) error {
	if err := s.edits().Write(edits); err != nil {
		return err
	}
	wanted := map[string]bool{}
	for _, edit := range edits {
		wanted[s.file(edit.Remote)] = true
	}
	entries, _ := os.ReadDir(filepath.Join(string(s), "files"))
	for _, entry := range entries {
		if file := filepath.Join(string(s), "files", entry.Name()); !wanted[file] {
			_ = os.Remove(file) // The next time tries again.
		}
	}
	return nil
}

// dismiss drops the changes that the checkout has taken.
func (s staging) dismiss(taken []mirror.Edit) error {
	edits, found, err := s.edits().Read()
	if !found {
		return err
	}
	gone := map[[3]string]bool{}
	for _, edit := range taken {
		gone[[3]string{edit.Worktree, edit.Path, edit.SHA256}] = true
	}
	return s.replace(slices.DeleteFunc(edits, func(edit mirror.Edit) bool { return gone[[3]string{edit.Worktree, edit.Path, edit.SHA256}] }))
}

// stageAgent copies a running sandbox's unpulled changes to this machine, and counts them.
func (e *Engine) stageAgent(ctx context.Context, ref model.Ref) (int, error) {
	// The lock keeps a sync, a pull or another staging from coming between.
	unlock, err := e.lockSync(ctx, ref)
	if err != nil {
		return 0, err
	}
	defer unlock()
	c, err := e.compareLive(ctx, ref)
	if err != nil {
		return 0, err
	}
	defer c.tree.Close()
	staged := e.staging(ref)
	var edits []mirror.Edit
	var missing []mirror.Remote
	for _, change := range c.changes {
		edits = append(edits, change.edit)
		if file := staged.file(change.edit.Remote); file != "" {
			if _, err := os.Stat(file); err != nil {
				missing = append(missing, change.edit.Remote)
			}
		}
	}
	failure := e.stageFiles(ctx, c.sandbox, missing)
	if failure != nil {
		failure = fmt.Errorf("copy the changes in %s to this machine: %w", c.sandbox.Name, failure)
		edits = staged.withinReach(edits)
	}
	return len(c.changes), errors.Join(failure, staged.replace(edits))
}

// stageFiles goes on past a file that is too large or keeps changing, as a log does,
// so that one such file does not leave all the others unsaved.
func (e *Engine) stageFiles(ctx context.Context, at *attached, files []mirror.Remote) error {
	const mostSkipped = 8
	var skipped []error
	slices.SortFunc(files, func(a, b mirror.Remote) int { return cmp.Compare(a.Size, b.Size) })
	left := min(homeLimit(at.cfg)-e.staging(at.Ref).size(), int64(at.cfg.MaxSourceMiB)<<20)
	if over := slices.IndexFunc(files, func(file mirror.Remote) bool { left -= file.Size; return left < 0 }); over >= 0 {
		skipped = append(skipped, fmt.Errorf("with %s they are over what maxSourceMiB allows", model.Printable(files[over].Path)))
		files = files[:over]
	}
	for {
		copies, cleanUp, err := e.fetch(ctx, at, files, 0, nil)
		if err == nil {
			for i, file := range files {
				skipped = append(skipped, keepFile(copies[i], e.staging(at.Ref).file(file)))
			}
			cleanUp()
			return errors.Join(skipped...)
		}
		failed, atOneFile := errors.AsType[*mirror.FileError](err)
		if skipped = append(skipped, err); !atOneFile || len(skipped) > mostSkipped || ctx.Err() != nil {
			return errors.Join(skipped...)
		}
		files = slices.DeleteFunc(files, func(file mirror.Remote) bool { return file == failed.File })
	}
}

// withinReach puts, for each edit whose file is not staged, the one staged before, if any.
func (s staging) withinReach(edits []mirror.Edit) (kept []mirror.Edit) {
	before, _, _ := s.edits().Read()
	earlier := map[[2]string]mirror.Edit{}
	for _, edit := range before {
		earlier[[2]string{edit.Worktree, edit.Path}] = edit
	}
	for _, edit := range edits {
		if _, err := os.Stat(s.file(edit.Remote)); err == nil || s.file(edit.Remote) == "" {
			kept = append(kept, edit)
		} else if older, ok := earlier[[2]string{edit.Worktree, edit.Path}]; ok {
			kept = append(kept, older)
		}
	}
	return kept
}

// handOnStaging follows a home to its next sandbox, which may end before it is staged.
func (e *Engine) handOnStaging(from model.Ref, to model.Row) error {
	older := e.staging(from)
	if to.OnThisMachine || !older.holdsChanges() {
		return os.RemoveAll(string(older))
	}
	return os.Rename(string(older), string(e.staging(to.Ref)))
}

// keepFile moves a file out of the cache, which may be on another file system.
func keepFile(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil || os.Rename(from, to) == nil {
		return err
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	draft, err := os.CreateTemp(filepath.Dir(to), "draft")
	if err != nil {
		return err
	}
	_, err = draft.ReadFrom(source)
	if err = errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), to)
}

// compareLive compares a running sandbox with its own checkout, wherever the engine works.
func (e *Engine) compareLive(ctx context.Context, ref model.Ref) (*comparison, error) {
	row, err := e.Row(ref)
	if err == nil && row.Project == "" {
		err = errors.New("it was not made on this machine")
	}
	if err == nil && !e.inCheckout(row.Project) {
		e, err = e.In(string(row.Project))
	}
	if err == nil {
		err = e.requireCheckout()
	}
	if err != nil {
		return nil, err
	}
	at, err := e.attach(ctx, ref, looking)
	if err != nil {
		return nil, err
	}
	return e.compareWith(ctx, at, nil)
}

// attachStaged stands in for a sandbox that is paused or gone, if its changes are
// staged. Otherwise it returns the cause.
func (e *Engine) attachStaged(ref model.Ref, cause error) (*attached, error) {
	if _, found, err := e.staging(ref).edits().Read(); !errors.Is(cause, ErrGone) && !errors.Is(cause, ErrPaused) || !found {
		return nil, cmp.Or(err, cause)
	}
	row, err := e.Row(ref)
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(e.sources())
	return &attached{Row: row, cfg: cfg, owner: owner{account: &account{caps: e.Capabilities(ref)}}, staged: true}, err
}

// mentionStaged tells of the changes that an agent's earlier sandboxes have left here.
func (e *Engine) mentionStaged(agent string) {
	listing, _ := e.List(Scope{Gone: true})
	for _, row := range listing.Rows {
		if row.State == model.Terminated && row.Note.Agent != nil && row.Note.Agent.Name == agent {
			e.mentionKept(row.Name, row.Ref)
		}
	}
}

// pulledFromWorktrees holds, by worktree, the versions that have been pulled. Unlike the
// project's they outlast a sync, which leaves worktrees alone.
func (e *Engine) pulledFromWorktrees(ref model.Ref) records.Document[map[string]mirror.Versions] {
	return records.Document[map[string]mirror.Versions](filepath.Join(e.paths.SandboxState(ref), "worktrees.json"))
}

func (e *Engine) rememberWorktrees(ref model.Ref, taken []mirror.Edit) error {
	if !slices.ContainsFunc(taken, func(edit mirror.Edit) bool { return edit.Worktree != "" }) {
		return nil
	}
	_, err := e.pulledFromWorktrees(ref).Update(func(pulled *map[string]mirror.Versions) error {
		if *pulled == nil {
			*pulled = map[string]mirror.Versions{}
		}
		for _, edit := range taken {
			if edit.Worktree == "" {
				continue
			}
			if (*pulled)[edit.Worktree] == nil {
				(*pulled)[edit.Worktree] = mirror.Versions{}
			}
			(*pulled)[edit.Worktree][edit.Path] = edit.Version()
		}
		return nil
	})
	return err
}
