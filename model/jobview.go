package model

import (
	"strconv"
	"strings"
)

// JobView is a job, how it stands and a part of its log, in the shape that
// Gitterm's command line prints.
type JobView struct {
	Job   Job      `json:"job"`
	State JobState `json:"state"`
	Log   JobLog   `json:"log"`
	// Hints explain a failure, and name the setting that helps.
	Hints []string `json:"hints,omitempty"`
}

// JobState is what a job's folder in the sandbox says of it.
type JobState struct {
	ID           string    `json:"id"`
	Status       JobStatus `json:"status"`
	ExitCode     *int      `json:"exitCode"`
	StartedAt    Time      `json:"startedAt"`
	FinishedAt   Time      `json:"finishedAt"`
	ProcessAlive bool      `json:"processAlive"`
	LogBytes     int64     `json:"logBytes"`
}

// JobLog is a range of a log. Text is cleaned, and the offsets count raw bytes.
type JobLog struct {
	Text       string `json:"text"`
	Offset     int64  `json:"offset"`
	NextOffset int64  `json:"nextOffset"`
	TotalBytes int64  `json:"totalBytes"`
	// Truncated means that the log holds more than this range.
	Truncated bool `json:"truncated"`
	// Raw is the range before it was cleaned.
	Raw []byte `json:"-"`
}

// Outcome words how the job stands: "running", "exit 2", "timed out".
func (s JobState) Outcome() string {
	if s.ExitCode != nil && (s.Status == JobSucceeded || s.Status == JobFailed) {
		return "exit " + strconv.Itoa(*s.ExitCode)
	}
	return strings.ReplaceAll(string(s.Status), "_", " ")
}

// State is how the job stood when it was last recorded.
func (j Job) State() JobState {
	return JobState{ID: j.ID, Status: j.Status, ExitCode: j.ExitCode, StartedAt: j.StartedAt, FinishedAt: j.FinishedAt}
}
