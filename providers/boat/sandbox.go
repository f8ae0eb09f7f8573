package boat

import (
	"cmp"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

// machine returns a size's resources and list price, or zeros for an unknown one.
func machine(size string) (providers.Resources, float64) {
	const usdPerCoreHour = 0.009
	cores := map[string]int{"small": 2, "default": 4, "large": 8}[size]
	return providers.Resources{CPUCores: float64(cores), MemoryMiB: cores * 2048}, float64(cores) * usdPerCoreHour
}

// sizeFor returns the smallest size that holds a request, or the account's for none.
func (a *adapter) sizeFor(wanted providers.Resources) (string, error) {
	if wanted == (providers.Resources{}) {
		return a.Size, nil
	}
	for _, size := range []string{"small", "default", "large"} {
		if has, _ := machine(size); has.CPUCores >= wanted.CPUCores && has.MemoryMiB >= wanted.MemoryMiB {
			return size, nil
		}
	}
	return "", providers.Errorf(providers.ErrUnsent, "Boat's largest size is 8 vCPUs and 16384 MiB")
}

type sandbox struct {
	ID            string     `json:"id"`
	Name          string     `json:"name"`
	State         string     `json:"state"`
	Error         string     `json:"error"`
	Type          string     `json:"type"`
	Access        string     `json:"access"`
	CreatedAt     model.Time `json:"createdAt"`
	ArchiveAfter  model.Time `json:"archiveAfter"`
	StoppedAt     model.Time `json:"stoppedAt"`
	DataExpiredAt model.Time `json:"dataExpiredAt"`
}

// cancelled is the state of a create that Boat gave up. Nothing is left of it.
const cancelled = "cancelled"

// describe reports whether the sandbox is the account's, and remembers it if so.
func (a *adapter) describe(s sandbox) (providers.Info, bool) {
	info := providers.Info{ID: s.ID, State: model.Pending, CreatedAt: s.CreatedAt.Time, ExpiresAt: s.ArchiveAfter.Time}
	// A teammate's sandbox is listed too, and their account may have our name.
	if !providers.DescribeName(a.account, s.Name, &info) || cmp.Or(s.Access, "owner") != "owner" {
		a.seen.Forget(s.ID)
		return providers.Info{}, false
	}
	info.Resources, info.HourlyUSD = machine(s.Type)
	switch s.State {
	case "init", "provisioning", "provisioned", "cloning":
	case "ready", "idle", "running":
		info.State = model.Running
	case "archiving":
		info.Detail = "pausing"
	case "archived":
		if s.DataExpiredAt.IsZero() {
			info.State, info.Archived = model.Paused, s.stoppedAtDeadline()
		} else {
			info.Broken, info.Detail = true, "archived, and Boat has erased its files"
		}
	case "error":
		info.Broken, info.Detail = true, a.api.Scrub(cmp.Or(s.Error, "failed"))
	default:
		info.Detail = a.api.Scrub(s.State)
	}
	a.seen.Put(s.ID, info)
	return info, true
}

// stoppedAtDeadline tells an expiry from a pause that someone asked for. In
// doubt it is a pause, since cleanup destroys what has expired.
func (s sandbox) stoppedAtDeadline() bool {
	stopped := s.StoppedAt.Time
	if stopped.IsZero() {
		stopped = time.Now()
	}
	return !s.ArchiveAfter.IsZero() && !stopped.Before(s.ArchiveAfter.Time)
}
