package opencomputer_test

import (
	"testing"

	"sandbar/providers/opencomputer"
	"sandbar/providers/opencomputer/emulator"
	"sandbar/providers/providertest"
)

func TestEmulated(t *testing.T) {
	t.Parallel()
	// Saying so excuses the two lookups of a new process: state and tags, side by side.
	providertest.Emulated(t, emulator.Emulator, func(target *providertest.Target) { target.WarmRunRequests, target.MarksAfterCreate = 1, true })
}

func TestLive(t *testing.T) { providertest.Live(t, opencomputer.Definition) }
