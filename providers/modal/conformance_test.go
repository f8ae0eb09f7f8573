package modal_test

import (
	"testing"

	"sandbar/providers"
	"sandbar/providers/modal"
	"sandbar/providers/modal/emulator"
	"sandbar/providers/providertest"
	"sandbar/providers/wire"
)

// requireLoopback comes before every use of the SDK, whose default is the real service.
func requireLoopback(t *testing.T, account providers.Account) {
	t.Helper()
	if server, err := wire.ParseOrigin(account.Host.Getenv("MODAL_SERVER_URL")); err != nil || !wire.IsLoopback(server.Hostname()) {
		t.Fatal("refusing to start without a MODAL_SERVER_URL on this machine")
	}
}

func TestEmulated(t *testing.T) {
	t.Parallel()
	providertest.Emulated(t, emulator.Emulator, func(target *providertest.Target) {
		requireLoopback(t, target.Account)
		// The start, its output and a wait; on a slow machine, also two looks at the sandbox.
		target.WarmRunRequests = 5
	})
}

func TestLive(t *testing.T) { providertest.Live(t, modal.Definition) }
