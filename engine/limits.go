package engine

import (
	"fmt"
	"math"
	"slices"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

// checkLifetime refuses, and never clamps, a lifetime that is over a limit.
func (a *account) checkLifetime(lifetime time.Duration) error {
	asked := model.ShortDuration(lifetime)
	switch {
	case lifetime < time.Second:
		return fmt.Errorf("a lifetime must be at least a second, not %s", lifetime)
	case a.caps.MaxLifetime > 0 && lifetime > a.caps.MaxLifetime:
		return fmt.Errorf("a lifetime of %s is over %s's cap of %s", asked, a.Definition.Title, model.ShortDuration(a.caps.MaxLifetime))
	case lifetime > model.Minutes(a.limits.MaxLifetimeMinutes):
		return fmt.Errorf("a lifetime of %.0f minutes is over the limit of %d minutes: ask for less, or raise limits.maxLifetimeMinutes",
			math.Ceil(lifetime.Minutes()), a.limits.MaxLifetimeMinutes)
	}
	return nil
}

// checkUnbounded requires consent for a provider that never ends a sandbox.
func (a *account) checkUnbounded() error {
	var options struct {
		Allowed bool `json:"allowUnboundedLifetime"`
	}
	if err := providers.Decode(a.Account.Account, &options); err != nil || options.Allowed || a.caps.Expiry.Bounded() {
		return err
	}
	return fmt.Errorf("%s never ends a sandbox by itself, so a forgotten one bills until it is destroyed. To accept that, set %q to true on the account %s",
		a.Definition.Title, providers.UnboundedLifetimeField.Name, a.Name)
}

// checkPort refuses a port that the provider cannot expose.
func (a *account) checkPort(port int) error {
	lowest, highest := max(1, a.caps.MinPort), 65535
	if a.caps.MaxPort > 0 {
		highest = a.caps.MaxPort
	}
	switch {
	case port < lowest || port > highest:
		return fmt.Errorf("port %d is outside the range %d to %d that %s can expose", port, lowest, highest, a.Definition.Title)
	case slices.Contains(a.caps.ReservedPorts, port):
		return fmt.Errorf("port %d is reserved on %s; use another", port, a.Definition.Title)
	}
	return nil
}

// unaskedInterval is the least time between calls that nobody asked for, so that
// they use a fifth of the provider's request budget at most.
func (a *account) unaskedInterval() time.Duration {
	if a.caps.LifecycleCallsPerHour == 0 {
		return 0
	}
	return 5 * time.Hour / time.Duration(a.caps.LifecycleCallsPerHour)
}
