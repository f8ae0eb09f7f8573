package engine

import (
	"fmt"
	"path/filepath"
	"strconv"

	"sandbar/model"
	"sandbar/records"
)

// claimName returns the checkout's name, numbered if one of its sandboxes has that
// or is about to. No other create gets it until letGo, which follows the record.
func (e *Engine) claimName(acct *account) (name string, letGo func(), err error) {
	base := filepath.Base(e.checkout.Root)
	var taken map[string]bool
	for n := 1; ; n++ {
		if name = base; n > 1 {
			name += "-" + strconv.Itoa(n)
		}
		if taken[name] {
			continue
		}
		letGo, err = records.TryLock(filepath.Join(e.paths.State, "locks", "name-"+model.HashText(e.checkout.Root + "/" + name)[:16]))
		if err != nil {
			return "", nil, fmt.Errorf("choose a name: %w", err)
		} else if letGo == nil {
			continue
		}
		// Read under the lock: its last holder may have just written a record.
		if taken = e.takenNames(acct); !taken[name] {
			return name, letGo, nil
		}
		letGo()
	}
}

// takenNames includes those of interrupted creates, whose sandboxes may yet be found.
func (e *Engine) takenNames(acct *account) map[string]bool {
	taken := map[string]bool{}
	intents, _ := e.intents(acct)
	for _, made := range intents {
		taken[made.Record.Name] = taken[made.Record.Name] || e.inCheckout(made.Record.Project)
	}
	listing, _ := e.List(Scope{})
	for _, row := range listing.Rows {
		taken[row.Name] = true
	}
	return taken
}
