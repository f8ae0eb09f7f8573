package model

// Origin says what made a sandbox.
type Origin string

// The origins of a sandbox. One that sandbar did not make has none.
const (
	FromElsewhere Origin = ""
	FromCreate    Origin = "create"
	FromRun       Origin = "run"
	FromPanel     Origin = "panel"
	FromMCP       Origin = "mcp"
	FromAgent     Origin = "agent"
)

// Note is what only sandbar knows of a sandbox.
type Note struct {
	Origin Origin `json:"origin,omitzero"`
	// Token is the mark that the sandbox was created with.
	Token string `json:"token,omitzero"`
	// Twin marks a second sandbox from one create, whose request was repeated on the way.
	Twin bool `json:"twin,omitzero"`
	// Deadline is when the sandbox should end, where its provider will not end it.
	Deadline Time `json:"deadline,omitzero"`
	// PausesAtDeadline means that the provider keeps the sandbox past its deadline.
	PausesAtDeadline bool `json:"pausesAtDeadline,omitzero"`
	// KeyFingerprint is a salted hash of a key that is known to see the sandbox.
	KeyFingerprint string `json:"keyFingerprint,omitzero"`
	// Recipe is a salted hash of the account's fields and the resources that the
	// sandbox was made with.
	Recipe string `json:"recipe,omitzero"`
	// Settings are those resolved when the sandbox was made.
	Settings *Settings `json:"settings,omitzero"`
	// Agent is set for a sandbox that `sandbar agent` made.
	Agent *Agent `json:"agent,omitzero"`
	// StartedFrom is the id of the snapshot that the sandbox was made from.
	StartedFrom string        `json:"startedFrom,omitzero"`
	Observed    Observed      `json:"observed,omitzero"`
	Final       FinalSnapshot `json:"final,omitzero"`
}

// Observed is what a provider last said of a sandbox that its record has no
// field for.
type Observed struct {
	Agent    bool `json:"agent,omitzero"`
	Broken   bool `json:"broken,omitzero"`
	Archived bool `json:"archived,omitzero"`
	// EndsWhilePaused means that the provider kept a deadline through a pause.
	EndsWhilePaused bool `json:"endsWhilePaused,omitzero"`
	// Unclaimed means that the sandbox may be a stranger's.
	Unclaimed bool    `json:"unclaimed,omitzero"`
	Detail    string  `json:"detail,omitzero"`
	CPUCores  float64 `json:"cpuCores,omitzero"`
	MemoryMiB int     `json:"memoryMib,omitzero"`
	// HourlyUSD is the list price, or 0 when it is unknown.
	HourlyUSD float64 `json:"hourlyUsd,omitzero"`
}
