package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"sandbar/engine/approval"
	"sandbar/model"
	"sandbar/records"
)

// finalSnapshots returns the notes of those that are kept, newest first.
func (e *Engine) finalSnapshots() []snapshotNote {
	documents, _ := records.Documents[snapshotNote](filepath.Join(e.paths.State, "snapshots"))
	var finals []snapshotNote
	for _, document := range documents {
		if note, _, _ := document.Read(); note.Final != nil {
			finals = append(finals, note)
		}
	}
	slices.SortFunc(finals, func(a, b snapshotNote) int { return b.Final.Record.CreatedAt.Compare(a.Final.Record.CreatedAt.Time) })
	return finals
}

// keptSnapshots are the setup snapshots, and then the final ones.
func (e *Engine) keptSnapshots() ([]model.SetupSnapshot, []error) {
	all, problems := e.store.SetupSnapshots()
	for _, note := range e.finalSnapshots() {
		all = append(all, note.Final.Record)
	}
	return all, problems
}

// finalSnapshotNamed returns an account's final snapshot with that id, or nil.
func (e *Engine) finalSnapshotNamed(acct *account, id string) *finalNote {
	if id == "" {
		return nil
	}
	for _, note := range e.finalSnapshots() {
		if record := note.Final.Record; record.SnapshotID == id && acct.covers(record.Ref()) {
			return note.Final
		}
	}
	return nil
}

func agentOf(origin model.Origin, purpose string) string {
	if origin != model.FromAgent {
		return ""
	}
	return "agent " + purpose
}

// offerRestore offers the work that a deadline cut off in this checkout. If a paused
// sandbox holds it, that one is resumed and returned in place of a new one.
func (e *Engine) offerRestore(ctx context.Context, plan *createPlan) (resumed model.Row, err error) {
	if plan.fresh || plan.continues || !plan.restorable && plan.origin != model.FromAgent {
		return resumed, nil
	}
	agent := agentOf(plan.origin, plan.spec.Purpose)
	listing, _ := e.List(Scope{})
	for _, row := range listing.Rows {
		if !row.Preserved() || row.Note.Final.Offered || !plan.acct.covers(row.Ref) || agentOf(row.Note.Origin, row.Purpose) != agent {
			continue
		}
		answer, err := e.askToRestore(ctx, fmt.Sprintf("Resume %s in place of a new sandbox?", row.Name),
			row.Name+" was paused before its deadline, with its files", "sandbar resume "+row.ID)
		switch answer {
		case approval.Once:
			back, err := e.Resume(ctx, row.Ref)
			return back.Row, err
		case approval.Deny:
			err = e.noteFinal(row.Ref, func(final *model.FinalSnapshot) { final.Offered = true })
		}
		return resumed, err
	}
	for _, note := range e.finalSnapshots() {
		final, record := note.Final, note.Final.Record
		if final.Offered || final.Agent != agent || note.KeyFingerprint != plan.acct.fingerprint || !plan.acct.covers(record.Ref()) || !e.inCheckout(record.Project) {
			continue
		}
		answer, err := e.askToRestore(ctx, fmt.Sprintf("Restore the snapshot %q?", record.Label),
			fmt.Sprintf("a sandbox of this checkout was preserved before its deadline, %s ago", record.Age(time.Now())), "sandbar create --snapshot "+record.SnapshotID)
		switch answer {
		case approval.Once:
			plan.spec.Snapshot = record.SnapshotID
		case approval.Deny:
			err = e.markOffered(record)
		}
		return resumed, err
	}
	return resumed, nil
}

// askToRestore passes the policy by, since no rule may make a restore silent. With
// nobody to answer, it returns no decision, and the offer stands.
func (e *Engine) askToRestore(ctx context.Context, question, why, later string) (approval.Decision, error) {
	answer, err := approval.Decision(""), approval.ErrNeeded
	if e.caller.Ask != nil && e.caller.Origin != model.FromMCP {
		answer, err = e.caller.Ask(ctx, approval.Request{Action: approval.Restore, Question: question, Details: []approval.Detail{
			{Label: "Why", Value: why}, {Label: "If not", Value: "a fresh sandbox is made, and `" + later + "` still works"},
		}})
	}
	switch {
	case errors.Is(err, approval.ErrNeeded):
		e.notice("%s; `%s` brings it back", why, later)
		return "", nil
	case err != nil:
		return "", err
	case answer == approval.Once:
		e.notice("restoring: %s", why)
		return answer, nil
	}
	return approval.Deny, nil
}

func (e *Engine) markOffered(record model.SetupSnapshot) error {
	_, err := e.snapshotNote(record.Ref()).Update(func(note *snapshotNote) error {
		if note.Final == nil {
			return records.ErrUnchanged
		}
		note.Final.Offered = true
		return nil
	})
	return err
}

// adoptRestored gives a sandbox the last sync of the one that it was restored from,
// so that pull knows what was changed there.
func (e *Engine) adoptRestored(acct *account, row model.Row) (model.Row, error) {
	final := e.finalSnapshotNamed(acct, row.Note.StartedFrom)
	if final == nil {
		return row, nil
	}
	if final.LimitUSD != nil {
		if _, err := e.updateAgent(row.Ref, func(agent *model.Agent) { agent.LimitUSD = *final.LimitUSD }); err != nil {
			return row, err
		}
	}
	row, err := e.update(row.Ref, func(record *model.Sandbox) error {
		if final.Synced != nil && final.Synced.Root == e.checkout.Root {
			record.Snapshot = final.Synced
		}
		return nil
	})
	return row, errors.Join(err, e.markOffered(final.Record))
}
