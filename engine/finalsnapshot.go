package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"sandbar/engine/approval"
	"sandbar/engine/remote"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

// ErrRetiring means that a sandbox takes no new work, since it is being preserved.
var ErrRetiring = errors.New("its final snapshot is being taken")

const preserveLimit = 15 * time.Minute

// finalNote is what restoring a final snapshot needs, kept in the snapshot's note.
// Its record stays out of Gitterm's folder, where it would be started from unasked.
type finalNote struct {
	Record model.SetupSnapshot `json:"record"`
	// Agent is the purpose of an agent's sandbox, which tells the agents apart.
	Agent  string        `json:"agent,omitzero"`
	Synced *model.Synced `json:"synced,omitzero"`
	// LimitUSD is an agent's cost limit, which may have been set for this sandbox alone.
	LimitUSD *float64 `json:"limitUsd,omitzero"`
	// Offered means that a create has offered it, and had an answer.
	Offered bool `json:"offered,omitzero"`
}

// fitSettings takes out what this sandbox has no use for, and keeps it from being
// retired as soon as it is made.
func (p *createPlan) fitSettings() error {
	if s := &p.settings; p.fresh {
		s.TerminalEnabled, s.CodeServerEnabled, s.VNCEnabled, s.TunnelPorts = false, false, false, nil
		s.FinalSnapshotBufferMs, p.spec.Ports = 0, nil
	}
	buffer, lifetime := p.settings.FinalBuffer(p.origin), p.spec.Lifetime
	switch {
	case p.acct.caps.Snapshots == providers.SnapshotsNone && !p.acct.caps.Pause.KeepsFiles():
		p.settings.FinalSnapshotBufferMs = 0
	case lifetime == 0 || buffer < lifetime:
	case p.settings.FinalSnapshotAsked:
		return fmt.Errorf("the final snapshot buffer of %s must be shorter than the lifetime of %s: ask for a longer --lifetime, or lower finalSnapshotBufferMs",
			model.ShortDuration(buffer), model.ShortDuration(lifetime))
	default:
		p.settings.FinalSnapshotBufferMs = lifetime.Milliseconds() / 2
	}
	return nil
}

func (e *Engine) finalLock(ref model.Ref) string {
	return filepath.Join(e.paths.SandboxState(ref), "final.lock")
}

// checkNotRetiring holds back work that a snapshot under way would miss.
func (e *Engine) checkNotRetiring(row model.Row) error {
	if !row.FinalSnapshotDue(time.Now()) {
		return nil
	}
	unlock, err := records.TryLock(e.finalLock(row.Ref))
	if unlock != nil {
		unlock()
	} else if err == nil {
		return fmt.Errorf("%w: %s is near its deadline, and %w; the next create offers to restore it", providers.ErrNotRunning, row.Name, ErrRetiring)
	}
	return nil
}

// takeFinalSnapshot preserves and retires a sandbox if that is due. Every step can be
// repeated, so whoever finds it still running after a process died starts over.
func (e *Engine) takeFinalSnapshot(ctx context.Context, ref model.Ref) (settled bool, err error) {
	unlock, err := records.TryLock(e.finalLock(ref))
	if unlock == nil {
		return false, err
	}
	defer unlock()
	if !e.finalSnapshotDue(ref) {
		return true, nil
	}
	// Another client may have extended or paused it.
	own, row, err := e.current(ctx, ref)
	if errors.Is(err, ErrGone) || err == nil && !row.FinalSnapshotDue(time.Now()) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), preserveLimit)
	defer cancel()
	e.notice("%s is near its deadline, so its work is being stopped and preserved", row.Name)
	at := &attached{Row: row, owner: own, box: remote.Box{Client: own.client, ID: row.ID}}
	preserve := e.preserveBySnapshot
	if keptByPausing(at) {
		preserve = e.preserveByPausing
	}
	if err := preserve(ctx, at); err != nil {
		_ = e.agentResumed(row) // Noting the failure reports a note that cannot be written.
		e.notice("%s was not preserved, and is left alone (%s): %v. Save its work with `sandbar pull %s`, or run `sandbar extend %[4]s`",
			row.Name, row.TimeLeft(time.Now()), err, row.ID)
		err = e.noteFinal(ref, func(final *model.FinalSnapshot) {
			*final = model.FinalSnapshot{Failure: err.Error(), FailedAt: model.At(time.Now())}
		})
		return err == nil, err
	}
	return true, nil
}

func (e *Engine) finalSnapshotDue(ref model.Ref) bool {
	row, err := e.Row(ref)
	return err == nil && row.FinalSnapshotDue(time.Now())
}

// keptByPausing is also true where a snapshot may hold memory, and so credentials.
func keptByPausing(at *attached) bool {
	caps := at.owner.caps
	return at.Note.PausesAtDeadline || caps.Snapshots == providers.SnapshotsNone || caps.Pause == providers.PauseKeepsAll && !caps.OnThisMachine
}

func (e *Engine) noteFinal(ref model.Ref, change func(*model.FinalSnapshot)) error {
	return e.changeNote(ref, func(note *model.Note) { change(&note.Final) })
}

func (e *Engine) preserveByPausing(ctx context.Context, at *attached) error {
	if at.owner.caps.Pause != providers.PauseKeepsAll {
		e.stopWork(ctx, at)
	}
	// Noted first, so that no clean-up ever takes the paused sandbox for a forgotten one.
	if err := e.noteFinal(at.Ref, func(final *model.FinalSnapshot) { *final = model.FinalSnapshot{Paused: true} }); err != nil {
		return err
	}
	if _, err := e.Pause(ctx, at.Ref); err != nil {
		e.reviveServices(ctx, at.owner, at.Row)
		return err
	}
	e.notice("%s is paused with its files; `sandbar resume %s` or the next create brings it back", at.Name, at.ID)
	return nil
}

func (e *Engine) preserveBySnapshot(ctx context.Context, at *attached) error {
	if cfg, err := e.configsFor(at.Row, &configCache{})[0].load(); err == nil {
		request := approval.Request{Action: approval.Snapshot, Resources: []string{at.Account + ":" + string(at.Project)}}
		if err := e.approve(ctx, cfg, at.owner.account, request); err != nil {
			return err
		}
	}
	e.stopWork(ctx, at)
	record, err := e.captureFinal(ctx, at)
	if err == nil && (e.finalSnapshotDue(at.Ref) || at.owner.caps.Snapshots == providers.SnapshotsStop) {
		e.retire(ctx, at, record)
		return nil
	}
	e.reviveServices(ctx, at.owner, at.Row)
	if err == nil {
		e.notice("%s was extended or paused meanwhile, and stays; so does the snapshot %s", at.Name, record.SnapshotID)
	}
	return err
}

// captureFinal saves and records the snapshot, and leaves the sandbox's files as they were.
func (e *Engine) captureFinal(ctx context.Context, at *attached) (record model.SetupSnapshot, err error) {
	record = model.SetupSnapshot{
		Mode: at.Mode, Provider: at.Provider, Account: at.Account, SandboxID: at.ID, Project: at.Project,
		Label: fmt.Sprintf("%.*s", maxSnapshotLabel, "final "+at.Name), CreatedAt: model.At(time.Now()), Final: true,
	}
	begun := records.Document[string](filepath.Join(e.paths.SandboxState(at.Ref), "final-begun.json"))
	if name, found, _ := begun.Read(); found && !at.OnThisMachine {
		e.notice("an earlier attempt was cut off, and may have left the snapshot %s at %s", name, at.owner.Definition.Title)
	}
	putBack, err := e.hideCredentials(ctx, at)
	defer putBack()
	if err = cmp.Or(err, begun.Write(record.NameAtProvider())); err != nil {
		return record, err
	}
	if record.SnapshotID, err = at.owner.client.SaveSnapshot(ctx, at.ID, record.NameAtProvider()); err != nil {
		return record, fmt.Errorf("save the snapshot %s: %w", record.NameAtProvider(), err)
	}
	note := snapshotNote{KeyFingerprint: at.owner.fingerprint, Final: &finalNote{Record: record, Agent: agentOf(at.Note.Origin, at.Purpose), Synced: at.Snapshot}}
	if at.Note.Agent != nil {
		note.Final.LimitUSD = &at.Note.Agent.LimitUSD
	}
	if checkout, err := findCheckout(string(at.Project)); err == nil {
		note.Repository = checkout.Repository
	}
	if err := e.snapshotNote(record.Ref()).WriteDurably(note); err != nil {
		return record, fmt.Errorf("record the snapshot %s, which `sandbar create --snapshot` will not find: %w", record.SnapshotID, err)
	}
	_ = begun.Remove()
	return record, nil
}

// retire destroys a sandbox whose files are safe, and the snapshots that they supersede.
func (e *Engine) retire(ctx context.Context, at *attached, record model.SetupSnapshot) {
	e.keepLogs(ctx, at.Row)
	if _, err := e.destroy(ctx, at.owner, at.Row); err != nil {
		e.notice("%s is preserved, but could not be destroyed: %v", at.Name, err)
		// Otherwise it would be preserved over and over.
		_ = e.noteFinal(at.Ref, func(final *model.FinalSnapshot) { final.Failure, final.FailedAt = err.Error(), model.At(time.Now()) })
	} else {
		// This only improves later messages.
		_ = e.noteFinal(at.Ref, func(final *model.FinalSnapshot) { final.Retired = true })
		e.notice("%s is preserved as %s and retired; the next create offers to restore it", at.Name, record.SnapshotID)
	}
	for _, older := range e.finalSnapshots() {
		old := older.Final.Record
		if old.SnapshotID != record.SnapshotID && at.owner.covers(old.Ref()) && (old.SandboxID == at.ID || old.SnapshotID == at.Note.StartedFrom) {
			if err := e.deleteSnapshot(ctx, at.owner.account, old); err != nil {
				e.notice("%v; it stays among the leftovers", err)
			}
		}
	}
}
