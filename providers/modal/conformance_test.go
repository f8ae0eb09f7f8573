package modal_test

import (
	"testing"

	"sandbar/providers/modal"
	"sandbar/providers/modal/emulator"
	"sandbar/providers/providertest"
)

func TestEmulated(t *testing.T) {
	t.Parallel()
	// Start, two streams and a wait, and a look at the sandbox if the start is slow.
	providertest.Emulated(t, emulator.Emulator, func(target *providertest.Target) { target.WarmRunRequests = 6 })
}

func TestLive(t *testing.T) { providertest.Live(t, modal.Definition) }
