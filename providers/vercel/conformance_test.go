package vercel_test

import (
	"testing"

	"sandbar/providers/providertest"
	"sandbar/providers/vercel"
	"sandbar/providers/vercel/emulator"
)

func TestEmulated(t *testing.T) { providertest.Emulated(t, emulator.Emulator) }

func TestLive(t *testing.T) { providertest.Live(t, vercel.Definition) }
