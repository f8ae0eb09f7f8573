package model

import "time"

// Limits caps what may be started on one account.
type Limits struct {
	MaxSandboxes           int `json:"maxSandboxes"`
	MaxLifetimeMinutes     int `json:"maxLifetimeMinutes"`
	DefaultLifetimeMinutes int `json:"defaultLifetimeMinutes"`
	// MaxJobMinutes is 0 where a job may run until its sandbox ends.
	MaxJobMinutes int `json:"maxJobMinutes"`
}

// DefaultLimits returns the limits of an account that sets none. Sandboxes on
// this machine bill nothing, so theirs are looser.
func DefaultLimits(onThisMachine bool) Limits {
	if onThisMachine {
		return Limits{MaxSandboxes: 20, MaxLifetimeMinutes: 24 * 60, DefaultLifetimeMinutes: 24 * 60}
	}
	return Limits{MaxSandboxes: 2, MaxLifetimeMinutes: 60, DefaultLifetimeMinutes: 30, MaxJobMinutes: 30}
}

// Over returns l with each limit that it leaves unset taken from defaults.
func (l Limits) Over(defaults Limits) Limits {
	if l.MaxSandboxes == 0 {
		l.MaxSandboxes = defaults.MaxSandboxes
	}
	if l.MaxLifetimeMinutes == 0 {
		l.MaxLifetimeMinutes = max(defaults.MaxLifetimeMinutes, l.DefaultLifetimeMinutes)
	}
	if l.DefaultLifetimeMinutes == 0 {
		l.DefaultLifetimeMinutes = min(defaults.DefaultLifetimeMinutes, l.MaxLifetimeMinutes)
	}
	if l.MaxJobMinutes == 0 {
		l.MaxJobMinutes = defaults.MaxJobMinutes
	}
	return l
}

// Minutes converts a count of minutes to a duration.
func Minutes[N int | float64](n N) time.Duration {
	return time.Duration(float64(n) * float64(time.Minute))
}
