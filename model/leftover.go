package model

import "time"

// Sweep says which bulk clean-up, if any, may take a leftover.
type Sweep string

// The sweeps. Ownership labels carry only an account name, which teammates may
// share, so what this machine did not make is never taken by default.
const (
	// SweepDue is made from this machine, and overdue, archived, broken or an unused twin.
	SweepDue Sweep = "due"
	// SweepHealthy is made from this machine, and within its lifetime.
	SweepHealthy Sweep = "healthy"
	// SweepUnknown was only found at the provider.
	SweepUnknown Sweep = "unknown"
	// SweepNever holds work or may be a stranger's, and goes only when chosen by itself.
	SweepNever Sweep = "chosen"
)

// Leftover is something that is still billing or storing: a sandbox, or a snapshot.
type Leftover struct {
	// Ref is the sandbox. For a snapshot, its ID is the snapshot's.
	Ref
	IsSnapshot bool       `json:"isSnapshot"`
	Name       string     `json:"name"`
	Project    NullString `json:"project"`
	CreatedAt  Time       `json:"createdAt"`
	Reason     string     `json:"reason"`
	Sweep      Sweep      `json:"sweep"`
	// RunningJobs would be lost with the sandbox.
	RunningJobs int `json:"runningJobs"`
	// EstimatedUSD is the list price of its time so far, or nil when unknown.
	EstimatedUSD *float64 `json:"estimatedUsd"`
}

// Leftover describes a sandbox that is not Gone.
func (r Row) Leftover(now time.Time) Leftover {
	leftover := Leftover{
		Ref: r.Ref, Name: r.Name, Project: r.Project, CreatedAt: r.CreatedAt,
		Reason: r.Standing(now), Sweep: SweepHealthy, RunningJobs: r.RunningJobs(),
	}
	if usd, known := r.EstimatedUSD(now); known {
		leftover.EstimatedUSD = &usd
	}
	if r.State == Paused && r.Overdue(now) && !r.Note.Observed.Archived {
		leftover.Reason += ", overdue"
	}
	switch {
	case r.Note.Observed.Unclaimed:
		leftover.Reason, leftover.Sweep = leftover.Reason+", perhaps from an interrupted create", SweepNever
	case r.Note.Twin && len(r.Jobs) == 0 && r.Snapshot == nil && !r.IsAgent():
		leftover.Reason, leftover.Sweep = leftover.Reason+", made twice by one request", SweepDue
	case r.IsAgent():
		leftover.Reason, leftover.Sweep = "agent, "+leftover.Reason, SweepNever
	case r.Preserved():
		leftover.Reason, leftover.Sweep = "preserved at its deadline", SweepNever
	case r.Note.Origin == FromElsewhere && r.Project == "":
		leftover.Reason, leftover.Sweep = leftover.Reason+", not made here", SweepUnknown
	case r.Overdue(now) || r.State == Deleting || r.Note.Observed.Archived || r.Note.Observed.Broken:
		leftover.Sweep = SweepDue
	}
	return leftover
}

// Cost words the estimate.
func (l Leftover) Cost() string {
	if l.EstimatedUSD == nil {
		return Estimate(0, false)
	}
	return Estimate(*l.EstimatedUSD, true)
}

// Age words the time since creation.
func (l Leftover) Age(now time.Time) string {
	if l.CreatedAt.IsZero() {
		return "?"
	}
	return ShortDuration(now.Sub(l.CreatedAt.Time))
}
