package emulator

import (
	"testing"

	"sandbar/providers/emulate"
	"sandbar/providers/providertest"
)

func TestRealTRPCClient(t *testing.T) {
	if !providertest.Isolate(t) {
		return
	}
	s := emulate.Start(t, Emulator)
	token := s.Account(s.URL).Secrets[0].Reveal()
	if got := providertest.Node(t, "trpc", "testdata/client.mjs", "SERVER="+s.URL, "TOKEN="+token); got != "single\nbatch\n" {
		t.Errorf("the client printed %q", got)
	}
}
