package engine

import (
	"fmt"
	"slices"
	"strings"

	"sandbar/engine/config"
	"sandbar/model"
)

// startingSnapshot returns the id of the setup snapshot that a new sandbox starts
// from, or "" for none, and what to tell the user if that sandbox is made.
func (e *Engine) startingSnapshot(cfg *config.Config, acct *account, asked string) (id, remark string, err error) {
	off := checkSnapshotsOn(cfg, acct)
	switch {
	case asked == model.NoSnapshot || asked == "" && off != nil:
		return "", "", nil
	case e.finalSnapshotNamed(acct, asked) != nil:
		return asked, "", nil
	case off != nil:
		return "", "", off
	}
	offered := e.offeredSnapshots(acct)
	if asked == "" {
		i := slices.IndexFunc(offered, func(o OfferedSnapshot) bool { return o.Default })
		if i < 0 {
			return "", "", nil
		}
		asked = offered[i].Record.SnapshotID
	}
	chosen, err := pickSnapshot(offered, OfferedSnapshot.record, asked)
	switch {
	case err != nil:
		return "", "", err
	case len(chosen.Changed) > 0:
		remark = fmt.Sprintf("starting from the snapshot %q, which is out of date (%s changed); `sandbar snapshot build` makes a new one",
			chosen.Record.Label, strings.Join(chosen.Changed, ", "))
	default:
		remark = fmt.Sprintf("starting from the snapshot %q (--snapshot none starts afresh)", chosen.Record.Label)
	}
	return chosen.Record.SnapshotID, remark, nil
}

// setUpBySnapshot reports whether a sandbox came from a snapshot that holds the
// work of this setup command, done for the dependency files that the checkout has now.
func (e *Engine) setUpBySnapshot(row model.Row, command string) bool {
	origin := row.Ref
	if origin.ID = row.Note.StartedFrom; origin.ID == "" {
		return false
	}
	all, _ := e.store.SetupSnapshots()
	return slices.ContainsFunc(all, func(s model.SetupSnapshot) bool {
		return s.Ref() == origin && e.noteOf(s).Setup == model.HashText(command) && len(s.Fingerprint.Changed(fingerprintOf(e.checkout.Root))) == 0
	})
}
