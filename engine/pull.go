package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sandbar/engine/approval"
	"sandbar/engine/mirror"
	"sandbar/engine/receive"
	"sandbar/model"
)

// PullOptions chooses what to pull.
type PullOptions struct {
	// Paths are files or folders, relative to the checkout's root. None means all.
	Paths    []string
	Progress func(model.Progress)
}

// Pulled is one change that was brought home.
type Pulled struct {
	model.Incoming
	// SavedAs is where the sandbox's side of a conflict was written.
	SavedAs string `json:"savedAs,omitzero"`
}

// Pull applies a sandbox's changes to the checkout, after an approval that lists
// them. Those that were applied are returned even beside an error.
func (e *Engine) Pull(ctx context.Context, ref model.Ref, options PullOptions) ([]Pulled, error) {
	c, err := e.compare(ctx, ref, acting, options.Paths)
	if err != nil {
		return nil, err
	}
	defer c.tree.Close()
	if len(c.changes) > 0 {
		if err := e.approve(ctx, c.sandbox.cfg, c.sandbox.owner.account, c.pullRequest()); err != nil {
			return nil, err
		}
	}
	// Removals go first, since they may make room for a path of another type.
	slices.SortStableFunc(c.changes, func(a, b incoming) int { return min(len(a.edit.Kind), 1) - min(len(b.edit.Kind), 1) })
	files := make([]mirror.Remote, len(c.changes))
	for i, change := range c.changes {
		files[i] = change.edit.Remote
	}
	copies, cleanUp, err := e.fetch(ctx, c.sandbox, files, 0, options.Progress)
	if err != nil {
		return nil, err
	}
	defer cleanUp()

	// A watch must not sync the new files before it can know where they came from.
	unlock, err := e.lockSync(ctx, ref)
	if err != nil {
		return nil, err
	}
	defer unlock()
	var pulled []Pulled
	var failures []error
	for i, change := range c.changes {
		if done, err := c.apply(change, copies[i]); err != nil {
			failures = append(failures, fmt.Errorf("%s was not pulled: %w", model.Printable(change.Path), err))
		} else {
			pulled, c.agreed = append(pulled, done), append(c.agreed, change.edit)
		}
	}
	slices.SortFunc(pulled, func(a, b Pulled) int { return strings.Compare(a.Path, b.Path) })
	return pulled, errors.Join(append(failures, c.remember(ctx))...)
}

func (c *comparison) pullRequest() approval.Request {
	request := approval.Request{
		Action:   approval.Apply,
		Question: fmt.Sprintf("Apply %s from %s to %s?", model.Count(len(c.changes), "change"), c.sandbox.Name, c.checkout.Root),
	}
	var clean []model.Change
	var conflicts []string
	for _, change := range c.changes {
		request.Resources = append(request.Resources, filepath.Join(c.checkout.Root, change.Path))
		if change.Conflict {
			conflicts = append(conflicts, change.Path)
		} else {
			clean = append(clean, change.Change)
		}
	}
	request.Details = slices.Concat(
		changeDetails(clean, model.Added, model.Modified, model.Removed),
		listed("Changed here too, so saved beside yours", conflicts),
	)
	return request
}

func (c *comparison) apply(change incoming, downloaded string) (done Pulled, err error) {
	done.Incoming = change.Incoming
	content := receive.Content{Version: change.edit.Version(), From: downloaded, Link: change.edit.Link}
	switch {
	case change.Conflict:
		err = receive.ErrChanged
	case change.Kind == model.Removed:
		err = c.tree.Remove(change.Path, change.local)
	default:
		err = c.tree.Put(change.Path, change.local, content)
	}
	if done.Conflict = errors.Is(err, receive.ErrChanged); !done.Conflict {
		return done, err
	} else if change.Kind == model.Removed {
		return done, nil
	}
	done.SavedAs, err = c.saveBeside(change.Path, content)
	return done, err
}

// saveBeside uses the first name that is free, or that holds the content already.
func (c *comparison) saveBeside(name string, content receive.Content) (string, error) {
	beside := name + ".sandbox"
	for n := 2; ; n++ {
		switch taken, err := c.tree.Version(beside, io.Discard); {
		case err != nil || taken == content.Version:
			return beside, err
		case taken.Kind == "":
			return beside, c.tree.Put(beside, taken, content)
		}
		beside = fmt.Sprintf("%s.sandbox-%d", name, n)
	}
}

// remember keeps what has been brought home from being offered or set aside again.
func (c *comparison) remember(ctx context.Context) error {
	if len(c.agreed) == 0 {
		return nil
	}
	versions := map[string]model.Version{}
	maps.Copy(versions, c.base.Received)
	for _, edit := range c.agreed {
		if !edit.SetAside && edit.Worktree == "" {
			versions[edit.Path] = edit.Version()
		}
	}
	return errors.Join(
		c.receivedFrom(c.sandbox.Ref).Write(received{Digest: c.base.Digest, Versions: versions}),
		c.target.Dismiss(ctx, c.agreed),
		c.rememberWorktrees(c.sandbox.Ref, c.agreed),
		c.staging(c.sandbox.Ref).dismiss(c.agreed),
	)
}
