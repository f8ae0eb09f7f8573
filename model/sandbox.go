package model

import (
	"cmp"
	"encoding/json/jsontext"
	"slices"
	"strconv"
)

// Mode says whether an account talks to its provider or through Gitterm.
type Mode string

// The modes of an account.
const (
	Direct  Mode = "direct"
	Managed Mode = "managed"
)

// State is where a sandbox is in its life.
type State string

// The states of a sandbox.
const (
	Pending    State = "pending"
	Running    State = "running"
	Paused     State = "paused"
	Deleting   State = "deleting"
	Terminated State = "terminated"
)

// Ref identifies a sandbox, and so its record. It is comparable.
type Ref struct {
	Mode     Mode   `json:"mode"`
	Provider string `json:"provider"`
	Account  string `json:"account"`
	ID       string `json:"id"`
}

// Sandbox is the record that sandbar shares with Gitterm, in Gitterm's key order.
type Sandbox struct {
	Name           string         `json:"name"`
	Purpose        string         `json:"purpose"`
	Project        NullString     `json:"project"`
	SessionID      NullString     `json:"sessionId"`
	PublicPreviews bool           `json:"publicPreviews"`
	CreatedAt      Time           `json:"createdAt"`
	Snapshot       *Synced        `json:"snapshot"`
	Jobs           Table[Job]     `json:"jobs"`
	Previews       Table[Preview] `json:"previews"`
	Ref
	State     State           `json:"state"`
	ExpiresAt Time            `json:"expiresAt"`
	UpdatedAt Time            `json:"updatedAt"`
	Artifacts Table[Artifact] `json:"artifacts,omitzero"`
	Unknown   jsontext.Value  `json:",embed"`
}

// Synced names the manifest that was last published to a sandbox.
type Synced struct {
	ID       string         `json:"id"`
	Digest   string         `json:"digest"`
	Root     string         `json:"root,omitzero"`
	SyncedAt Time           `json:"syncedAt"`
	Unknown  jsontext.Value `json:",embed"`
}

// Preview is a port of a sandbox that has been opened.
type Preview struct {
	Port    int            `json:"port"`
	JobID   NullString     `json:"jobId"`
	URL     string         `json:"url"`
	Public  bool           `json:"public"`
	Unknown jsontext.Value `json:",embed"`
}

// Key implements Keyed.
func (p Preview) Key() string { return strconv.Itoa(p.Port) }

// Artifact is a file that was downloaded from a sandbox into local staging.
type Artifact struct {
	LocalPath  string         `json:"localPath"`
	RemotePath string         `json:"remotePath"`
	SHA256     string         `json:"sha256"`
	Bytes      int64          `json:"bytes"`
	JobID      string         `json:"jobId"`
	FetchedAt  Time           `json:"fetchedAt"`
	Unknown    jsontext.Value `json:",embed"`
}

// Key implements Keyed.
func (a Artifact) Key() string { return a.LocalPath }

// PutPreview records a preview, keeping the ports in ascending order.
func (s *Sandbox) PutPreview(p Preview) {
	if old := s.Previews.Find(p.Key()); old != nil {
		p.Unknown = old.Unknown
	}
	s.Previews.Put(p)
	slices.SortFunc(s.Previews, func(a, b Preview) int { return cmp.Compare(a.Port, b.Port) })
}

// RunningJobs counts the jobs that were running when last observed.
func (s *Sandbox) RunningJobs() int {
	n := 0
	for i := range s.Jobs {
		if s.Jobs[i].Status == JobRunning {
			n++
		}
	}
	return n
}

// LoseRunningJobs marks the running jobs as lost, for when their processes are
// gone and their results can no longer be read.
func (s *Sandbox) LoseRunningJobs() {
	for i := range s.Jobs {
		if s.Jobs[i].Status == JobRunning {
			s.Jobs[i].Status = JobLost
		}
	}
}
