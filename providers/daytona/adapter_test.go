package daytona_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/daytona"
	"sandbar/providers/daytona/emulator"
	"sandbar/providers/providertest"
)

const ours = `"id":"s1","labels":{"gitterm_account":"work","gitterm_workload":"sandbox"}`

func TestBadAccountsAreRefusedByName(t *testing.T) {
	for fields, culprit := range map[string]string{
		`{"target":"asia"}`:                      "target",
		`{"snapshot":"s","resources":{"cpu":2}}`: "resources",
		`{"snapshot":"s","image":"debian"}`:      "image",
		`{"image":"debian\nRUN true"}`:           "image",
		`{"resources":{"memory":-1}}`:            "resources",
	} {
		providertest.WantRefused(t, daytona.Definition, fields, nil, culprit)
	}
	providertest.WantRefused(t, daytona.Definition, "", map[string]string{"DAYTONA_API_URL": "http://example.invalid"}, "DAYTONA_API_URL")
}

func TestCreateAndExtendAreWhatGittermExpects(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work", providertest.WithFields(`{"target":"eu","image":"golang:1","resources":{"cpu":2}}`))
	f.Record()
	id := f.Create(f.Spec())
	f.WantSent(`"target":"eu"`, `FROM golang:1\n`, `"cpu":2,"memory":1,"disk":3`, `"public":false`,
		`"ttlMinutes":20,"autoStopInterval":20,"autoDeleteInterval":0`, `"gitterm_expires_at":"2`)
	f.Record()
	until := time.Now().Add(time.Hour)
	f.Want(f.Client().Extend(t.Context(), id, until), nil)
	f.WantSent(`"gitterm_expires_at":"`+providers.ExpiryLabel(until)+`"`, `"gitterm_account":"work"`, `"gitterm_purpose"`)
}

func TestAPausedSandboxOutlivesItsDeadlineAndAFailedResume(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work")
	id, client := f.Create(f.Spec()), f.Client()
	f.Sh(id, "echo kept >kept")
	f.Want(client.Pause(t.Context(), id), nil)
	f.Elapse(id, time.Hour)
	f.AnswerAt("/start", http.StatusBadRequest, `{"statusCode":400,"message":"Total CPU limit exceeded"}`)
	f.Want(client.Resume(t.Context(), id, time.Minute), providers.ErrQuota)
	f.Elapse(id, time.Hour)
	f.Want(client.Resume(t.Context(), id, 10*time.Minute), nil)
	info := f.Await(id, func(info providers.Info) bool { return info.State == model.Running })
	if got := f.Sh(id, "cat kept"); got != "kept\n" || info.ExpiresAt.IsZero() {
		t.Errorf("the file holds %q, and the deadline is %s", got, info.ExpiresAt)
	}
}

func TestStates(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work")
	for state, want := range map[string]providers.Info{
		"archived":     {State: model.Paused},
		"destroying":   {State: model.Deleting},
		"build_failed": {State: model.Pending, Broken: true, Detail: "why"},
		"hibernating":  {State: model.Pending, Detail: "hibernating"},
	} {
		f.Answer(http.StatusOK, `{"items":[{`+ours+`,"errorReason":"why","autoDestroyAt":null,"state":"`+state+`"}],"nextCursor":null}`)
		want.ID, want.Workload = "s1", providers.WorkloadJobs
		if got, err := f.Adapter.List(t.Context()); err != nil || len(got) != 1 || got[0] != want {
			t.Errorf("%s gave %+v, %v", state, got, err)
		}
	}
	f.Answer(http.StatusOK, `{`+ours+`,"state":"destroyed"}`)
	_, err := f.Adapter.Get(t.Context(), "s1")
	f.Want(err, providers.ErrNotFound)
	f.Answer(http.StatusNotFound, `{"statusCode":404,"error":"Not Found","message":"Cannot GET /v9/sandbox/s1"}`)
	_, err = f.Adapter.Get(t.Context(), "s1")
	f.Want(err, providers.ErrRefused)
}

func TestRetryAfterHasASuffix(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work")
	f.Inject(nil, 1, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After-sandbox-create", "7")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	_, err := f.Adapter.Create(t.Context(), f.Spec())
	if failure, ok := errors.AsType[*providers.Error](err); !ok || failure.RetryAfter != 7*time.Second {
		t.Errorf("got %#v", err)
	}
}

func TestToolboxAddress(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work")
	id := f.Create(f.Spec())
	described := strings.Replace(`{`+ours+`,"state":"started","toolboxProxyUrl":`, "s1", id, 1)

	f.Adapter = f.NewProcess()
	f.Answer(http.StatusOK, described+`""}`)
	f.Sh(id, "true")

	// The emulator's own address, which is refused only for holding a user.
	f.Adapter = f.NewProcess()
	f.Answer(http.StatusOK, described+`"`+strings.Replace(f.URL, "//", "//user@", 1)+`/toolbox"}`)
	if _, _, err := f.Run(id, "true"); err == nil {
		t.Error("the key went to an address that was not checked")
	}
}

func TestAnOlderToolboxHasNoCodeForAMissingFile(t *testing.T) {
	f := providertest.NewFixture(t, emulator.Emulator, "work")
	id := f.Create(f.Spec())
	f.Answer(http.StatusNotFound, `{"statusCode":404,"message":"stat /absent: no such file or directory"}`)
	f.Want(f.Adapter.ReadFile(t.Context(), id, "/absent", io.Discard), providers.ErrNoFile)
}
