package engine

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"sandbar/model"
	"sandbar/records"
)

const (
	// recordsKept is how long a terminated sandbox's record and logs stay.
	recordsKept = 14 * 24 * time.Hour
	// manifestsKept is how long a manifest that nothing refers to stays. It covers
	// an upload in progress, whose manifest is written before its record.
	manifestsKept = time.Hour
)

// Prune deletes the records and logs of sandboxes that ended long ago, and the
// manifests that nothing refers to. Downloaded artifacts are left alone.
func (e *Engine) Prune() error {
	stored, err := e.store.All()
	if err != nil {
		return err
	}
	err = e.store.PruneTemporaries(manifestsKept)
	var kept []*model.Sandbox
	for _, record := range stored.Records {
		if record.State == model.Terminated && !record.UpdatedAt.IsZero() && time.Since(record.UpdatedAt.Time) > recordsKept && !e.staging(record.Ref).holdsChanges() {
			err = errors.Join(err, e.erase(record.Ref))
		} else {
			kept = append(kept, record)
		}
	}
	if len(stored.Corrupt) > 0 {
		// An unreadable record may refer to any manifest.
		return err
	}
	return errors.Join(err, e.store.PruneManifests(kept, manifestsKept))
}

// pruneOccasionally runs Prune at most hourly among all processes. A failure can
// wait for the next turn.
func (e *Engine) pruneOccasionally() {
	marker := filepath.Join(e.paths.Cache, "pruned")
	if info, err := os.Stat(marker); err == nil && time.Since(info.ModTime()).Abs() < time.Hour {
		return
	}
	if records.WriteFile(marker, nil) == nil {
		_ = e.Prune()
	}
}
