package vercel

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"sandbar/model"
	"sandbar/providers"
)

// A pause stores a snapshot that never expires. Once the sandbox has been resumed
// or deleted, by anyone, nothing at Vercel says whose that snapshot is. So each is
// noted here, as an empty file SANDBOX/SNAPSHOT.SESSION, until it has been deleted.

// noteStored remembers the snapshot that a stopped sandbox would resume from.
func (a *adapter) noteStored(s sandbox) error {
	if providers.CheckID(s.Name) != nil || providers.CheckID(s.SnapshotID) != nil || providers.CheckID(s.SessionID) != nil {
		return nil
	}
	dir := filepath.Join(a.storedDir, s.Name)
	return errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, s.SnapshotID+"."+s.SessionID), nil, 0o600))
}

func (a *adapter) noted(parts ...string) ([]os.DirEntry, error) {
	entries, err := os.ReadDir(filepath.Join(a.storedDir, filepath.Join(parts...)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// stillStored returns the noted snapshots of a sandbox that exist, and forgets the others.
func (a *adapter) stillStored(ctx context.Context, name string) (ids []string, err error) {
	entries, err := a.noted(name)
	for _, entry := range entries {
		id, session, _ := strings.Cut(entry.Name(), ".")
		if stored, err := a.leftBy(ctx, id, session); err != nil {
			return nil, err
		} else if stored {
			ids = append(ids, id)
		} else {
			_ = os.Remove(filepath.Join(a.storedDir, name, entry.Name()))
		}
	}
	// This fails, as it should, while the folder has notes.
	_ = os.Remove(filepath.Join(a.storedDir, name))
	return ids, err
}

// leftBy tells a pause's snapshot from the one that the sandbox was made from.
func (a *adapter) leftBy(ctx context.Context, snapshotID, session string) (bool, error) {
	found, err := a.aboutSnapshot(ctx, http.MethodGet, snapshotID)
	return found.Snapshot.SessionID == session && found.Snapshot.Status == "created", err
}

// deleteStored deletes what a sandbox's pauses left, given how it was last seen.
func (a *adapter) deleteStored(ctx context.Context, seen sandbox, paused bool) error {
	if paused && a.noteStored(seen) != nil {
		// A full disk must not keep the snapshot billing.
		if stored, err := a.leftBy(ctx, seen.SnapshotID, seen.SessionID); err != nil {
			return err
		} else if stored {
			if err := a.DeleteSnapshot(ctx, seen.SnapshotID); err != nil {
				return err
			}
		}
	}
	ids, err := a.stillStored(ctx, seen.Name)
	for _, id := range ids {
		if _, err := a.aboutSnapshot(ctx, http.MethodDelete, id); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	_ = os.RemoveAll(filepath.Join(a.storedDir, seen.Name))
	return nil
}

// remains keeps a sandbox that has ended listed for as long as a snapshot is stored.
func (a *adapter) remains(ctx context.Context, ended providers.Info) (info providers.Info, found bool, err error) {
	ids, err := a.stillStored(ctx, ended.ID)
	ended.State, ended.Broken = model.Pending, true
	ended.Detail = "it has ended, but a pause's files are still stored and billed as " + strings.Join(ids, ", ")
	return ended, len(ids) > 0, err
}

// withRemains adds to a list the sandboxes of which only a snapshot is left.
func (a *adapter) withRemains(ctx context.Context, listed []providers.Info) ([]providers.Info, error) {
	entries, err := a.noted()
	if err != nil {
		return nil, err
	}
	live := map[string]bool{}
	for _, info := range listed {
		live[info.ID] = true
	}
	for _, entry := range entries {
		if live[entry.Name()] || !entry.IsDir() {
			continue
		}
		switch info, err := a.Get(ctx, entry.Name()); {
		case err == nil && info.State != model.Terminated:
			listed = append(listed, info)
		case err != nil && !errors.Is(err, providers.ErrNotFound) && !errors.Is(err, providers.ErrForeign):
			return nil, err
		}
	}
	return listed, nil
}
