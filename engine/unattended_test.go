package engine_test

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sandbar/engine"
	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

// busySandbox has a running job, and a preview on which nothing answers.
func busySandbox(t *testing.T, w *enginetest.World, lifetime time.Duration) workbench {
	eng := w.Open()
	row, err := eng.Create(t.Context(), engine.CreateOptions{Lifetime: lifetime})
	if err == nil {
		_, err = eng.Preview(t.Context(), row.Ref, engine.PreviewOptions{Port: 3000, Command: "sleep 600", Wait: time.Millisecond})
	}
	if err != nil {
		t.Fatal(err)
	}
	return workbench{w, t, w.Open(), row.Ref}
}

// refreshUnasked returns the time until a panel's next refresh.
func (b workbench) refreshUnasked() time.Duration {
	refreshed, err := b.eng.Refresh(b.t.Context(), engine.Scope{})
	if err = errors.Join(err, refreshed.Accounts[0].Err); err != nil {
		b.t.Fatal(err)
	}
	return refreshed.Next
}

// lookUnasked makes the other calls with which a panel keeps its screen current.
func (b workbench) lookUnasked() {
	ctx := b.t.Context()
	_, jobsErr := b.eng.ReconcileJobs(ctx, b.ref, false)
	_, healthErr := b.eng.PreviewHealth(ctx, b.ref, 3000, false)
	_, portsErr := b.eng.ListeningPorts(ctx, b.ref, false)
	if err := errors.Join(jobsErr, healthErr, portsErr); err != nil {
		b.t.Fatal(err)
	}
	if _, err := b.eng.Usage(ctx, b.ref); !errors.Is(err, providers.ErrUnsupported) && !errors.Is(err, engine.ErrPaused) {
		b.t.Fatalf("usage: %v", err)
	}
}

func TestADayOfRefreshesLeavesMostOfRailwaysFreePlan(t *testing.T) {
	b := busySandbox(t, onVendor(t, "railway"), time.Hour)
	b.Emulator.Record()
	var elapsed time.Duration
	for hour := time.Duration(1); hour <= 24; hour++ {
		// Only a refresh may cost anything, so the other calls need not come as often.
		for b.lookUnasked(); elapsed < hour*time.Hour; {
			elapsed += b.refreshUnasked()
		}
		spent := 0
		for _, exchange := range b.Emulator.Recorded() {
			if strings.Contains(exchange.URL.Path, "graphql") {
				spent++
			}
		}
		if allowed := 20 + 1/int(hour); spent == 0 || spent > allowed {
			t.Fatalf("hour %d took %d of the plan's 100 requests, want at most %d", hour, spent, allowed)
		}
		b.Emulator.Record()
	}
}

func TestAnUnattendedPanelLetsASandboxSleep(t *testing.T) {
	idleLimits := map[string]time.Duration{"gitterm": 30 * time.Minute, "aws": 30 * time.Minute, "opencomputer": time.Hour}
	enginetest.Each(t, slices.Collect(maps.Keys(idleLimits)), func(t *testing.T, w *enginetest.World) {
		b := busySandbox(t, w, time.Hour)
		for _, want := range []model.State{model.Running, model.Paused, model.Paused} {
			w.Emulator.Elapse(b.ref.ID, idleLimits[path.Base(t.Name())]*3/5)
			b.refreshUnasked()
			b.lookUnasked()
			b.refreshUnasked()
			if got := liveRows(t, b.eng)[0].State; got != want {
				t.Fatalf("the sandbox is %s, want %s", got, want)
			}
		}
	})
}

func TestAFollowerLeavesAPauseMadeElsewhere(t *testing.T) {
	b := newWorkbench(t, onVendor(t, "opencomputer"))
	options := commandOf("while echo up; do sleep 0.1; done")
	pause := sync.OnceFunc(func() {
		request := httptest.NewRequest(http.MethodPost, b.Emulator.URL+"/api/sandboxes/"+b.ref.ID+"/hibernate", nil)
		request.Header.Set("X-API-Key", b.Emulator.Account("").Key.Reveal())
		b.Emulator.ServeHTTP(httptest.NewRecorder(), request)
	})
	options.Output = onOutput(func(string) { pause() })
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if _, err := b.eng.Exec(ctx, b.ref, options); !errors.Is(err, engine.ErrPaused) {
		t.Errorf("following gave %v", err)
	}
}

func TestAnUnclaimedSandboxIsShownAndLeftAlone(t *testing.T) {
	w := onVendor(t, "opencomputer")
	w.Configure(`{"limits":{"maxSandboxes":1}}`)
	w.Emulator.Inject(isCreate, 1, emulate.LoseReply)
	if _, err := w.Open().Create(t.Context(), engine.CreateOptions{}); !errors.Is(err, providers.ErrUnavailable) {
		t.Fatalf("create: %v", err)
	}
	eng, _ := w.Create()
	found, err := eng.Leftovers(t.Context())
	if err != nil || len(found.Items) != 2 || len(found.Swept(true, true)) != 1 || !strings.HasPrefix(found.Items[1].Reason, "unclaimed") {
		t.Fatalf("%+v, %v", found, err)
	}
	unclaimed := found.Items[1].Ref
	if _, err := eng.Exec(t.Context(), unclaimed, commandOf("true")); !errors.Is(err, providers.ErrForeign) {
		t.Errorf("running in it gave %v", err)
	}
	_, err = eng.Forget(unclaimed)
	if found, _ = eng.Leftovers(t.Context()); err != nil || len(found.Items) != 1 {
		t.Errorf("once forgotten: %+v, %v", found.Items, err)
	}
	if _, err := eng.Destroy(t.Context(), unclaimed); err != nil || len(w.Emulator.IDs()) != 1 {
		t.Errorf("destroying it by name left %v: %v", w.Emulator.IDs(), err)
	}
}
