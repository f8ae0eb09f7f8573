package engine_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"sandbar/engine"
	"sandbar/engine/enginetest"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

func TestSettingsReachEachProvider(t *testing.T) {
	t.Parallel()
	// What each gives for 1.5 cores and 5000 MiB. The others take no size.
	sizes := map[string]providers.Resources{
		"docker": {CPUCores: 1.5, MemoryMiB: 5000}, "modal": {CPUCores: 1.5, MemoryMiB: 5000}, "daytona": {CPUCores: 2, MemoryMiB: 5120},
		"vercel": {CPUCores: 3, MemoryMiB: 6144}, "boat": {CPUCores: 4, MemoryMiB: 8192}, "opencomputer": {CPUCores: 2, MemoryMiB: 8192},
	}
	// These report nothing back, so their requests are read.
	requests := map[string]string{"exedev": "--cpu=2 --memory=5GB", "opencomputer": `"timeout":1020`}
	check := func(t *testing.T, w *enginetest.World, provider string) {
		w.Configure(`{"settings":{"cpuCores":1.5,"memoryMib":5000,"sandboxTimeoutMs":1020000}}`)
		if w.Emulator != nil {
			w.Emulator.Record()
		}
		began := time.Now()
		eng, row := w.Create()
		if _, err := eng.Refresh(t.Context(), engine.Scope{}); err != nil {
			t.Fatal(err)
		}
		row, _ = eng.Row(row.Ref)
		caps, seen := eng.Capabilities(row.Ref), row.Note.Observed
		want, sized := sizes[provider]
		if got := (providers.Resources{CPUCores: seen.CPUCores, MemoryMiB: seen.MemoryMiB}); sized && got != want || caps.Resources != (sized || provider == "exedev") {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if text := requests[provider]; text != "" && !slices.ContainsFunc(w.Emulator.Recorded(), func(e emulate.Exchange) bool { return strings.Contains(string(e.Body), text) }) {
			t.Errorf("no request holds %s", text)
		}
		const lifetime, slack = 17 * time.Minute, 2 * time.Second
		if end := row.Deadline(); end.Before(began.Add(lifetime-slack)) || end.After(time.Now().Add(lifetime+slack)) || caps.Expiry.Bounded() == row.ExpiresAt.IsZero() {
			t.Errorf("it ends after %s, and the provider says %v", end.Sub(began), row.ExpiresAt)
		}
	}
	enginetest.Each(t, append(enginetest.Vendors(), "local", "docker"), func(t *testing.T, w *enginetest.World) {
		check(t, w, t.Name()[strings.LastIndex(t.Name(), "/")+1:])
	})
}

func TestTooLargeASizeIsRefusedByName(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, []string{"boat", "opencomputer", "vercel", "daytona"}, func(t *testing.T, w *enginetest.World) {
		for name, settings := range map[string]string{"cpuCores 64": `"cpuCores":64`, "memoryMib 999999": `"memoryMib":999999`, "cpuCores is 1e+30": `"cpuCores":1e30`} {
			w.Configure(`{"settings":{` + settings + `}}`)
			if _, err := w.Open().Create(t.Context(), engine.CreateOptions{}); err == nil || !strings.Contains(err.Error(), name) || len(w.Emulator.IDs()) > 0 {
				t.Errorf("%s: %v", settings, err)
			}
		}
	})
}
