package model

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json/jsontext"
)

// JobStatus is how a job stands or ended.
type JobStatus string

// The statuses of a job.
const (
	JobRunning   JobStatus = "running"
	JobSucceeded JobStatus = "succeeded"
	JobFailed    JobStatus = "failed"
	JobTimedOut  JobStatus = "timed_out"
	JobCancelled JobStatus = "cancelled"
	JobLost      JobStatus = "lost"
)

// Job is one command in a sandbox, as its record holds it.
type Job struct {
	ID             string     `json:"id"`
	Command        string     `json:"command"`
	Cwd            string     `json:"cwd"`
	SnapshotID     NullString `json:"snapshotId"`
	SnapshotDigest NullString `json:"snapshotDigest"`
	SnapshotRoot   NullString `json:"snapshotRoot"`
	Status         JobStatus  `json:"status"`
	ExitCode       *int       `json:"exitCode"`
	StartedAt      Time       `json:"startedAt"`
	FinishedAt     Time       `json:"finishedAt"`
	TimeoutMs      int64      `json:"timeoutMs"`
	SecretNames    []string   `json:"secretNames"`
	// SessionID is the session that Gitterm tells of the job's end: nil means
	// the sandbox's session, and "" means nobody.
	SessionID *string        `json:"sessionId"`
	Unknown   jsontext.Value `json:",embed"`
}

// Key implements Keyed.
func (j Job) Key() string { return j.ID }

// NewJobID returns a fresh id in the only shape that Gitterm accepts.
func NewJobID() string { return "job_" + RandomHex(20) }

// RandomHex returns an even number of unguessable lowercase hex digits.
func RandomHex(digits int) string {
	raw := make([]byte, digits/2)
	rand.Read(raw)
	return hex.EncodeToString(raw)
}
