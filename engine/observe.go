package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/records"
)

// ErrUnconfirmed means that a provider does not know a sandbox, but was asked
// with a key that may never have been able to see it.
var ErrUnconfirmed = errors.New("cannot confirm that the sandbox is gone")

var errGoneUnrecorded = errors.New("the sandbox is gone, but stays listed until its record can be written")

// look asks the provider about one sandbox, and records the answer.
func (e *Engine) look(ctx context.Context, own owner, ref model.Ref) (model.Row, error) {
	info, err := own.client.Get(ctx, ref.ID)
	if errors.Is(err, providers.ErrNotFound) && !own.sure {
		return model.Row{}, fmt.Errorf("%w: account %s does not see %s, but its key is not the one that made it. "+
			"Use that key, or check at the provider and then run `sandbar destroy --forget %s`", ErrUnconfirmed, own.Name, ref.ID, ref.ID)
	}
	if errors.Is(err, providers.ErrNotFound) || errors.Is(err, providers.ErrForeign) && e.wasUnclaimed(ref) {
		row, err := e.markGone(ref)
		if err != nil {
			err = fmt.Errorf("%w: %w", errGoneUnrecorded, err)
		}
		return row, err
	} else if err != nil {
		return model.Row{}, err
	}
	return e.observe(own.account, ref, info, nil)
}

// wasUnclaimed reports a sandbox that was listed only because it might be ours.
func (e *Engine) wasUnclaimed(ref model.Ref) bool {
	note, _, _ := e.note(ref).Read()
	return note.Observed.Unclaimed
}

func (e *Engine) markGone(ref model.Ref) (model.Row, error) {
	e.stops.signal(ref)
	return e.update(ref, func(record *model.Sandbox) error {
		if record.State == model.Terminated && record.RunningJobs() == 0 {
			return records.ErrUnchanged
		}
		record.State = model.Terminated
		record.LoseRunningJobs()
		return nil
	})
}

// update changes a record, and returns it as a row.
func (e *Engine) update(ref model.Ref, change func(*model.Sandbox) error) (model.Row, error) {
	record, err := e.store.Update(ref, change)
	if err != nil {
		return model.Row{}, err
	}
	return e.row(record), nil
}

// observe records what a provider said. A sandbox without a record is adopted,
// or given the record that its interrupted creator meant it to have.
func (e *Engine) observe(acct *account, ref model.Ref, info providers.Info, made *intent) (model.Row, error) {
	noteChanged := false
	note, err := e.note(ref).Update(func(note *model.Note) error {
		before := *note
		if made != nil && note.Origin == model.FromElsewhere {
			*note = made.Note
		}
		note.KeyFingerprint, note.Observed = acct.fingerprint, observed(info, note.Observed)
		if noteChanged = *note != before; !noteChanged {
			return records.ErrUnchanged
		}
		return nil
	})
	if err != nil && made != nil {
		return model.Row{}, err
	}
	record, err := e.store.Upsert(firstRecord(ref, info, made), func(record *model.Sandbox) error {
		state, expiresAt := record.State, record.ExpiresAt
		// Providers without a deleting state report the old one until the end.
		if state != model.Deleting || info.State == model.Terminated {
			record.State = info.State
		}
		if !info.ExpiresAt.IsZero() {
			record.ExpiresAt = model.At(info.ExpiresAt)
		}
		if record.State == model.Terminated {
			record.LoseRunningJobs()
		}
		// Watchers follow records only, so a changed note touches its record.
		if !noteChanged && record.State == state && record.ExpiresAt.Equal(expiresAt.Time) {
			return records.ErrUnchanged
		}
		return nil
	})
	if err != nil {
		return model.Row{}, err
	}
	row := e.bareRow(record)
	row.Note = note
	return row, nil
}

// observed keeps the size and price that a briefer reply leaves out.
func observed(info providers.Info, before model.Observed) model.Observed {
	return model.Observed{
		Agent:           info.Workload == providers.WorkloadAgent,
		Broken:          info.Broken,
		Archived:        info.Archived,
		EndsWhilePaused: info.State == model.Paused && !info.ExpiresAt.IsZero(),
		Unclaimed:       info.Unclaimed,
		Detail:          info.Detail,
		CPUCores:        cmp.Or(info.Resources.CPUCores, before.CPUCores),
		MemoryMiB:       cmp.Or(info.Resources.MemoryMiB, before.MemoryMiB),
		HourlyUSD:       cmp.Or(info.HourlyUSD, before.HourlyUSD),
	}
}

func firstRecord(ref model.Ref, info providers.Info, made *intent) model.Sandbox {
	record := model.Sandbox{Name: cmp.Or(info.Name, info.ID), Purpose: info.Purpose}
	if made != nil {
		record = made.Record
	}
	record.Ref, record.CreatedAt = ref, model.At(cmp.Or(info.CreatedAt, time.Now()))
	return record
}

// await looks at a sandbox until settled is satisfied or ctx ends.
func (e *Engine) await(ctx context.Context, own owner, row model.Row, settled func(model.Row) bool) (model.Row, error) {
	slowest := time.Second
	if budget := own.caps.LifecycleCallsPerHour; budget > 0 {
		// A minute of waiting may take a tenth of the hour's requests.
		slowest = max(slowest, 10*time.Minute/time.Duration(budget))
	}
	for wait := time.Duration(0); !settled(row); wait = min(slowest, max(slowest/40, 2*wait)) {
		if err := providers.Sleep(ctx, wait); err != nil {
			return row, context.Cause(ctx)
		}
		latest, err := e.look(ctx, own, row.Ref)
		if ctx.Err() != nil {
			return row, context.Cause(ctx)
		} else if err != nil {
			return row, err
		}
		row = latest
	}
	return row, nil
}
