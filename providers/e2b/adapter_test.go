package e2b_test

import (
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/e2b"
	"sandbar/providers/e2b/emulator"
	"sandbar/providers/emulate"
	"sandbar/providers/providertest"
)

func TestKeysGoOnlyOverHTTPS(t *testing.T) {
	for _, variable := range []string{"E2B_API_URL", "E2B_SANDBOX_URL"} {
		providertest.WantRefused(t, e2b.Definition, "", map[string]string{variable: "http://example.invalid"}, variable)
	}
}

func TestCreateIsWhatGittermExpects(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work")
	f.Record()
	info, err := f.Adapter.Get(t.Context(), f.Create(f.Spec()))
	f.Want(err, nil)
	f.WantSent(`"templateID":"base"`, `"timeout":1200`, `"autoPause":false`, `"allowPublicTraffic":false`,
		`"gitterm_account":"work"`, `"gitterm_workload":"sandbox"`, `"gitterm_expires_at":"2`)
	if info.Resources != (providers.Resources{CPUCores: 2, MemoryMiB: 512}) || math.Abs(info.HourlyUSD-0.1089) > 1e-9 {
		t.Errorf("got %+v", info)
	}
}

func TestCreateFailuresAreToldApart(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work", providertest.WithFields(`{"template":"absent"}`))
	create := func() error {
		_, err := f.Adapter.Create(t.Context(), f.Spec())
		return err
	}
	if err := create(); err == nil || !strings.Contains(err.Error(), "'absent'") {
		t.Errorf("an unknown template gave %v", err)
	}
	f.Answer(http.StatusTooManyRequests, `{"code":429,"message":"you have reached the maximum number of concurrent E2B sandboxes (20)"}`)
	f.Want(create(), providers.ErrQuota)
	f.Answer(http.StatusTooManyRequests, `{"code":429,"message":"Rate limit exceeded"}`)
	f.Want(create(), providers.ErrRateLimited)
}

func TestLookups(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work")
	f.Answer(http.StatusNotFound, `{"code":404,"message":"validation error: no matching operation was found"}`)
	_, err := f.Adapter.Get(t.Context(), "i1")
	f.Want(err, providers.ErrRefused)

	f.Answer(http.StatusOK, `{"sandboxID":"i1","state":"migrating","metadata":{"gitterm_account":"work","gitterm_workload":"sandbox"}}`)
	if info, err := f.Adapter.Get(t.Context(), "i1"); err != nil || info.State != model.Pending || info.Detail != "migrating" {
		t.Errorf("an unknown state gave %+v, %v", info, err)
	}
}

func TestEachSandboxHasAHostOfItsOwnByDefault(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work", func(account *providers.Account) {
		env := map[string]string{"E2B_API_URL": account.Host.Getenv("E2B_API_URL")}
		account.Host.Getenv = func(name string) string { return env[name] }
	})
	id := f.Create(f.Spec())
	f.Record()
	f.Sh(id, "true")
	if host := f.Recorded()[0].Host; !strings.HasPrefix(host, "49983-"+id+".") {
		t.Errorf("the command went to %s", host)
	}
}

func TestAPrivatePreviewMovesNoDeadline(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work")
	id := f.Create(f.Spec())
	f.Elapse(id, 19*time.Minute)
	before, _ := f.Adapter.Get(t.Context(), id)
	_, err := f.NewProcess().Port(t.Context(), id, 3000, providers.Private)
	f.Want(err, nil)
	if after, _ := f.Adapter.Get(t.Context(), id); !after.ExpiresAt.Equal(before.ExpiresAt) {
		t.Errorf("the deadline moved from %s to %s", before.ExpiresAt, after.ExpiresAt)
	}
}

func TestExtendingAPausedSandboxDoesNotReportItGone(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work")
	id := f.Create(f.Spec())
	f.Want(f.NewProcess().(providers.Pauser).Pause(t.Context(), id), nil)
	f.Want(f.Client().Extend(t.Context(), id, time.Now().Add(time.Hour)), providers.ErrNotRunning)
}

func TestAScriptEndsWhenItsCallerLeaves(t *testing.T) {
	providertest.NewFixture(t, emulator.Emulator, "work").WantAbandonedScriptEnded()
}

func TestAPreviewThatCrossesAPauseRestoresIt(t *testing.T) {
	t.Parallel()
	f := providertest.NewFixture(t, emulator.Emulator, "e2b")
	id := f.Create(f.Spec())
	elsewhere, paused := f.NewProcess().(providers.Pauser), make(chan error, 1)
	f.Inject(emulate.Path("/connect"), 1, func(w http.ResponseWriter, r *http.Request, vendor http.Handler) {
		paused <- elsewhere.Pause(t.Context(), id)
		vendor.ServeHTTP(w, r)
	})
	_, err := f.Adapter.Port(t.Context(), id, 3000, providers.Private)
	f.Want(err, providers.ErrNotRunning)
	f.Want(<-paused, nil)
	if info, err := f.Adapter.Get(t.Context(), id); err != nil || info.State != model.Paused {
		t.Errorf("the sandbox is %s: %v", info.State, err)
	}
}
