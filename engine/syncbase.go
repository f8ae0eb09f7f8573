package engine

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"sandbar/engine/mirror"
	"sandbar/engine/source"
	"sandbar/model"
	"sandbar/records"
)

// received are the versions that were pulled since the sync with that digest.
type received struct {
	Digest   string                   `json:"digest"`
	Versions map[string]model.Version `json:"versions"`
}

func (e *Engine) receivedFrom(ref model.Ref) records.Document[received] {
	return records.Document[received](filepath.Join(e.paths.SandboxState(ref), "received.json"))
}

// baseOf is what a sandbox was last sent. If that is not known any more it is
// empty, and the sandbox is asked.
func (e *Engine) baseOf(record *model.Sandbox) mirror.Base {
	if record.Snapshot == nil {
		return mirror.Base{}
	}
	base := mirror.Base{Digest: record.Snapshot.Digest, Files: e.filesOf(record.Ref, record.Snapshot.Digest, record.Snapshot.Root)}
	if base.Files == nil {
		return mirror.Base{}
	}
	if pulled, _, _ := e.receivedFrom(record.Ref).Read(); pulled.Digest == base.Digest {
		base.Received = pulled.Versions
	}
	return base
}

// filesOf returns the files that have a digest, or nil.
func (e *Engine) filesOf(ref model.Ref, digest, root string) []model.File {
	if !model.IsDigest(digest) {
		return nil
	}
	if files := source.LoadFiles(e.filesPath(ref, digest)); files != nil {
		return files
	}
	manifest, err := e.store.LoadManifest(model.ManifestID(digest), root)
	if err != nil {
		return nil
	}
	// JSON cannot hold every name, so the list is used only if it is exact.
	if manifest.Seal(); manifest.Digest != digest {
		return nil
	}
	return manifest.Files
}

func (e *Engine) filesPath(ref model.Ref, digest string) string {
	return filepath.Join(e.paths.SandboxCache(ref), "synced", digest)
}

// saveTree stores what is needed of a tree once it has been published.
func (e *Engine) saveTree(ctx context.Context, ref model.Ref, tree *source.Tree) (*model.Manifest, error) {
	var caching sync.WaitGroup
	defer caching.Wait()
	caching.Go(func() {
		if _, err := os.Stat(e.filesPath(ref, tree.Digest)); err != nil {
			source.SaveFiles(e.filesPath(ref, tree.Digest), tree.Files)
		}
	})
	manifest, err := tree.Describe(ctx)
	if err != nil {
		return nil, err
	}
	return manifest, e.store.SaveManifest(manifest)
}

func (e *Engine) recordSync(ref model.Ref, manifest *model.Manifest) error {
	_, err := e.store.Update(ref, func(record *model.Sandbox) error {
		record.Snapshot = &model.Synced{ID: manifest.ID, Digest: manifest.Digest, Root: manifest.Root, SyncedAt: model.At(time.Now())}
		return nil
	})
	if err != nil {
		return err
	}
	older, _ := os.ReadDir(e.filesPath(ref, ""))
	for _, file := range older {
		if file.Name() != manifest.Digest {
			_ = os.Remove(e.filesPath(ref, file.Name()))
		}
	}
	return nil
}
