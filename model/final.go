package model

import "time"

// FinalSnapshot is how the preserving of a sandbox before its deadline went.
type FinalSnapshot struct {
	// Paused means that the sandbox itself keeps the work, until it is resumed.
	Paused bool `json:"paused,omitzero"`
	// Retired means that a snapshot keeps it.
	Retired bool `json:"retired,omitzero"`
	// Offered means that a later create has offered to resume it.
	Offered bool `json:"offered,omitzero"`
	// Failure is why the attempt at FailedAt left the sandbox alone.
	Failure  string `json:"failure,omitzero"`
	FailedAt Time   `json:"failedAt,omitzero"`
}

// FinalBuffer is how long before its deadline the sandbox is preserved and retired,
// or 0 if it is not.
func (r Row) FinalBuffer() time.Duration {
	if r.Note.Settings == nil || r.Deadline().IsZero() {
		return 0
	}
	return r.Note.Settings.FinalBuffer(r.Note.Origin)
}

// FinalBuffer is Row.FinalBuffer for a sandbox of that origin that has a deadline.
func (s Settings) FinalBuffer(origin Origin) time.Duration {
	if !s.FinalSnapshotAsked && origin != FromAgent {
		return 0
	}
	return time.Duration(s.FinalSnapshotBufferMs) * time.Millisecond
}

// WorkEnds is the deadline, less the final snapshot buffer.
func (r Row) WorkEnds() time.Time { return r.Deadline().Add(-r.FinalBuffer()) }

// AwaitsFinalSnapshot reports a sandbox that is to be preserved once its work ends.
func (r Row) AwaitsFinalSnapshot(now time.Time) bool {
	return r.State == Running && r.FinalBuffer() > 0 && !r.Gone(now) && !r.FinalSnapshotFailed()
}

// FinalSnapshotDue reports that this time has come.
func (r Row) FinalSnapshotDue(now time.Time) bool {
	return r.AwaitsFinalSnapshot(now) && !r.WorkEnds().After(now)
}

// FinalSnapshotFailed stops being true when the deadline is put off far enough.
func (r Row) FinalSnapshotFailed() bool {
	return r.Note.Final.Failure != "" && !r.Note.Final.FailedAt.Before(r.WorkEnds().Add(-time.Second))
}

// Preserved reports a sandbox that was paused in place of a final snapshot.
func (r Row) Preserved() bool { return r.State == Paused && r.Note.Final.Paused }
