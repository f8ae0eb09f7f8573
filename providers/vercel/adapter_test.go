package vercel_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
	"sandbar/providers/providertest"
	"sandbar/providers/vercel"
	"sandbar/providers/vercel/emulator"
)

func TestBadAccountsAreRefusedByName(t *testing.T) {
	const valid = `{"teamId":"t","projectId":"p",`
	for fields, culprit := range map[string]string{
		`{"projectId":"p"}`:                          "teamId",
		`{"teamId":"t"}`:                             "projectId",
		valid + `"runtime":"ruby"}`:                  "runtime",
		valid + `"vcpus":9}`:                         "vcpus",
		valid + `"apiUrl":"http://example.invalid"}`: "apiUrl",
	} {
		providertest.WantRefused(t, vercel.Definition, fields, nil, culprit)
	}
}

func TestCreateIsWhatGittermExpects(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work", providertest.WithFields(`{"runtime":"node22","vcpus":4}`))
	spec := f.Spec()
	spec.Session = "the sixth tag"
	f.Record()
	if id := f.Create(spec); id != "gitterm-sbx-"+spec.Token {
		t.Errorf("the name is %s", id)
	}
	f.WantSent(`"runtime":"node22"`, `"vcpus":4`, `"persistent":false`, `"ports":[]`, `"timeout":1200000`,
		`"gitterm_account":"work"`, `"gitterm_workload":"sandbox"`, `"sandbar_token"`)
}

func TestAWrongProjectIsNotAMissingSandbox(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work", providertest.WithFields(`{"projectId":"other"}`))
	_, err := f.Adapter.Get(t.Context(), "gitterm-sbx-0123456789ab")
	f.Want(err, providers.ErrRefused)
}

func TestALostReplyDoesNotExtendTwice(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work")
	id, until := f.Create(f.Spec()), time.Now().Add(time.Hour)
	f.Inject(emulate.Path("/extend-timeout"), 1, emulate.LoseReply)
	f.Want(f.Client().Extend(t.Context(), id, until), nil)
	if info, _ := f.Adapter.Get(t.Context(), id); info.ExpiresAt.Sub(until).Abs() > time.Second {
		t.Errorf("the deadline is %s, want %s", info.ExpiresAt, until)
	}
}

func TestAddingAPortKeepsTheOthers(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work")
	id := f.Create(f.Spec())
	_, err := f.Adapter.Port(t.Context(), id, 5000, providers.Private)
	f.Want(err, providers.ErrRefused)
	f.Record()
	for _, port := range []int{3000, 4000} {
		_, err := f.NewProcess().Port(t.Context(), id, port, providers.Public)
		f.Want(err, nil)
	}
	f.WantSent(`"ports":[4000,3000]`)
}

func TestPausesLeaveNoStorageAndSpareTheSetupSnapshot(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work")
	client, ctx, spec := f.Client(), t.Context(), f.Spec()
	setup, err := client.SaveSnapshot(ctx, f.Create(f.Spec()), "setup")
	f.Want(err, nil)
	spec.Snapshot = setup
	id := f.Create(spec)
	f.Record()
	f.Want(client.Pause(ctx, id), nil)
	f.Want(client.Resume(ctx, id, 10*time.Minute), nil)
	f.Want(client.Pause(ctx, id), nil)
	f.Want(client.Destroy(ctx, id), nil)
	deleted := 0
	for _, exchange := range f.Recorded() {
		if exchange.Method == http.MethodDelete && strings.Contains(exchange.URL.Path, "/snapshots/") && exchange.Status == http.StatusOK {
			deleted++
		}
	}
	if deleted != 2 {
		t.Errorf("two pauses were followed by %d deleted snapshots", deleted)
	}
	f.Create(spec)
}

func TestASandboxStillEndsAfterAResumeOrARefusedPause(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work")
	client, resumed, refused := f.Client(), f.Create(f.Spec()), f.Create(f.Spec())
	f.Want(client.Pause(t.Context(), resumed), nil)
	f.Want(f.NewProcess().(providers.Pauser).Resume(t.Context(), resumed, 10*time.Minute), nil)
	f.AnswerAt("/snapshot", http.StatusPaymentRequired, `{"error":{"code":"payment_required","message":"Snapshot storage is used up"}}`)
	f.Want(client.Pause(t.Context(), refused), providers.ErrQuota)
	for _, id := range []string{resumed, refused} {
		f.Elapse(id, time.Hour)
		if info, err := client.Get(t.Context(), id); err != nil || info.State != model.Terminated {
			t.Errorf("got %+v, %v", info, err)
		}
	}
}

func TestANewSessionIsFound(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work")
	id, other := f.Create(f.Spec()), f.NewProcess().(providers.Pauser)
	f.Want(other.Pause(t.Context(), id), nil)
	f.Want(other.Resume(t.Context(), id, 10*time.Minute), nil)
	f.Want(f.Client().WriteFile(t.Context(), id, "/tmp/file", nil), nil)
}

func TestAScriptEndsWhenItsCallerLeaves(t *testing.T) {
	providertest.NewFixture(t, emulator.Emulator, "work").WantAbandonedScriptEnded()
}

func TestAPausesSnapshotIsListedUntilItIsDeleted(t *testing.T) {
	deleting := func(r *http.Request) bool { return r.Method == http.MethodDelete }
	for name, lose := range map[string]func(f *providertest.Fixture, id string){
		"resumed elsewhere": func(f *providertest.Fixture, id string) { elsewhere(f, http.MethodGet, id+"?resume=true&") },
		"deleted elsewhere": func(f *providertest.Fixture, id string) { elsewhere(f, http.MethodDelete, id+"?") },
		"interrupted resume": func(f *providertest.Fixture, id string) {
			f.Inject(deleting, 1, emulate.Status(http.StatusBadGateway))
			f.Want(f.Client().Resume(t.Context(), id, 10*time.Minute), nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := providertest.NewFixture(t, emulator.Emulator, "work")
			id := f.Create(f.Spec())
			f.Record()
			f.Want(f.Client().Pause(t.Context(), id), nil)
			lose(f, id)
			f.Elapse(id, time.Hour)
			later := f.NewProcess()
			if listed, err := later.List(t.Context()); err != nil || len(listed) != 1 || listed[0].State == model.Running {
				t.Fatalf("listed %+v, %v", listed, err)
			}
			_ = later.Destroy(t.Context(), id)
			stored := 0
			for _, exchange := range f.Recorded() {
				if exchange.Method == http.MethodDelete && strings.Contains(exchange.URL.Path, "/snapshots/") && exchange.Status == http.StatusOK {
					stored--
				} else if strings.HasSuffix(exchange.URL.Path, "/snapshot") {
					stored++
				}
			}
			if name == "resumed elsewhere" {
				// It stayed persistent, so Vercel saved it again at its deadline.
				stored++
			}
			if listed, err := later.List(t.Context()); stored != 0 || len(listed) != 0 || err != nil {
				t.Errorf("%d snapshots are left, and %+v is listed: %v", stored, listed, err)
			}
		})
	}
}

// elsewhere makes a call as Vercel's own tools would.
func elsewhere(f *providertest.Fixture, method, route string) {
	request := httptest.NewRequest(method, f.URL+"/api/v2/sandboxes/"+route+"teamId=team_emulated&projectId=prj_emulated", nil)
	request.Header.Set("Authorization", "Bearer "+f.Account(f.URL).Key.Reveal())
	f.ServeHTTP(httptest.NewRecorder(), request)
}
