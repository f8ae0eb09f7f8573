package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"sandbar/engine/mirror"
	"sandbar/engine/receive"
	"sandbar/engine/source"
	"sandbar/model"
	"sandbar/records"
)

// incoming is a sandbox's change, set against the checkout.
type incoming struct {
	model.Incoming
	edit  mirror.Edit
	local model.Version
}

// comparison is a sandbox's changes, with what is needed to fetch and apply them.
type comparison struct {
	*Engine
	sandbox *attached
	target  mirror.Target
	tree    receive.Checkout
	base    mirror.Base
	changes []incoming
	// agreed are the changes that the checkout has already.
	agreed []mirror.Edit
}

// Incoming lists what was changed in a sandbox. It never resumes one.
func (e *Engine) Incoming(ctx context.Context, ref model.Ref, paths ...string) ([]model.Incoming, error) {
	c, err := e.compare(ctx, ref, looking, paths)
	if err != nil {
		return nil, err
	}
	defer c.tree.Close()
	list := make([]model.Incoming, len(c.changes))
	for i, change := range c.changes {
		list[i] = change.Incoming
	}
	return list, nil
}

// compare finds the changes at or below the paths. The caller closes its tree.
func (e *Engine) compare(ctx context.Context, ref model.Ref, why purpose, paths []string) (*comparison, error) {
	if err := e.requireCheckout(); err != nil {
		return nil, err
	}
	sandbox, err := e.attach(ctx, ref, why)
	if err != nil {
		if sandbox, err = e.attachStaged(ref, err); err != nil {
			return nil, err
		}
	}
	return e.compareWith(ctx, sandbox, paths)
}

func (e *Engine) compareWith(ctx context.Context, sandbox *attached, paths []string) (*comparison, error) {
	if synced := sandbox.Snapshot; synced != nil && synced.Root != "" && synced.Root != e.checkout.Root {
		return nil, fmt.Errorf("%s was synced from %s: pull there, or pass --dir", sandbox.Name, synced.Root)
	}
	c := &comparison{Engine: e, sandbox: sandbox}
	edits, err := c.listEdits(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the changes in %s: %w", sandbox.Name, err)
	}
	if edits, err = c.choose(edits, paths); err != nil {
		return nil, err
	}
	if c.tree, err = receive.Open(e.checkout.Root); err != nil {
		return nil, err
	}
	for _, edit := range edits {
		if err := c.add(edit); err != nil {
			c.tree.Close()
			return nil, err
		}
	}
	return c, nil
}

func (c *comparison) listEdits(ctx context.Context) (edits []mirror.Edit, err error) {
	ref := c.sandbox.Ref
	if c.base = c.baseOf(c.sandbox.Sandbox); c.sandbox.staged {
		edits, _, err = c.staging(ref).edits().Read()
		return edits, err
	}
	filter, err := source.NewFilter(c.sourceOptions(c.sandbox.cfg))
	if err != nil {
		return nil, err
	}
	keep := func(paths []string) ([]string, error) { return filter.Keep(ctx, paths) }
	c.target = mirror.Project(c.sandbox.box)
	edits, c.base, err = c.target.Edits(ctx, mirror.Enquiry{
		Base: c.base, Keep: keep, Recall: func(digest string) []model.File { return c.filesOf(ref, digest, c.checkout.Root) },
	})
	if err != nil || !c.sandbox.IsAgent() {
		return edits, err
	}
	pulled, _, err := c.pulledFromWorktrees(ref).Read()
	if err != nil {
		return nil, err
	}
	more, err := c.target.WorktreeEdits(ctx, pulled, keep)
	return append(edits, more...), err
}

func (c *comparison) choose(edits []mirror.Edit, paths []string) ([]mirror.Edit, error) {
	if len(paths) == 0 {
		return edits, nil
	}
	chosen := map[[2]string]bool{}
	for _, name := range paths {
		// NAME:PATH is a path in one worktree, and NAME: all of it.
		worktree, inner, _ := strings.Cut(name, ":")
		name = c.meantPath(name, edits)
		matched := false
		for _, wanted := range []func(mirror.Edit) bool{
			func(edit mirror.Edit) bool { return edit.Worktree == "" && model.Within(edit.Path, name) },
			func(edit mirror.Edit) bool {
				return worktree != "" && edit.Worktree == worktree && model.Within(edit.Path, path.Clean(inner))
			},
			func(edit mirror.Edit) bool { return model.Within(edit.Path, name) },
		} {
			for _, edit := range edits {
				if wanted(edit) {
					chosen[[2]string{edit.Worktree, edit.Path}], matched = true, true
				}
			}
			if matched {
				break
			}
		}
		if !matched {
			return nil, fmt.Errorf("%s has no change at %s: `sandbar pull --dry-run` lists them, and `sandbar artifact` downloads an ignored file",
				c.sandbox.Name, model.Printable(name))
		}
	}
	return slices.DeleteFunc(edits, func(edit mirror.Edit) bool { return !chosen[[2]string{edit.Worktree, edit.Path}] }), nil
}

// meantPath is treePath, but turns to the working folder for a path that has no
// change at the root.
func (e *Engine) meantPath(name string, edits []mirror.Edit) string {
	for _, candidate := range []string{e.treePath(name), e.treePath("./" + name)} {
		if slices.ContainsFunc(edits, func(edit mirror.Edit) bool { return model.Within(edit.Path, candidate) }) {
			return candidate
		}
	}
	return e.treePath(name)
}

// treePath reads a path as relative to the checkout's root, unless it is absolute
// or starts with a dot segment, which means the working folder.
func (e *Engine) treePath(name string) string {
	if first, _, _ := strings.Cut(name, "/"); first == "." || first == ".." {
		name = filepath.Join(e.checkout.Dir, name)
	}
	if relative, err := filepath.Rel(e.checkout.Root, name); err == nil {
		return relative
	}
	return path.Clean(name)
}

func (c *comparison) add(edit mirror.Edit) error {
	local, err := c.tree.Version(edit.Path, io.Discard)
	if err != nil && !errors.Is(err, receive.ErrBlocked) {
		return err
	}
	// A folder that a file replaces is emptied by the removals that come with it.
	if local == receive.Irregular() && edit.Base == (model.Version{}) && c.wasFolder(edit.Path) {
		local = model.Version{}
	}
	if local == edit.Version() {
		c.agreed = append(c.agreed, edit)
		return nil
	}
	change := model.Change{Path: edit.Path, Kind: model.Modified, Size: edit.Size}
	if edit.Kind == "" {
		change.Kind = model.Removed
	} else if local.Kind == "" {
		change.Kind = model.Added
	}
	c.changes = append(c.changes, incoming{
		Change: change, SetAside: edit.SetAside, Conflict: local != edit.Base, Worktree: edit.Worktree,
		edit: edit, local: local,
	})
	return nil
}

func (c *comparison) wasFolder(name string) bool { return model.HasBelow(c.base.Files, name) }

// fetch downloads files into a new folder of the cache, which cleanUp removes.
// A positive maxBytes is a lower limit than maxSourceMiB.
func (e *Engine) fetch(ctx context.Context, sandbox *attached, files []mirror.Remote, maxBytes int64, progress func(model.Progress)) (copies []string, cleanUp func(), err error) {
	limit, advice := int64(sandbox.cfg.MaxSourceMiB)<<20, "raise maxSourceMiB"
	if 0 < maxBytes && maxBytes < limit {
		limit, advice = maxBytes, "compress it first"
	}
	left := limit
	for _, file := range files {
		if left -= file.Size; left < 0 {
			return nil, nil, fmt.Errorf("with %s (%s) the download is over the limit of %d MiB: choose less, or %s",
				model.Printable(file.Path), humanize.IBytes(uint64(file.Size)), limit>>20, advice)
		}
	}
	dir, cleanUp, err := records.Scratch(filepath.Join(e.paths.SandboxCache(sandbox.Ref), "downloads"))
	if err != nil {
		return nil, nil, err
	}
	if sandbox.staged {
		return e.staging(sandbox.Ref).files(files), cleanUp, nil
	}
	if copies, err = mirror.Project(sandbox.box).Fetch(ctx, files, dir, progress); err != nil {
		cleanUp()
		return nil, nil, err
	}
	return copies, cleanUp, nil
}
