package managed_test

import (
	"testing"

	"sandbar/providers/emulate"
	"sandbar/providers/managed"
	"sandbar/providers/managed/emulator"
	"sandbar/providers/providertest"
)

func TestEmulated(t *testing.T) {
	t.Parallel()
	providertest.Emulated(t, emulator.Emulator)
}

// Railway differs from AWS only in its name.
func TestEveryProviderBehindGitterm(t *testing.T) {
	for _, provider := range []string{"aws", "boat", "daytona", "e2b", "exedev", "vercel"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			s := emulate.Start(t, emulator.For(provider))
			target := providertest.Target{Definition: managed.Definition, Account: s.Account(s.URL).Named("hosted", t.TempDir()), Server: s}
			providertest.Run(t, target)
		})
	}
}

func TestLive(t *testing.T) { providertest.Live(t, managed.Definition) }
