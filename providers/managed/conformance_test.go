package managed_test

import (
	"testing"

	"sandbar/providers/managed"
	"sandbar/providers/managed/emulator"
	"sandbar/providers/providertest"
)

func TestEmulated(t *testing.T) {
	t.Parallel()
	providertest.Emulated(t, emulator.Emulator)
}

func TestLive(t *testing.T) { providertest.Live(t, managed.Definition) }
