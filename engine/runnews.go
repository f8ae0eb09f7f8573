package engine

import (
	"fmt"
	"path/filepath"
	"slices"

	"sandbar/engine/source"
	"sandbar/model"
	"sandbar/records"
)

// toldOfSync is what the runs in one sandbox last said about its syncs.
type toldOfSync struct {
	// Digest is the hash of the held-back files and the warnings.
	Digest string `json:"digest"`
}

// tellOf reports a sync. What an earlier run said is no news, or it would head
// the output of every run.
func (r *run) tellOf(result SyncResult) {
	r.noticeStaleSetup(result.Changes)
	if r.Synced == nil {
		return
	}
	var now toldOfSync
	if len(result.HeldBack)+len(result.Warnings) > 0 {
		now.Digest = model.HashText(fmt.Sprint(result.HeldBack, result.Warnings))
	}
	document := records.Document[toldOfSync](filepath.Join(r.paths.SandboxState(r.row.Ref), "told.json"))
	before, _, _ := document.Read()
	if result.News = before != now; result.News {
		_ = document.Write(now) // At worst it is said again.
	}
	r.Synced(r.row, result)
}

// noticeStaleSetup tells of dependency files that a sync changed after the setup
// ran. Setup is not repeated unasked, since it may do more than install.
func (r *run) noticeStaleSetup(changes []model.Change) {
	var changed []string
	files := model.SetupFiles()
	for _, change := range changes {
		if slices.Contains(files, change.Path) {
			changed = append(changed, change.Path)
		}
	}
	if len(changed) == 0 {
		return
	}
	cfg, err := r.trustedConfig()
	if err != nil {
		return
	}
	if _, job, _ := r.latestSetup(r.row.Ref, cfg.Setup); job != nil && job.Status == model.JobSucceeded {
		r.notice("%s changed since the setup ran; to repeat it, run `sandbar exec %s %s`", source.Sample(changed), r.row.ID, model.Quote(cfg.Setup))
	}
}
