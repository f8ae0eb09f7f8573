package engine

import (
	"strconv"
	"strings"
	"time"

	"sandbar/model"
)

// Status sums up every project's sandboxes, from the records alone.
type Status struct {
	Live        int `json:"live"`
	RunningJobs int `json:"runningJobs"`
	Overdue     int `json:"overdue"`
	// Approvals counts the requests that wait for an answer.
	Approvals int `json:"approvals"`
	// Unreadable counts the files that may hide a sandbox.
	Unreadable int `json:"unreadable"`
	// NextDeadline is the nearest one that has not passed.
	NextDeadline model.Time `json:"nextDeadline"`
}

// Status reads the records, and calls no provider.
func (e *Engine) Status() (Status, error) {
	listing, err := e.List(Scope{AllProjects: true})
	if err != nil {
		return Status{}, err
	}
	waiting, err := e.Inbox().Waiting()
	status := Status{Live: len(listing.Rows), Approvals: len(waiting), Unreadable: len(listing.Problems)}
	now := time.Now()
	for _, row := range listing.Rows {
		if row.State == model.Running {
			status.RunningJobs += row.RunningJobs()
		}
		if deadline := row.Countdown(); row.Overdue(now) {
			status.Overdue++
		} else if !deadline.IsZero() && (status.NextDeadline.IsZero() || deadline.Before(status.NextDeadline.Time)) {
			status.NextDeadline = model.At(deadline)
		}
	}
	return status, err
}

// Line words the status for a status bar. It is empty when there is nothing to tell.
func (s Status) Line(now time.Time) string {
	var parts []string
	add := func(n int, words string) {
		if n > 0 {
			parts = append(parts, words)
		}
	}
	add(s.Live, model.Count(s.Live, "sandbox"))
	add(s.RunningJobs, model.Count(s.RunningJobs, "job"))
	if !s.NextDeadline.IsZero() {
		parts = append(parts, model.ShortDuration(s.NextDeadline.Sub(now))+" left")
	}
	add(s.Overdue, strconv.Itoa(s.Overdue)+" overdue")
	add(s.Approvals, strconv.Itoa(s.Approvals)+" to approve")
	add(s.Unreadable, strconv.Itoa(s.Unreadable)+" unreadable")
	return strings.Join(parts, " · ")
}
