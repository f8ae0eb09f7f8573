package engine_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

func onVendor(t *testing.T, provider string) *enginetest.World {
	t.Helper()
	t.Parallel()
	w := enginetest.New(t)
	w.Use(provider)
	return w
}

func isCreate(r *http.Request) bool {
	return r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/sandboxes")
}

func everyRequest(*http.Request) bool { return true }

func liveRows(t *testing.T, eng *engine.Engine) []model.Row {
	t.Helper()
	listing, err := eng.List(engine.Scope{AllProjects: true})
	if err != nil {
		t.Fatal(err)
	}
	return listing.Rows
}

func TestTheSandboxLimitHoldsAmongConcurrentCreators(t *testing.T) {
	enginetest.Each(t, []string{"local", "e2b"}, func(t *testing.T, w *enginetest.World) {
		w.Configure(`{"limits":{"maxSandboxes":3}}`)
		var made, refused atomic.Int32
		var wg sync.WaitGroup
		for range 8 {
			eng := w.Open()
			wg.Go(func() {
				switch _, err := eng.Create(t.Context(), engine.CreateOptions{}); {
				case err == nil:
					made.Add(1)
				case errors.Is(err, engine.ErrLimit):
					refused.Add(1)
				default:
					t.Error(err)
				}
			})
		}
		wg.Wait()
		if made.Load() != 3 || refused.Load() != 5 {
			t.Fatalf("%d made and %d refused, want 3 and 5", made.Load(), refused.Load())
		}

		eng := w.Open()
		for _, row := range liveRows(t, eng) {
			if _, err := eng.Find(row.Name); err != nil {
				t.Error(err)
			}
		}
		waiter := w.Caller()
		var once sync.Once
		waiter.Report = func(notice engine.Notice) {
			if strings.HasPrefix(notice.Text, "waiting for one of") {
				once.Do(func() { _, _ = eng.Destroy(t.Context(), liveRows(t, eng)[0].Ref) })
			}
		}
		if _, err := eng.As(waiter).Create(t.Context(), engine.CreateOptions{WaitForSlot: true}); err != nil || len(liveRows(t, eng)) != 3 {
			t.Errorf("waiting for a slot: %v", err)
		}
	})
}

func TestCreatesThatOverlapGetDifferentNames(t *testing.T) {
	w := onVendor(t, "e2b")
	var inner model.Row
	outer, err := w.Open().As(engine.Caller{Ask: func(context.Context, approval.Request) (approval.Decision, error) {
		_, inner = w.Create()
		return approval.Once, nil
	}}).Create(t.Context(), engine.CreateOptions{})
	if err != nil || inner.Name != outer.Name+"-2" {
		t.Errorf("named %q and %q: %v", outer.Name, inner.Name, err)
	}
}

func TestNobodyIsAskedAboutACreateThatALimitRefuses(t *testing.T) {
	w := onVendor(t, "e2b")
	w.Configure(`{"limits":{"maxSandboxes":1}}`)
	eng, _ := w.Create()
	_, err := eng.As(engine.Caller{Ask: func(_ context.Context, request approval.Request) (approval.Decision, error) {
		t.Errorf("asked: %s", request.Question)
		return approval.Once, nil
	}}).Create(t.Context(), engine.CreateOptions{})
	if !errors.Is(err, engine.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestARunGivesUpItsOldSandboxOnlyOnceTheNewOneIsApproved(t *testing.T) {
	w := onVendor(t, "daytona")
	options := engine.RunOptions{ExecOptions: commandOf("true")}
	w.Configure(`{"limits":{"maxSandboxes":1}}`)
	if _, err := w.Open().Run(t.Context(), options); err != nil {
		t.Fatal(err)
	}
	old := w.Emulator.IDs()
	w.Configure(`{"limits":{"maxSandboxes":1},"settings":{"cpuCores":2}}`)
	for _, answer := range []approval.Decision{approval.Deny, approval.Once} {
		asked := 0
		_, err := w.Open().As(engine.Caller{Ask: func(_ context.Context, request approval.Request) (approval.Decision, error) {
			if request.Action == approval.Provision {
				asked++
			}
			return answer, nil
		}}).Run(t.Context(), options)
		denied, now := answer == approval.Deny, w.Emulator.IDs()
		if asked != 1 || len(now) != 1 || slices.Equal(now, old) != denied || (err != nil) != denied {
			t.Errorf("%s: asked %d times, and %v became %v: %v", answer, asked, old, now, err)
		}
	}
}

func TestASessionsChildrenAreLimited(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t)
	w.Configure(`{"settings":{"maxConcurrentChildSessions":1,"maxTotalChildSessions":2}}`)
	agent := w.Open().As(engine.Caller{Origin: model.FromMCP, Session: "one"})
	for range 2 {
		child, err := agent.Create(t.Context(), engine.CreateOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := agent.Create(t.Context(), engine.CreateOptions{}); err == nil || !strings.Contains(err.Error(), "ChildSessions") {
			t.Errorf("a second child at once: %v", err)
		}
		if _, err := agent.Destroy(t.Context(), child.Ref); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := agent.Create(t.Context(), engine.CreateOptions{WaitForSlot: true}); err == nil || !strings.Contains(err.Error(), "maxTotalChildSessions") {
		t.Errorf("a third child in all: %v", err)
	}
	if _, err := agent.As(engine.Caller{Origin: model.FromMCP, Session: "two"}).Create(t.Context(), engine.CreateOptions{}); err != nil {
		t.Errorf("another session: %v", err)
	}
}

func TestWhatIsRefusedNeverReachesTheProvider(t *testing.T) {
	w := onVendor(t, "e2b")
	var requests atomic.Int32
	w.Emulator.Inject(func(*http.Request) bool { return requests.Add(1) < 0 }, emulate.Always, emulate.Drop)
	eng := w.Open()
	if _, err := eng.Create(t.Context(), engine.CreateOptions{Lifetime: 61 * time.Minute}); err == nil || !strings.Contains(err.Error(), "maxLifetimeMinutes") {
		t.Errorf("a long lifetime: %v", err)
	}
	if _, err := eng.As(engine.Caller{}).Create(t.Context(), engine.CreateOptions{}); !errors.Is(err, approval.ErrNeeded) {
		t.Errorf("nobody to ask: %v", err)
	}
	privateOnly := engine.Caller{Ask: func(_ context.Context, request approval.Request) (approval.Decision, error) {
		if request.Action == approval.Public {
			return approval.Deny, nil
		}
		return approval.Once, nil
	}}
	if _, err := eng.As(privateOnly).Create(t.Context(), engine.CreateOptions{Public: true}); !errors.Is(err, approval.ErrDenied) {
		t.Errorf("public previews denied: %v", err)
	}
	if requests.Load() != 0 {
		t.Errorf("%d requests reached the provider", requests.Load())
	}
}

func TestAFailureAfterCreateDestroysTheSandbox(t *testing.T) {
	w := onVendor(t, "e2b")
	eng := w.Open()
	w.Emulator.Inject(emulate.Path("Process/Start"), 1, emulate.Status(http.StatusBadRequest))
	if _, err := eng.Create(t.Context(), engine.CreateOptions{}); err == nil {
		t.Fatal("the create succeeded")
	}
	ctx, cancel := context.WithCancel(t.Context())
	w.Emulator.Inject(isCreate, 1, emulate.LoseReplyIf(func() bool { cancel(); return true }))
	if _, err := eng.Create(ctx, engine.CreateOptions{}); !errors.Is(err, context.Canceled) {
		t.Fatalf("a cancelled create gave %v", err)
	}
	if all, _ := eng.List(engine.Scope{AllProjects: true, Gone: true}); len(w.Emulator.IDs()) != 0 || len(all.Rows) != 0 {
		t.Errorf("left behind: %v at the provider, %d records", w.Emulator.IDs(), len(all.Rows))
	}
}

func TestALostCreateIsFoundAndKnownAsOurs(t *testing.T) {
	w := onVendor(t, "e2b")
	eng := w.Open()
	var created atomic.Bool
	w.Emulator.Inject(isCreate, 1, emulate.LoseReplyIf(func() bool { return !created.Swap(true) }))
	w.Emulator.Inject(func(*http.Request) bool { return created.Load() }, 1, emulate.Status(http.StatusUnauthorized))
	if _, err := eng.Create(t.Context(), engine.CreateOptions{Name: "lost"}); !errors.Is(err, providers.ErrUnavailable) {
		t.Fatalf("got %v", err)
	}
	found, err := w.Open().Leftovers(t.Context())
	if err != nil || len(found.Items) != 1 || len(w.Emulator.IDs()) != 1 {
		t.Fatalf("%+v, %v", found, err)
	}
	if item := found.Items[0]; item.Name != "lost" || item.Sweep != model.SweepHealthy || string(item.Project) != w.Dir {
		t.Errorf("found as %+v", item)
	}
}

func TestOnlyTheKeyThatMadeASandboxCanDeclareItGone(t *testing.T) {
	w := onVendor(t, "e2b")
	eng, row := w.Create()
	made := string(w.Emulator.Account(w.Emulator.URL).Config())
	team := w.Emulator

	// The same account name now leads to another team, which has never heard of it.
	w.Use("e2b")
	other := strings.Replace(made, `"apiKey":"`, `"apiKey":"other-`, 1)
	w.AddAccount("e2b", other)
	w.Emulator.Inject(everyRequest, emulate.Always, func(rw http.ResponseWriter, r *http.Request, vendor http.Handler) {
		r.Header.Set("X-API-Key", strings.TrimPrefix(r.Header.Get("X-API-Key"), "other-"))
		vendor.ServeHTTP(rw, r)
	})
	refreshed, _ := eng.Refresh(t.Context(), engine.Scope{})
	if _, err := eng.Destroy(t.Context(), row.Ref); !errors.Is(err, engine.ErrUnconfirmed) || !errors.Is(refreshed.Accounts[0].Err, engine.ErrUnconfirmed) {
		t.Errorf("destroy: %v; refresh: %+v", err, refreshed.Accounts)
	}
	if rows := liveRows(t, eng); len(rows) != 1 || rows[0].State != model.Running {
		t.Fatalf("rows: %+v", rows)
	}

	w.AddAccount("e2b", made)
	for name, value := range team.Account(team.URL).Env {
		w.Setenv(name, value)
	}
	team.Elapse(row.ID, time.Hour)
	if _, err := eng.Refresh(t.Context(), engine.Scope{}); err != nil || len(liveRows(t, eng)) != 0 {
		t.Errorf("its own key did not find it gone: %v", err)
	}
}

func TestAFailingProviderNeverEndsASandbox(t *testing.T) {
	w := onVendor(t, "e2b")
	eng, row := w.Create()
	for _, status := range []int{http.StatusUnauthorized, http.StatusNotFound} {
		w.Emulator.Inject(everyRequest, 2, emulate.Status(status))
		refreshed, _ := eng.Refresh(t.Context(), engine.Scope{})
		if _, err := eng.Destroy(t.Context(), row.Ref); err == nil || refreshed.Accounts[0].Err == nil || len(liveRows(t, eng)) != 1 {
			t.Errorf("status %d: destroy %v, refresh %+v", status, err, refreshed.Accounts)
		}
	}
}

func TestLeftoversAreSortedByWhoMadeThem(t *testing.T) {
	w := onVendor(t, "exedev")
	w.Configure(`{"limits":{"maxSandboxes":5}}`)
	w.AddAccount("broken", `{"provider":"e2b","apiKey":"{env:UNSET}"}`)
	eng, teammates := w.Create()
	for _, options := range []engine.CreateOptions{{Name: "healthy"}, {Name: "late", Lifetime: time.Second}} {
		if _, err := eng.Create(t.Context(), options); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(os.RemoveAll(eng.Paths().SandboxState(teammates.Ref)),
		os.Remove(eng.Paths().Records+"/direct-exedev-exedev-"+teammates.ID+".json")); err != nil {
		t.Fatal(err)
	}
	late, _ := eng.Find("late")
	time.Sleep(time.Until(late.Deadline()))
	if !late.ExpiresAt.IsZero() {
		t.Error("a deadline that only sandbar enforces went into expiresAt")
	}

	found, err := eng.Leftovers(t.Context())
	var got []string
	for _, item := range found.Items {
		got = append(got, item.Name+" "+string(item.Sweep)+" "+item.Cost())
	}
	if want := "late due unknown, " + teammates.ID + " unknown unknown, healthy healthy unknown"; strings.Join(got, ", ") != want || err != nil {
		t.Fatalf("got %q, %v", got, err)
	}
	var failed []string
	for _, check := range found.Accounts {
		if check.Err != nil {
			failed = append(failed, check.Account)
		}
	}
	if strings.Join(failed, " ") != "broken" {
		t.Errorf("accounts that failed: %v", found.Accounts)
	}
	if outcomes := eng.ClearLeftovers(t.Context(), found.Swept(false, false), nil); len(outcomes) != 1 || outcomes[0].Err != nil || len(w.Emulator.IDs()) != 2 {
		t.Errorf("outcomes %+v, left %v", outcomes, w.Emulator.IDs())
	}
}

func TestPauseResumeAndExtendOnEveryVendor(t *testing.T) {
	enginetest.Each(t, enginetest.Vendors(), func(t *testing.T, w *enginetest.World) {
		eng, row := w.Create()
		caps := eng.Capabilities(row.Ref)
		extended, err := eng.Extend(t.Context(), row.Ref, 10*time.Minute)
		if caps.Extends || !caps.Expiry.Bounded() {
			if err != nil || (extended.Deadline().Sub(row.Deadline())-10*time.Minute).Abs() > 90*time.Second {
				t.Errorf("extend: %v", err)
			}
		} else if !errors.Is(err, providers.ErrUnsupported) {
			t.Errorf("extend: %v", err)
		}

		paused, err := eng.Pause(t.Context(), row.Ref)
		if errors.Is(err, providers.ErrUnsupported) == caps.Pause.KeepsFiles() {
			t.Fatalf("pause: %v", err)
		}
		if caps.Pause.KeepsFiles() {
			if _, refreshErr := w.Open().Refresh(t.Context(), engine.Scope{}); err != nil || refreshErr != nil || liveRows(t, eng)[0].State != model.Paused {
				t.Fatalf("paused to %s: %v, %v", paused.State, err, refreshErr)
			}
			if left := paused.TimeLeft(time.Now()); (left != "") != (row.Mode == model.Managed) {
				t.Errorf("a paused sandbox shows %q, and only Gitterm ends one", left)
			}
			if resumed, err := w.Open().Resume(t.Context(), row.Ref); err != nil || resumed.State != model.Running || resumed.Gone(time.Now()) || resumed.Overdue(time.Now()) {
				t.Errorf("resume: %+v, %v", resumed, err)
			}
		}
		if gone, err := w.Open().Destroy(t.Context(), row.Ref); err != nil || gone.State != model.Terminated || len(w.Emulator.IDs()) != 0 {
			t.Errorf("destroy: %v, left %v", err, w.Emulator.IDs())
		}
	})
}

func TestOldTerminatedRecordsArePruned(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t)
	eng := w.Open()
	old, recent := model.At(time.Now().Add(-15*24*time.Hour)), model.At(time.Now().Add(-13*24*time.Hour))
	for id, rest := range map[string]string{
		"old": `"terminated","updatedAt":"` + old.String(), "recent": `"terminated","updatedAt":"` + recent.String(),
		"billing": `"running","updatedAt":"` + old.String(),
	} {
		w.WriteFile(eng.Paths().Records+"/direct-exedev-a-"+id+".json", `{"mode":"direct","provider":"exedev","account":"a","id":"`+id+`","state":`+rest+`"}`)
	}
	log := eng.Paths().SandboxCache(model.Ref{Mode: model.Direct, Provider: "exedev", Account: "a", ID: "old"}) + "/job.log"
	w.WriteFile(log, "output")
	if err := eng.Prune(); err != nil {
		t.Fatal(err)
	}
	all, _ := eng.List(engine.Scope{AllProjects: true, Gone: true})
	if _, err := os.Stat(log); len(all.Rows) != 2 || all.Rows[0].ID != "billing" || all.Rows[1].ID != "recent" || err == nil {
		t.Errorf("kept %+v; log: %v", all.Rows, err)
	}
}
