package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Row is a sandbox as lists show it. Its record is shared and must not be changed.
type Row struct {
	*Sandbox
	Note Note
	// OnThisMachine means that the sandbox bills nothing.
	OnThisMachine bool
	// DeletedAtExpiry means that its provider deletes it at ExpiresAt.
	DeletedAtExpiry bool
}

// Deadline is when the sandbox ends or should end; zero when it has no lifetime.
func (r Row) Deadline() time.Time {
	if !r.ExpiresAt.IsZero() {
		return r.ExpiresAt.Time
	}
	return r.Note.Deadline.Time
}

// Countdown is the Deadline, or zero while a pause has stopped the clock: a paused
// sandbox is stored until it is destroyed, unless its provider says otherwise.
func (r Row) Countdown() time.Time {
	endsAnyway := r.DeletedAtExpiry && (r.Mode == Managed || r.Note.Observed.EndsWhilePaused)
	if r.State == Paused && !endsAnyway {
		return time.Time{}
	}
	return r.Deadline()
}

// Gone reports that the sandbox is known to exist no more. Only then may it
// leave a list.
func (r Row) Gone(now time.Time) bool {
	if r.State == Terminated {
		return true
	}
	kept := !r.DeletedAtExpiry || r.State == Paused || r.Note.PausesAtDeadline || r.Note.Observed.Broken
	return !kept && !r.ExpiresAt.IsZero() && !r.ExpiresAt.After(now)
}

// Overdue reports that the sandbox is past its deadline and may still be billing.
func (r Row) Overdue(now time.Time) bool {
	return !r.Gone(now) && !r.Deadline().IsZero() && !r.Deadline().After(now)
}

// IsAgent reports a sandbox that a coding agent lives in.
func (r Row) IsAgent() bool { return r.Note.Origin == FromAgent || r.Note.Observed.Agent }

// Standing is the sandbox's state, or the more pressing word for it.
func (r Row) Standing(now time.Time) string {
	switch {
	case r.Gone(now):
		return string(Terminated)
	case r.State == Deleting:
		return string(Deleting)
	case r.Note.Observed.Unclaimed:
		return "unclaimed"
	case r.Note.Observed.Broken:
		return "broken"
	case r.Note.Observed.Archived:
		return "archived"
	case r.Overdue(now) && r.State != Paused:
		return "overdue"
	}
	return string(r.State)
}

// Detail is the second line of Gitterm's sidebar, uncut and not yet Printable.
func (r Row) Detail(now time.Time) string {
	if standing := r.Standing(now); standing != string(Running) {
		return standing + " · " + r.Activity()
	}
	return r.Activity()
}

// Activity is Detail without the state.
func (r Row) Activity() string {
	var parts []string
	if r.Preserved() {
		parts = append(parts, "preserved")
	} else if r.FinalSnapshotFailed() {
		parts = append(parts, "final snapshot failed")
	}
	if n := r.RunningJobs(); n > 0 && r.State == Running {
		parts = append(parts, strconv.Itoa(n)+" running")
	}
	for _, preview := range r.Previews {
		parts = append(parts, ":"+strconv.Itoa(preview.Port))
	}
	return strings.Join(append(parts, cmp.Or(r.Purpose, r.Provider)), " · ")
}

// TimeLeft words the time to the deadline: "18m left", "overdue", or "" for none.
func (r Row) TimeLeft(now time.Time) string {
	switch {
	case r.Overdue(now):
		return "overdue"
	case r.Countdown().IsZero() || r.Gone(now):
		return ""
	}
	return ShortDuration(r.Deadline().Sub(now)) + " left"
}

// EstimatedUSD is the list price of the time since creation. It is an upper
// bound, since pauses are not recorded. Unknown is not zero: known is false.
func (r Row) EstimatedUSD(now time.Time) (usd float64, known bool) {
	if r.OnThisMachine {
		return 0, true
	}
	if r.Note.Observed.HourlyUSD == 0 || r.CreatedAt.IsZero() {
		return 0, false
	}
	return r.Note.Observed.HourlyUSD * max(0, now.Sub(r.CreatedAt.Time).Hours()), true
}

// SortRows puts the newest sandbox first.
func SortRows(rows []Row) {
	slices.SortStableFunc(rows, func(a, b Row) int { return b.CreatedAt.Compare(a.CreatedAt.Time) })
}

// ShortDuration words a duration in at most six cells: 41s, 18m, 2h05m, 3d.
func ShortDuration(d time.Duration) string {
	count := func(unit time.Duration) string { return strconv.Itoa(int(d / unit)) }
	switch {
	case d < time.Minute:
		return strconv.Itoa(max(0, int(d/time.Second))) + "s"
	case d < time.Hour:
		return count(time.Minute) + "m"
	case d < 48*time.Hour:
		return count(time.Hour) + "h" + strconv.Itoa(100 + int(d%time.Hour/time.Minute))[1:] + "m"
	}
	return count(24*time.Hour) + "d"
}
