package model

// Health is how a previewed port stands.
type Health struct {
	State HealthState `json:"state"`
	// Status is the HTTP status of the answer, or 0 for none.
	Status int `json:"status,omitzero"`
	// Advice says what is wrong and what helps. It is empty for a healthy port.
	Advice string `json:"advice,omitzero"`
}

// HealthState is a word for a Health, fit to be shown.
type HealthState string

// The states of a previewed port.
const (
	Healthy      HealthState = "ready"
	NotListening HealthState = "nothing listening"
	AuthRefused  HealthState = "auth refused"
	// HostBlocked is a dev server that answers only to names it has been told of.
	HostBlocked   HealthState = "host blocked"
	SandboxPaused HealthState = "sandbox paused"
	SandboxGone   HealthState = "sandbox gone"
	Unreachable   HealthState = "unreachable"
	// NotChecked is a port that was left alone, since asking keeps its sandbox awake.
	NotChecked HealthState = "not checked"
)

// Listener is a TCP port on which something listens in a sandbox.
type Listener struct {
	Port int `json:"port"`
	// LoopbackOnly means that it is bound to localhost alone.
	LoopbackOnly bool `json:"loopbackOnly"`
}
