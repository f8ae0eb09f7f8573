package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"sandbar/engine/approval"
	"sandbar/engine/mirror"
	"sandbar/engine/source"
	"sandbar/model"
)

// itemsShown is how many paths an approval lists under one label.
const itemsShown = 50

// uploadConsent is what has been approved in the course of one sync or watch.
type uploadConsent struct {
	// standing makes one approval cover every later change, as it says.
	standing bool
	// uploaded and removed are the digests of the trees last approved.
	uploaded, removed string
}

// syncGuard decides whether the steps of one sync may go ahead.
type syncGuard struct {
	*Engine
	sandbox      *attached
	consent      *uploadConsent
	guardChanges bool
}

func (g syncGuard) confirm(ctx context.Context, tree *source.Tree, step *mirror.Step) error {
	plan := tree.Plan(step.Changes)
	if len(plan.Changes) == 0 && !g.consent.standing {
		return nil
	}
	if approved := g.consent.uploaded; approved != tree.Digest && (approved == "" || !g.consent.standing) {
		if err := g.ask(ctx, g.uploadRequest(plan)); err != nil {
			return err
		}
		g.consent.uploaded = tree.Digest
	}
	if removes := plan.Removes(); isMassRemoval(removes, step.Held) && g.consent.removed != tree.Digest {
		if err := g.ask(ctx, approval.Request{
			Action:    approval.MassRemoval,
			Resources: []string{g.sandbox.Account + ":" + g.sandbox.ID},
			Question:  fmt.Sprintf("Remove %d of the %s that were synced to %s?", removes, model.Count(step.Held, "file"), g.sandbox.Name),
			Details:   append([]approval.Detail{{Label: "No longer in", Value: g.checkout.Root}}, changeDetails(plan.Changes, model.Removed)...),
		}); err != nil {
			return err
		}
		g.consent.removed = tree.Digest
	}
	if !g.guardChanges || len(step.Overwrites) == 0 {
		return nil
	}
	return g.ask(ctx, approval.Request{
		Action:   approval.Discard,
		Question: fmt.Sprintf("Undo %s in %s that `sandbar pull` has not brought home?", model.Count(len(step.Overwrites), "change"), g.sandbox.Name),
		Details:  listed("Changed in the sandbox", step.Overwrites),
	})
}

func (g syncGuard) ask(ctx context.Context, request approval.Request) error {
	return g.approve(ctx, g.sandbox.cfg, g.sandbox.owner.account, request)
}

// isMassRemoval takes an emptied or a mostly different checkout for a mistake.
func isMassRemoval(removes, held int) bool {
	return removes == held && held > 2 || removes > 20 && removes > held/2
}

func (g syncGuard) uploadRequest(plan model.Plan) approval.Request {
	files, bytes := plan.Sends()
	what := fmt.Sprintf("%s (%s)", model.Count(files, "file"), humanize.IBytes(uint64(bytes)))
	if g.consent.standing {
		what += ", and every change while watching,"
	}
	resource := []string{g.sandbox.Account + ":" + g.checkout.Root}
	var left []string
	for _, exclusion := range plan.Excluded {
		left = append(left, exclusion.String())
	}
	return approval.Request{
		Action:    approval.Upload,
		Resources: resource,
		Always:    resource,
		Question:  fmt.Sprintf("Upload %s to %s on %s?", what, g.sandbox.Name, g.sandbox.Account),
		Details: slices.Concat(
			[]approval.Detail{{Label: "Checkout", Value: fmt.Sprintf("%s (%s, %s)", g.checkout.Root, model.Count(plan.Files, "file"), humanize.IBytes(uint64(plan.Bytes)))}},
			changeDetails(plan.Changes, model.Added, model.Modified, model.Removed),
			listed("Left out", left),
			listed("Warnings", plan.Warnings),
		),
	}
}

func changeDetails(changes []model.Change, kinds ...model.ChangeKind) (details []approval.Detail) {
	labels := map[model.ChangeKind]string{model.Added: "New", model.Modified: "Changed", model.Removed: "Removed"}
	for _, kind := range kinds {
		var paths []string
		for _, change := range changes {
			if change.Kind == kind {
				paths = append(paths, change.Path)
			}
		}
		details = append(details, listed(labels[kind], paths)...)
	}
	return details
}

// listed is one detail with the first of its items, or none without items.
func listed(label string, items []string) []approval.Detail {
	if len(items) == 0 {
		return nil
	}
	return []approval.Detail{{Label: label, Value: fmt.Sprint(len(items)), Items: model.Shorten(items, itemsShown)}}
}
