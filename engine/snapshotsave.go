package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"sandbar/engine/approval"
	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/providers"
)

const (
	maxSnapshotLabel = 60
	maxSnapshotNote  = 500
)

// SnapshotOptions describes a setup snapshot to save.
type SnapshotOptions struct {
	// Label is required for SaveSnapshot.
	Label, Note string
	// AnyProject offers it to every project, and makes it the default of none.
	AnyProject bool
	// Replace is the id or label of a snapshot to delete once this one is saved.
	Replace string
	// KeepSecrets saves it even though a job wrote one of its secrets to a file.
	KeepSecrets bool
}

// SavedSnapshot is the outcome of saving.
type SavedSnapshot struct {
	Record   model.SetupSnapshot  `json:"record"`
	Replaced *model.SetupSnapshot `json:"replaced"`
	// Leftover is the id of a replaced snapshot that the provider did not delete.
	// It stays listed, so that it can be deleted later.
	Leftover       model.NullString `json:"leftover"`
	SandboxStopped bool             `json:"sandboxStopped"`
}

// SaveSnapshot saves a sandbox, so that the project's next ones start from it.
func (e *Engine) SaveSnapshot(ctx context.Context, ref model.Ref, options SnapshotOptions) (SavedSnapshot, error) {
	if strings.TrimSpace(options.Label) == "" {
		return SavedSnapshot{}, errors.New("a snapshot needs a label that says what it holds")
	}
	at, err := e.attach(ctx, ref, acting)
	if err != nil {
		return SavedSnapshot{}, err
	}
	if !options.AnyProject && at.Project != "" && !e.inCheckout(at.Project) {
		return SavedSnapshot{}, fmt.Errorf("%s belongs to %s; save it from there, or with --any-project", at.Name, at.Project)
	}
	replaced, err := e.approveSaving(ctx, at.cfg, at.owner.account, options)
	if err != nil {
		return SavedSnapshot{}, err
	}
	return e.saveSnapshot(ctx, at, options, replaced)
}

// approveSaving checks all that can be checked beforehand, and finds what is to be replaced.
func (e *Engine) approveSaving(ctx context.Context, cfg *config.Config, acct *account, options SnapshotOptions) (*model.SetupSnapshot, error) {
	if err := checkSnapshotsOn(cfg, acct); err != nil {
		return nil, err
	}
	details := []approval.Detail{{Label: "Kept", Value: "until it is deleted, charged to " + acct.chargedTo()}}
	var replaced *model.SetupSnapshot
	if options.Replace != "" {
		old, err := pickSnapshot(e.offeredSnapshots(acct), OfferedSnapshot.record, options.Replace)
		if err != nil {
			return nil, err
		}
		replaced = &old.Record
		details = append(details, approval.Detail{Label: "Deletes", Value: old.Record.Label})
	}
	if acct.caps.Snapshots == providers.SnapshotsStop {
		details = append(details, approval.Detail{Label: "Warning", Value: "saving stops the sandbox for good"})
	}
	return replaced, e.approveSnapshot(ctx, cfg, acct, fmt.Sprintf("Save the setup snapshot %q on %s?", options.Label, acct.Name), details...)
}

func (e *Engine) approveSnapshot(ctx context.Context, cfg *config.Config, acct *account, question string, details ...approval.Detail) error {
	resource := []string{acct.Name + ":" + e.checkout.Root}
	return e.approve(ctx, cfg, acct, approval.Request{
		Action: approval.Snapshot, Resources: resource, Always: resource, Question: question, Details: details,
	})
}

func (e *Engine) saveSnapshot(ctx context.Context, at *attached, options SnapshotOptions, replaced *model.SetupSnapshot) (SavedSnapshot, error) {
	if at.IsAgent() {
		return SavedSnapshot{}, fmt.Errorf("%s is an agent sandbox, and holds credentials that a snapshot would hand to others", at.Name)
	}
	if !options.KeepSecrets {
		if err := e.checkNoSecrets(ctx, at); err != nil {
			return SavedSnapshot{}, err
		}
	}
	record, note := e.describeSnapshot(at, options)
	e.step("saving a snapshot of %s", at.Name)
	// Giving up halfway would leave a snapshot at the provider that nothing records.
	steady := ctx
	if !at.owner.caps.OnThisMachine {
		steady = context.WithoutCancel(ctx)
	}
	var err error
	if record.SnapshotID, err = at.owner.client.SaveSnapshot(steady, at.ID, record.NameAtProvider()); err != nil {
		if providers.OutcomeUnknown(err) && !at.owner.caps.OnThisMachine {
			err = fmt.Errorf("%w. It may exist after all: look for %s at %s", err, record.NameAtProvider(), at.owner.Definition.Title)
		}
		return SavedSnapshot{}, fmt.Errorf("save a snapshot of %s: %w", at.Name, err)
	}
	if err := cmp.Or(e.snapshotNote(record.Ref()).Write(note), e.store.SaveSetupSnapshot(record)); err != nil {
		return SavedSnapshot{}, errors.Join(fmt.Errorf("record the snapshot: %w", err), e.deleteSnapshot(context.WithoutCancel(ctx), at.owner.account, record))
	}
	saved := SavedSnapshot{Record: record, Replaced: replaced, SandboxStopped: at.owner.caps.Snapshots == providers.SnapshotsStop}
	if saved.SandboxStopped {
		// The next refresh corrects the record if this look fails.
		_, _ = e.look(ctx, at.owner, at.Ref)
	}
	if replaced != nil {
		if err := e.deleteSnapshot(ctx, at.owner.account, *replaced); err != nil {
			saved.Leftover = model.NullString(replaced.SnapshotID)
			e.notice("%v; it stays listed, for `sandbar snapshot delete %s`", err, replaced.SnapshotID)
		}
	}
	return saved, nil
}

func (e *Engine) describeSnapshot(at *attached, options SnapshotOptions) (model.SetupSnapshot, snapshotNote) {
	record := model.SetupSnapshot{
		Mode: at.Mode, Provider: at.Provider, Account: at.Account, SandboxID: at.ID, CreatedAt: model.At(time.Now()),
		Label: fmt.Sprintf("%.*s", maxSnapshotLabel, options.Label), Note: fmt.Sprintf("%.*s", maxSnapshotNote, options.Note),
	}
	note := snapshotNote{KeyFingerprint: at.owner.fingerprint}
	if options.AnyProject {
		return record, note
	}
	record.Project, note.Repository = model.NullString(e.checkout.Root), e.checkout.Repository
	record.Fingerprint = fingerprintOf(e.checkout.Root)
	if at.Snapshot != nil {
		record.Fingerprint = e.fingerprintAsSynced(at.Snapshot.ID, at.Snapshot.Root)
	}
	setUp := slices.ContainsFunc(at.Jobs, func(job model.Job) bool {
		return job.Command == at.cfg.Setup && job.Status == model.JobSucceeded &&
			len(e.fingerprintAsSynced(string(job.SnapshotID), string(job.SnapshotRoot)).Changed(record.Fingerprint)) == 0
	})
	if setUp || e.setUpBySnapshot(at.Row, at.cfg.Setup) {
		note.Setup = model.HashText(at.cfg.Setup)
	}
	return record, note
}

// fingerprintAsSynced prefers what a sync sent to what the checkout holds now, so
// that a lockfile edited since then shows the snapshot as out of date.
func (e *Engine) fingerprintAsSynced(manifestID, root string) model.Fingerprint {
	fingerprint := fingerprintOf(e.checkout.Root)
	if manifest, err := e.store.LoadManifest(manifestID, root); err == nil {
		names := model.SetupFiles()
		for _, file := range manifest.Files {
			if file.Kind != model.Symlink && slices.Contains(names, file.Path) {
				fingerprint.Put(file.Path, file.SHA256)
			}
		}
	}
	return fingerprint
}

// DeleteSnapshot deletes a setup snapshot at its provider, and then its record.
func (e *Engine) DeleteSnapshot(ctx context.Context, ref model.Ref) (model.SetupSnapshot, error) {
	all, _ := e.keptSnapshots()
	i := slices.IndexFunc(all, func(s model.SetupSnapshot) bool { return s.Ref() == ref })
	if i < 0 {
		return model.SetupSnapshot{}, fmt.Errorf("%w: %q", ErrUnknownSnapshot, ref.ID)
	}
	snapshot, configs := all[i], &configCache{}
	// A snapshot's account is found as a sandbox's is.
	own, err := e.ownerOf(ctx, model.Row{
		Sandbox: &model.Sandbox{Ref: ref, Project: snapshot.Project},
		Note:    model.Note{KeyFingerprint: e.noteOf(snapshot).KeyFingerprint},
	}, configs)
	if err != nil {
		return snapshot, fmt.Errorf("delete the snapshot %q: %w", snapshot.Label, err)
	}
	cfg, err := e.configAt(e.checkout.Dir, configs)()
	if err == nil {
		err = e.approveSnapshot(ctx, cfg, own.account, fmt.Sprintf("Delete the setup snapshot %q from %s?", snapshot.Label, own.Name))
	}
	if err == nil {
		err = e.deleteSnapshot(ctx, own.account, snapshot)
	}
	return snapshot, err
}

func (e *Engine) deleteSnapshot(ctx context.Context, acct *account, snapshot model.SetupSnapshot) error {
	known := e.noteOf(snapshot).KeyFingerprint
	if err := acct.client.DeleteSnapshot(ctx, snapshot.SnapshotID); err != nil {
		return fmt.Errorf("delete the snapshot %q: %w", snapshot.Label, err)
	}
	// A provider answers alike for a snapshot that it deleted and one that it never had.
	if known != "" && known != acct.fingerprint {
		e.notice("%q was saved with another key or engine; if that one still has %s, delete it there", snapshot.Label, snapshot.SnapshotID)
	}
	return errors.Join(e.store.RemoveSetupSnapshot(snapshot.Ref()), e.snapshotNote(snapshot.Ref()).Remove())
}
