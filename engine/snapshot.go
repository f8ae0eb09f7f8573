package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

// Snapshots is the setup snapshots that this checkout can start from.
type Snapshots struct {
	Enabled bool `json:"enabled"`
	// Effect is what saving does to a sandbox: "pauses", "stops" or "none".
	Effect string `json:"effect"`
	// Reason says why snapshots are off.
	Reason string `json:"reason,omitzero"`
	// Offered has the newest first.
	Offered []OfferedSnapshot `json:"snapshots"`
}

// OfferedSnapshot is a setup snapshot, as this checkout sees it.
type OfferedSnapshot struct {
	Record model.SetupSnapshot `json:"record"`
	// Changed names the files that make it out of date.
	Changed []string `json:"changed"`
	// Default marks the one that a new sandbox starts from.
	Default bool `json:"default"`
}

// Standing words how the snapshot stands for this checkout.
func (o OfferedSnapshot) Standing() string {
	standing := "up to date"
	if o.Record.Project == "" {
		standing = "any project"
	} else if len(o.Changed) > 0 {
		standing = "out of date: " + strings.Join(o.Changed, ", ")
	}
	if o.Default {
		return "default, " + standing
	}
	return standing
}

// snapshotNote is what only sandbar knows of a setup snapshot.
type snapshotNote struct {
	// Repository outlasts the worktree in which the snapshot was saved.
	Repository     string `json:"repository,omitzero"`
	KeyFingerprint string `json:"keyFingerprint"`
	// Setup is the hash of the setup command whose work the snapshot holds.
	Setup string     `json:"setup,omitzero"`
	Final *finalNote `json:"final,omitzero"`
}

func (e *Engine) snapshotNote(ref model.Ref) records.Document[snapshotNote] {
	return records.Document[snapshotNote](filepath.Join(e.paths.State, "snapshots", records.SetupSnapshotFile(ref)))
}

// noteOf is empty for a snapshot that Gitterm saved. Without a note, one of ours
// is treated in the same way.
func (e *Engine) noteOf(snapshot model.SetupSnapshot) snapshotNote {
	note, _, _ := e.snapshotNote(snapshot.Ref()).Read()
	return note
}

// Snapshots lists what the selected account offers here, from the records alone.
func (e *Engine) Snapshots(ctx context.Context) (Snapshots, error) {
	cfg, err := e.trustedConfig()
	if err != nil {
		return Snapshots{}, err
	}
	acct, err := e.selectedAccount(ctx, cfg)
	if err != nil {
		return Snapshots{}, err
	}
	found := Snapshots{Enabled: true, Effect: "none", Offered: e.offeredSnapshots(acct)}
	if kind := acct.caps.Snapshots; kind != providers.SnapshotsNone {
		found.Effect = string(kind)
	}
	if found.Reason = snapshotsOff(cfg, acct); found.Reason != "" {
		found.Enabled = false
		for i := range found.Offered {
			found.Offered[i].Default = false
		}
	}
	return found, nil
}

// AllSnapshots lists the setup and final snapshots of every account and project,
// and the records that could not be read.
func (e *Engine) AllSnapshots() ([]model.SetupSnapshot, []error) {
	all, problems := e.keptSnapshots()
	return slices.DeleteFunc(all, func(s model.SetupSnapshot) bool { return e.ofOtherAccount(&model.Sandbox{Ref: s.Ref()}) }), problems
}

// snapshotsOff returns why an account's snapshots may not be saved or used, if so.
func snapshotsOff(cfg *config.Config, acct *account) string {
	var pinned struct {
		Snapshot string `json:"snapshot"`
	}
	_ = json.Unmarshal(acct.Options, &pinned) // An account may have no fields.
	switch {
	case acct.caps.Snapshots == providers.SnapshotsNone:
		return acct.Definition.Title + " has no snapshots"
	case pinned.Snapshot != "":
		return "the account " + acct.Name + " names a snapshot of its own"
	case !cfg.Snapshots:
		return `set "snapshots": true in .sandbar/config.jsonc or in your own config.jsonc`
	}
	return ""
}

func checkSnapshotsOn(cfg *config.Config, acct *account) error {
	if reason := snapshotsOff(cfg, acct); reason != "" {
		return fmt.Errorf("setup snapshots are off: %s", reason)
	}
	return nil
}

func (e *Engine) offeredSnapshots(acct *account) []OfferedSnapshot {
	all, problems := e.store.SetupSnapshots()
	for _, problem := range problems {
		e.notice("%v", problem)
	}
	var offered []OfferedSnapshot
	chosen := false
	for _, snapshot := range all {
		note := e.noteOf(snapshot)
		folder, tied := e.twinOfProject(snapshot, note)
		if snapshot.Provider != acct.Provider && acct.Provider != "" || !acct.covers(snapshot.Ref()) || !tied && snapshot.Project != "" {
			continue
		}
		offer := OfferedSnapshot{Record: snapshot}
		if tied {
			offer.Changed = snapshot.Fingerprint.Changed(fingerprintOf(folder))
			// Another key, or another engine, may not have it; it can still be asked for.
			offer.Default = !chosen && (note.KeyFingerprint == "" || note.KeyFingerprint == acct.fingerprint)
			chosen = chosen || offer.Default
		}
		offered = append(offered, offer)
	}
	return offered
}

// twinOfProject returns the folder of this checkout that stands for a snapshot's
// project, if that is in this repository, in whichever worktree.
func (e *Engine) twinOfProject(snapshot model.SetupSnapshot, note snapshotNote) (string, bool) {
	project := string(snapshot.Project)
	if project == "" {
		return "", false
	}
	if theirs, err := findCheckout(project); err == nil && theirs.Repository == e.checkout.Repository {
		return e.checkout.Root + strings.TrimPrefix(theirs.Dir, theirs.Root), true
	}
	return e.checkout.Root, note.Repository == e.checkout.Repository
}

func fingerprintOf(folder string) model.Fingerprint {
	fingerprint := model.Fingerprint{}
	for _, name := range model.SetupFiles() {
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if file, err := os.Open(path); err == nil {
			sum := sha256.New()
			_, _ = io.Copy(sum, file)
			file.Close()
			fingerprint.Put(name, hex.EncodeToString(sum.Sum(nil)))
		}
	}
	return fingerprint
}

// ErrUnknownSnapshot means that no record has that id or label.
var ErrUnknownSnapshot = errors.New("no such setup snapshot")

// pickSnapshot resolves an id, or a label that only one of the snapshots has.
func pickSnapshot[T any](among []T, record func(T) model.SetupSnapshot, query string) (found T, err error) {
	for _, key := range []func(model.SetupSnapshot) string{
		func(s model.SetupSnapshot) string { return s.SnapshotID },
		func(s model.SetupSnapshot) string { return s.Label },
	} {
		matches := slices.DeleteFunc(slices.Clone(among), func(item T) bool { return key(record(item)) != query })
		if len(matches) == 1 {
			return matches[0], nil
		} else if len(matches) > 1 {
			return found, fmt.Errorf("%q names %d setup snapshots; give an id from `sandbar snapshot list --all`, with its --account", query, len(matches))
		}
	}
	return found, fmt.Errorf("%w: %q; see `sandbar snapshot list`", ErrUnknownSnapshot, query)
}

func (o OfferedSnapshot) record() model.SetupSnapshot { return o.Record }

// FindSnapshot resolves an id or a label among AllSnapshots.
func (e *Engine) FindSnapshot(query string) (model.SetupSnapshot, error) {
	all, _ := e.AllSnapshots()
	return pickSnapshot(all, func(s model.SetupSnapshot) model.SetupSnapshot { return s }, query)
}
