package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

// runMargin is what a sandbox needs beyond its job's timeout, to sync and set up.
const runMargin = 10 * time.Minute

// syncSomewhere chooses the run's sandbox, and syncs it. A reused one that turns
// out to be gone or broken is passed over.
func (r *run) syncSomewhere(ctx context.Context) error {
	if r.create == nil {
		if _, err := r.makeTime(ctx, r.row); err != nil && !errors.Is(err, ErrPaused) {
			r.notice("%s may end before the job does: %v", r.row.Name, err)
		}
		return r.sync(ctx)
	}
	for passedOver := []model.Ref{}; ; passedOver = append(passedOver, r.row.Ref) {
		reused, err := r.choose(ctx, passedOver)
		if err != nil {
			return err
		}
		if err = r.sync(ctx); err != nil && !reused && !r.Remove {
			return errors.Join(err, r.discardUnused(ctx))
		} else if !reused || !outOfReach(err) {
			return err
		}
		r.notice("%s can no longer be used", r.row.Name)
	}
}

// discardUnused destroys a new sandbox whose first sync failed or was declined, so
// that it does not bill for nothing. One that holds anybody's work stays.
func (r *run) discardUnused(ctx context.Context) error {
	row, err := r.Row(r.row.Ref)
	if err != nil || row.Snapshot != nil || len(row.Jobs) > 0 || row.Note.Final != (model.FinalSnapshot{}) {
		return err
	}
	if err := r.remove(ctx); err != nil {
		return err
	}
	r.notice("destroyed %s, since nothing reached it", row.Name)
	return nil
}

func (r *run) choose(ctx context.Context, passedOver []model.Ref) (reused bool, err error) {
	if r.New || r.Remove {
		return false, r.makeSandbox(ctx, nil)
	}
	// Runs that begin together share one new sandbox.
	unlock, err := records.Lock(ctx, filepath.Join(r.paths.State, "locks", "run-"+model.HashText(r.checkout.Root + r.create.acct.Name)[:16]))
	if err != nil {
		return false, err
	}
	defer unlock()
	listing, err := r.List(Scope{})
	if err != nil {
		return false, err
	}
	rows := slices.DeleteFunc(listing.Rows, func(row model.Row) bool { return !r.mayReuse(row) || slices.Contains(passedOver, row.Ref) })
	slices.SortStableFunc(rows, func(a, b model.Row) int { return cmp.Compare(r.reluctance(a), r.reluctance(b)) })
	for _, row := range rows {
		if r.outdated(row) {
			r.notice("%s was made before the account or its resources changed, and is replaced; `sandbar destroy %s` removes it", row.Name, row.ID)
			continue
		}
		if r.row, err = r.makeTime(ctx, row); err == nil || errors.Is(err, ErrPaused) {
			return true, nil
		} else if ctx.Err() != nil {
			return false, err
		}
		r.notice("%s has too little time left, and is replaced: %v", row.Name, err)
	}
	// A sandbox on its way out gives up its slot, if nobody is using it.
	var replaces *model.Ref
	if idle := slices.IndexFunc(rows, func(row model.Row) bool { return row.Note.Origin == model.FromRun && row.RunningJobs() == 0 }); idle >= 0 {
		replaces = &rows[idle].Ref
	}
	return false, r.makeSandbox(ctx, replaces)
}

// reluctance orders the sandboxes that a run might reuse.
func (r *run) reluctance(row model.Row) int {
	switch {
	case r.outdated(row):
		return 2
	case row.State == model.Paused:
		return 1
	}
	return 0
}

// outdated reports a sandbox with another image, network or size than a new one
// would have. Reusing it would make the user's change look ignored.
func (r *run) outdated(row model.Row) bool {
	return row.Note.Recipe != "" && row.Note.Recipe != r.create.recipe()
}

// recipe hashes what cannot change once a sandbox is made. The fields may hold
// secrets, so the key's fingerprint salts it.
func (p *createPlan) recipe() string {
	fields := p.acct.Options.Clone()
	_ = fields.Canonicalize() // An account may have none.
	if len(fields) == 0 {
		fields = []byte("{}")
	}
	return model.HashText(fmt.Sprint(p.acct.fingerprint, string(fields), p.spec.Resources))[:32]
}

// mayReuse reports a sandbox that run or the panel made, and that is what the flags
// of create ask for.
func (r *run) mayReuse(row model.Row) bool {
	asked, note := r.RunOptions.Create, row.Note
	switch {
	case note.Origin != model.FromRun && note.Origin != model.FromPanel,
		!r.create.acct.covers(row.Ref) || note.KeyFingerprint != r.create.acct.fingerprint,
		row.State == model.Deleting || note.Observed.Broken || note.Observed.Archived,
		note.Settings != nil && note.Settings.Environment != r.create.settings.Environment,
		asked.Name != "" && asked.Name != row.Name,
		r.create.spec.PublicPreviews && !row.PublicPreviews,
		asked.Snapshot != "" && r.create.spec.Snapshot != note.StartedFrom:
		return false
	}
	return true
}

func (r *run) makeSandbox(ctx context.Context, replaces *model.Ref) error {
	plan := *r.create
	plan.replaces = replaces
	if plan.origin = model.FromRun; r.Remove {
		// No other run may move into a sandbox that is about to be destroyed.
		plan.origin = model.FromCreate
		plan.restorable, plan.settings.FinalSnapshotAsked = false, false
	}
	if r.RunOptions.Create.Lifetime == 0 && r.Timeout > 0 {
		plan.spec.Lifetime = max(plan.spec.Lifetime, min(r.Timeout+runMargin+plan.settings.FinalBuffer(plan.origin), plan.acct.longestLifetime()))
	}
	row, err := r.Engine.create(ctx, &plan)
	if r.row = row; err == nil && !r.Remove {
		r.notice("created %s on %s, %s", row.Name, row.Account, row.TimeLeft(time.Now()))
	}
	return err
}

// makeTime extends a sandbox that has less time left than the job may take.
func (r *run) makeTime(ctx context.Context, row model.Row) (model.Row, error) {
	needed, left := cmp.Or(r.Timeout, usualTimeout)+row.FinalBuffer(), time.Until(row.Deadline())
	if row.Deadline().IsZero() || left >= needed {
		return row, nil
	}
	own, err := r.ownerOf(ctx, row, &configCache{})
	if err != nil {
		return row, err
	}
	// Where a whole lifetime is too short, a new sandbox would be little better.
	longest := own.longestLifetime()
	if r.Timeout == 0 {
		longest = min(longest, cmp.Or(r.RunOptions.Create.Lifetime, longest))
	}
	if needed = min(needed, (3*longest+row.FinalBuffer())/4); left >= needed {
		return row, nil
	}
	if own.caps.Expiry.Bounded() && !own.caps.Extends {
		return row, providers.Errorf(providers.ErrUnsupported, "its lifetime cannot be extended")
	}
	extended, err := r.Extend(ctx, row.Ref, min(needed+runMargin, longest-time.Second)-max(0, left))
	if err != nil {
		return row, err
	}
	if time.Until(extended.Deadline()) < needed {
		return row, errors.New("its provider granted too little")
	}
	r.notice("extended %s, %s", row.Name, extended.TimeLeft(time.Now()))
	return extended, nil
}

func (a *account) longestLifetime() time.Duration {
	longest := model.Minutes(a.limits.MaxLifetimeMinutes)
	return min(longest, cmp.Or(a.caps.MaxLifetime, longest))
}
