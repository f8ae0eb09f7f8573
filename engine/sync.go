package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"sandbar/engine/config"
	"sandbar/engine/mirror"
	"sandbar/engine/source"
	"sandbar/model"
)

// scanFreshFor is how long a Scan stands in for scanning again.
const scanFreshFor = time.Second

// Scan is the checkout as it was at one moment, checked and ready to be sent.
type Scan struct {
	tree *source.Tree
	at   time.Time
}

// Plan is what a first sync would do.
func (s *Scan) Plan() model.Plan { return s.tree.Plan(model.Diff(nil, s.tree.Files)) }

// SyncOptions adjusts one sync.
type SyncOptions struct {
	// Scan, from ScanCheckout, saves scanning again while it is fresh.
	Scan *Scan
	// Progress may be nil. It is called often.
	Progress func(model.Progress)
}

// SyncResult is a sync that the sandbox has verified and applied.
type SyncResult struct {
	// Plan is what was really done. Files that had to be restored count as changes.
	model.Plan
	Manifest *model.Manifest
	// SetAside are the paths whose content the sandbox had changed. Its versions
	// were kept, and Pull offers them.
	SetAside []string
	// First is true for a sandbox's first sync.
	First bool
	// News is false when a watch has reported the same HeldBack and Warnings before.
	News bool
}

// ScanCheckout finds everything on this machine that would stop a sync, so that
// it can be called before a sandbox is created.
func (e *Engine) ScanCheckout(ctx context.Context) (*Scan, error) {
	cfg, err := e.trustedConfig()
	if err != nil {
		return nil, err
	}
	tree, err := e.scan(ctx, cfg, nil)
	if err != nil {
		return nil, err
	}
	e.background.Go(func() { _ = tree.Remember(e.open) })
	return &Scan{tree: tree, at: time.Now()}, nil
}

func (e *Engine) scan(ctx context.Context, cfg *config.Config, freeze []string) (*source.Tree, error) {
	if err := e.requireCheckout(); err != nil {
		return nil, err
	}
	options := e.sourceOptions(cfg)
	options.Freeze = freeze
	return source.Scan(ctx, options)
}

func (e *Engine) sourceOptions(cfg *config.Config) source.Options {
	return source.Options{
		Root:     e.checkout.Root,
		CacheDir: filepath.Join(e.paths.Cache, "checkouts", model.HashText(e.checkout.Root)[:16]),
		Exclude:  cfg.Exclude,
		Include:  cfg.Include,
		MaxBytes: int64(cfg.MaxSourceMiB) << 20,
		Getenv:   e.getenv,
	}
}

// PlanSync says what Sync would do, without calling the provider.
func (e *Engine) PlanSync(ctx context.Context, ref model.Ref) (model.Plan, error) {
	row, err := e.Row(ref)
	if err != nil {
		return model.Plan{}, err
	}
	scan, err := e.ScanCheckout(ctx)
	if err != nil {
		return model.Plan{}, err
	}
	return scan.tree.Plan(model.Diff(e.baseOf(row.Sandbox).Files, scan.tree.Files)), nil
}

// Sync makes the sandbox's project folder equal the working tree.
func (e *Engine) Sync(ctx context.Context, ref model.Ref, options SyncOptions) (SyncResult, error) {
	return e.sync(ctx, ref, options, acting, &uploadConsent{})
}

func (e *Engine) sync(ctx context.Context, ref model.Ref, options SyncOptions, why purpose, consent *uploadConsent) (SyncResult, error) {
	if err := e.requireCheckout(); err != nil {
		return SyncResult{}, err
	}
	unlock, err := e.lockSync(ctx, ref)
	if err != nil {
		return SyncResult{}, err
	}
	defer unlock()
	sandbox, err := e.attach(ctx, ref, why)
	if errors.Is(err, ErrFilesLost) {
		sandbox, err = e.attach(ctx, ref, why)
	}
	if err != nil {
		return SyncResult{}, err
	}
	isAgents := sandbox.IsAgent()
	guard := syncGuard{Engine: e, sandbox: sandbox, consent: consent, guardChanges: isAgents}

	// The manifest and the caches are written while the sandbox works.
	var saving sync.WaitGroup
	defer saving.Wait()
	var manifest *model.Manifest
	var saveErr error
	outcome, err := mirror.Project(sandbox.box).Publish(ctx, mirror.Publication{
		Base: func() mirror.Base { return e.baseOf(sandbox.Sandbox) },
		Scan: func(freeze []string) (tree *source.Tree, err error) {
			if scan := options.Scan; scan != nil && freeze == nil && scan.tree.Root == e.checkout.Root && time.Since(scan.at) < scanFreshFor {
				tree = scan.tree
			} else if tree, err = e.scan(ctx, sandbox.cfg, freeze); err != nil {
				return nil, err
			}
			saving.Wait()
			saving.Go(func() { manifest, saveErr = e.saveTree(ctx, ref, tree) })
			return tree, nil
		},
		Recall:      func(digest string) []model.File { return e.filesOf(ref, digest, e.checkout.Root) },
		Confirm:     func(tree *source.Tree, step *mirror.Step) error { return guard.confirm(ctx, tree, step) },
		Progress:    options.Progress,
		GitBaseline: sandbox.cfg.GitBaseline || isAgents,
	})
	if saving.Wait(); err == nil {
		err = saveErr
	}
	if err == nil {
		err = e.recordSync(ref, manifest)
	}
	if err != nil {
		return SyncResult{}, fmt.Errorf("sync %s: %w", sandbox.Name, err)
	}
	result := SyncResult{Plan: outcome.Tree.Plan(outcome.Changes), Manifest: manifest, SetAside: outcome.SetAside, First: sandbox.Snapshot == nil, News: true}
	result.Warnings = slices.Concat(result.Warnings, outcome.Warnings)
	e.background.Go(e.pruneOccasionally)
	return result, nil
}

// lockSync orders this machine's syncs and pulls of one sandbox, so that an older
// scan is never published over a newer one.
func (e *Engine) lockSync(ctx context.Context, ref model.Ref) (unlock func(), err error) {
	return e.takeTurn(ctx, filepath.Join(e.paths.SandboxState(ref), "sync.lock"), "another sync to this sandbox")
}
