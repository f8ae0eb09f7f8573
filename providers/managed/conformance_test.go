package managed_test

import (
	"testing"

	"sandbar/providers"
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
			if provider != "boat" {
				// Only Boat has file limits of its own, and large files are slow.
				can := managed.Definition.Capabilities(target.Account)
				can.MaxWrite, can.MaxRead = 1<<16, 1<<16
				target.Definition.Capabilities = func(providers.Account) providers.Capabilities { return can }
			}
			providertest.Run(t, target)
		})
	}
}

func TestLive(t *testing.T) { providertest.Live(t, managed.Definition) }
