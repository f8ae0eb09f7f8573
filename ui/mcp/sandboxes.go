package mcp

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"time"

	"sandbar/engine"
	"sandbar/model"
)

type createArgs struct {
	Name            string `json:"name,omitempty" jsonschema:"A short name for the user's panel. Default: the checkout's."`
	Purpose         string `json:"purpose,omitempty" jsonschema:"What the sandbox is for, in a few words."`
	LifetimeMinutes int    `json:"lifetimeMinutes,omitempty" min:"1" max:"1000000" jsonschema:"When the sandbox ends by itself. sandbox_list shows the account's default and limit."`
	PublicPreviews  bool   `json:"publicPreviews,omitempty" jsonschema:"Let anyone who has a preview's address open it. Needs the user's approval."`
	Snapshot        string `json:"snapshot,omitempty" jsonschema:"Where setup snapshots are on: the id of one to start from, or none. Default: the project's newest."`
}

type created struct {
	SandboxID string      `json:"sandboxId"`
	Name      string      `json:"name"`
	State     model.State `json:"state"`
	Provider  string      `json:"provider"`
	ExpiresAt *string     `json:"expiresAt"`
	Remarks
}

func create(ctx context.Context, c *call, args createArgs) (*created, error) {
	row, err := c.eng.Create(ctx, engine.CreateOptions{
		Name: args.Name, Purpose: args.Purpose, Lifetime: model.Minutes(args.LifetimeMinutes), Public: args.PublicPreviews, Snapshot: args.Snapshot,
	})
	if err != nil {
		return nil, err
	}
	c.ifUnheard = "a cancelled sandbox_create had already made " + row.ID + "; use it or destroy it"
	c.say("Created the sandbox %s (%q) on %s: %s, %s.", row.ID, row.Name, row.Account, row.State, timeLeft(row))
	if row.Note.StartedFrom != "" {
		c.note("it started from the setup snapshot %s", row.Note.StartedFrom)
	}
	c.say("Call sandbox_sync to send the files of %s.", c.eng.Checkout().Root)
	return &created{SandboxID: row.ID, Name: row.Name, State: row.State, Provider: row.Provider, ExpiresAt: nullable(row.ExpiresAt.String())}, nil
}

func timeLeft(row model.Row) string { return cmp.Or(row.TimeLeft(time.Now()), "no deadline") }

func list(ctx context.Context, c *call, _ struct{}) (any, error) {
	found, err := c.eng.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	summary, err := json.Marshal(found.Account, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	c.say("Account: %s", summary)
	c.say("Sandboxes: %d", len(found.Rows))
	for _, row := range found.Rows {
		c.describe(row, found.Account.ChargedTo)
	}
	if found.Snapshots.Enabled {
		c.server.offerSnapshots(ctx, c.eng)
		c.say("Setup snapshots: %d. Effect of saving one on its sandbox: %s.", len(found.Snapshots.Offered), found.Snapshots.Effect)
		for _, offer := range found.Snapshots.Offered {
			c.say("- %s %q, %s old, %s. Note: %q", offer.Record.SnapshotID, offer.Record.Label, offer.Record.Age(time.Now()), offer.Standing(), offer.Record.Note)
		}
	}
	for _, problem := range found.Problems {
		c.note("%v", problem)
	}
	return nil, nil
}

func (c *call) describe(row model.Row, chargedTo string) {
	whose := "not this session's"
	if string(row.SessionID) == c.server.session {
		whose = "this session's"
	}
	c.say("- %s %q: %s, %s, on %s (%s), %s old, %s, charged to %s", row.ID, row.Name, row.Standing(time.Now()), whose,
		row.Account, row.Provider, model.ShortDuration(time.Since(row.CreatedAt.Time)), timeLeft(row), chargedTo)
	synced := "never"
	if row.Snapshot != nil {
		synced = row.Snapshot.ID + " at " + row.Snapshot.SyncedAt.String()
	}
	c.say("  project %q, purpose %q, last sync %s, %s", row.Project, row.Purpose, synced, model.Count(row.RunningJobs(), "running job"))
	for _, job := range row.Jobs {
		if job.Status == model.JobRunning {
			c.say("  job %s: %.80q", job.ID, job.Command)
		}
	}
	for _, port := range row.Previews {
		c.say("  preview of port %d", port.Port)
	}
}

func destroy(ctx context.Context, c *call, args InSandbox) (any, error) {
	row, err := c.eng.FindForTools(ctx, args.SandboxID)
	if err != nil {
		return nil, err
	}
	// Stopping halfway would leave the sandbox billing. The engine bounds the wait.
	if _, err := c.eng.Destroy(context.WithoutCancel(ctx), row.Ref); err != nil {
		return nil, err
	}
	c.server.jobs.Forget(row.Ref)
	c.say("Destroyed the sandbox %s (%q): it is terminated.", row.ID, row.Name)
	return nil, nil
}

type snapshotArgs struct {
	Action          string `json:"action" enum:"save delete" jsonschema:"Whether to save a sandbox or delete a snapshot."`
	SandboxID       string `json:"sandboxId,omitempty" jsonschema:"The sandbox to save. Required for save."`
	Label           string `json:"label,omitempty" jsonschema:"A short name for the snapshot. Required for save."`
	Note            string `json:"note,omitempty" jsonschema:"What was installed, for whoever uses it next."`
	ForThisCheckout *bool  `json:"forThisCheckout,omitempty" jsonschema:"False offers it to every project, as the default of none. Default: true."`
	Replace         string `json:"replace,omitempty" jsonschema:"The id of a snapshot to delete once this one is saved."`
	SnapshotID      string `json:"snapshotId,omitempty" jsonschema:"The snapshot to delete. Required for delete."`
}

func snapshot(ctx context.Context, c *call, args snapshotArgs) (any, error) {
	if args.Action == "delete" {
		return nil, deleteSnapshot(ctx, c, args.SnapshotID)
	}
	if args.SandboxID == "" || args.Label == "" {
		return nil, errors.New("saving a snapshot needs both sandboxId and label")
	}
	row, err := c.sandbox(ctx, args.SandboxID)
	if err != nil {
		return nil, err
	}
	saved, err := c.eng.SaveSnapshot(ctx, row.Ref, engine.SnapshotOptions{
		Label: args.Label, Note: args.Note, Replace: args.Replace, AnyProject: args.ForThisCheckout != nil && !*args.ForThisCheckout,
	})
	if err != nil {
		return nil, err
	}
	c.say("Saved the snapshot %s (%q).", saved.Record.SnapshotID, saved.Record.Label)
	if saved.Leftover != "" {
		c.note("the snapshot %s that it replaces could not be deleted, and stays listed", saved.Leftover)
	} else if saved.Replaced != nil {
		c.say("It replaces %s.", saved.Replaced.SnapshotID)
	}
	if saved.SandboxStopped {
		c.note("saving has stopped %s for good; create another sandbox to go on", row.ID)
	}
	return nil, nil
}

func deleteSnapshot(ctx context.Context, c *call, id string) error {
	found, err := c.eng.Snapshots(ctx)
	if err != nil {
		return err
	}
	for _, offer := range found.Offered {
		if offer.Record.SnapshotID == id {
			if _, err = c.eng.DeleteSnapshot(ctx, offer.Record.Ref()); err == nil {
				c.say("Deleted the snapshot %s (%q).", id, offer.Record.Label)
			}
			return err
		}
	}
	return fmt.Errorf("%w: snapshotId must be one that sandbox_list shows, and %q is not", engine.ErrUnknownSnapshot, id)
}
