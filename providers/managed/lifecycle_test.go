package managed_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
	"sandbar/providers/managed"
	"sandbar/providers/managed/emulator"
)

func open(t *testing.T, account providers.Account) *providers.Client {
	t.Helper()
	adapter, err := managed.Definition.Open(account)
	if err != nil {
		t.Fatal(err)
	}
	return providers.NewClient(adapter, managed.Definition.Capabilities(account))
}

func start(t *testing.T) (*emulate.Server, *providers.Client) {
	t.Helper()
	t.Parallel()
	s := emulate.Start(t, emulator.Emulator)
	return s, open(t, s.Account(s.URL).Named("hosted", t.TempDir()))
}

func spec() providers.Spec {
	return providers.Spec{Token: model.RandomHex(12), Workload: providers.WorkloadJobs, Lifetime: 2 * time.Hour}
}

func create(t *testing.T, client *providers.Client) providers.Info {
	t.Helper()
	info, err := client.Create(t.Context(), spec())
	if err != nil {
		t.Fatal(err)
	}
	return info
}

func wantState(t *testing.T, client *providers.Client, id string, want model.State) {
	t.Helper()
	if info, err := client.Get(t.Context(), id); err != nil || info.State != want {
		t.Fatalf("get: %s, %v; want %s", info.State, err, want)
	}
	listed, err := client.List(t.Context())
	if gone := want == model.Terminated; err != nil || gone != (len(listed) == 0) || !gone && listed[0].State != want {
		t.Fatalf("list: %+v, %v; want %s", listed, err, want)
	}
}

func result(data string) emulate.Effect { return emulate.Answer(200, `{"result":{"data":`+data+`}}`) }

func failure(status int, code, message string) emulate.Effect {
	return emulate.Answer(status, fmt.Sprintf(`{"error":{"message":%q,"data":{"code":%q}}}`, message, code))
}

func TestDeletingUntilConfirmed(t *testing.T) {
	s, client := start(t)
	info := create(t, client)
	if info.Provider != "gitterm" {
		t.Errorf("the server's default provider came back as %q", info.Provider)
	}
	s.Vendor.(*emulator.Service).StickDeletes(true)
	if err := client.Destroy(t.Context(), info.ID); err != nil {
		t.Fatal(err)
	}
	wantState(t, client, info.ID, model.Deleting)
	s.Vendor.(*emulator.Service).StickDeletes(false)
	wantState(t, client, info.ID, model.Terminated)
}

func TestLookingDoesNotKeepItAwake(t *testing.T) {
	s, client := start(t)
	id := create(t, client).ID
	s.Elapse(id, 20*time.Minute)
	wantState(t, client, id, model.Running)
	s.Elapse(id, 20*time.Minute)
	wantState(t, client, id, model.Paused)
}

func TestRowsOfOtherServers(t *testing.T) {
	s, client := start(t)
	for row, want := range map[string]providers.Info{
		`{"id":"a","status":"terminated"}`:                               {Provider: "e2b", State: model.Terminated},
		`{"id":"a","status":"moving","provider":"fly","expiresAt":null}`: {Provider: "fly", State: model.Pending, Detail: "moving"},
		`{"id":"a","status":"paused","name":null,"metadata":null}`:       {Provider: "e2b", State: model.Paused},
	} {
		want.ID, want.Workload = "a", providers.WorkloadJobs
		s.Inject(nil, 1, result(row))
		if got, err := client.Get(t.Context(), "a"); got != want || err != nil {
			t.Errorf("%s gave %+v, %v", row, got, err)
		}
	}
}

func TestDeletedSandboxesDoNotCrowdOutALiveOne(t *testing.T) {
	s, client := start(t)
	id := create(t, client).ID
	var gone []string
	for i := range 200 {
		gone = append(gone, fmt.Sprintf(`{"id":"%d","status":"terminated","deleted":true}`, i))
	}
	s.Inject(nil, 1, result("["+strings.Join(gone, ",")+"]"))
	if listed, err := client.List(t.Context()); err != nil || len(listed) != 1 || listed[0].ID != id {
		t.Errorf("listed %+v, %v", listed, err)
	}
}

func TestErrorKinds(t *testing.T) {
	s, client := start(t)
	for _, c := range []struct {
		effect emulate.Effect
		kind   error
		text   string
	}{
		{failure(404, "NOT_FOUND", `No procedure found on path "sandbox.get"`), providers.ErrUnsupported, "too old"},
		{failure(404, "NOT_FOUND", "Sandbox not found"), providers.ErrNotFound, ""},
		{failure(401, "UNAUTHORIZED", "Token expired"), providers.ErrAuth, "sandbar login"},
		{failure(403, "FORBIDDEN", "Missing scope workspace:read"), providers.ErrAuth, "workspace:read"},
		{failure(403, "FORBIDDEN", "Allowance spent"), providers.ErrQuota, "Allowance spent"},
		{failure(400, "BAD_REQUEST", `[{"path":["sandboxId"],"message":"Invalid UUID"}]`), providers.ErrRefused, "sandboxId: Invalid UUID"},
	} {
		s.Inject(nil, 1, c.effect)
		if _, err := client.Get(t.Context(), "a"); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.text) {
			t.Errorf("got %v, want %q with %q", err, c.kind, c.text)
		}
	}
}

func TestOnlyAShortRunIsRepeatedAfterARateLimit(t *testing.T) {
	s, client := start(t)
	id := create(t, client).ID
	for timeout, want := range map[time.Duration]error{15 * time.Second: nil, time.Minute: providers.ErrUnavailable} {
		s.Inject(nil, 1, failure(429, "TOO_MANY_REQUESTS", "slow down"))
		_, err := client.Run(t.Context(), id, providers.Command{Script: "true", Stdout: io.Discard, Stderr: io.Discard, Timeout: timeout})
		if !errors.Is(err, want) {
			t.Errorf("a run of up to %s: got %v, want %v", timeout, err, want)
		}
	}
}

func TestSnapshotWhoseReplyIsLost(t *testing.T) {
	s, client := start(t)
	id := create(t, client).ID
	s.Inject(nil, 1, emulate.LoseReply)
	snapshot, err := client.SaveSnapshot(t.Context(), id, "setup")
	if err != nil || !s.Vendor.(*emulator.Service).HasSnapshot(snapshot) {
		t.Errorf("got %q, %v", snapshot, err)
	}
}

func TestSize(t *testing.T) {
	s, _ := start(t)
	for _, field := range []string{"size", "machine"} {
		account := s.Account(s.URL)
		account.Fields = emulate.Fields(map[string]string{"serverUrl": s.URL, "token": account.Secrets[0].Reveal(), field: "huge"})
		_, err := open(t, account.Named("hosted", t.TempDir())).Create(t.Context(), spec())
		if !errors.Is(err, providers.ErrRefused) || !strings.Contains(err.Error(), "huge") || len(s.IDs()) > 0 {
			t.Errorf("%s: %v", field, err)
		}
	}
}
