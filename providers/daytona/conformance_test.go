package daytona_test

import (
	"testing"

	"sandbar/providers/daytona"
	"sandbar/providers/daytona/emulator"
	"sandbar/providers/providertest"
)

func TestEmulated(t *testing.T) { providertest.Emulated(t, emulator.Emulator) }

func TestLive(t *testing.T) { providertest.Live(t, daytona.Definition) }
