package e2b_test

import (
	"testing"

	"sandbar/providers/e2b"
	"sandbar/providers/e2b/emulator"
	"sandbar/providers/providertest"
)

func TestEmulated(t *testing.T) { providertest.Emulated(t, emulator.Emulator) }

func TestLive(t *testing.T) { providertest.Live(t, e2b.Definition) }
