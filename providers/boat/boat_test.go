package boat_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
	"sandbar/providers/boat"
	"sandbar/providers/boat/emulator"
	"sandbar/providers/emulate"
	"sandbar/providers/providertest"
)

func TestEmulated(t *testing.T) {
	t.Parallel()
	providertest.Emulated(t, emulator.Emulator)
}

func TestLive(t *testing.T) { providertest.Live(t, boat.Definition) }

func newFixture(t *testing.T) *providertest.Fixture {
	t.Parallel()
	return providertest.NewFixture(t, emulator.Emulator, "boat")
}

const (
	someID = "bx_9t2h5r7d"
	// ours is a name that Gitterm would give a sandbox of the account "boat".
	ours = `"id":"` + someID + `","name":"gitterm-sbx-25cdb46d8d-0a1b2c3d"`
)

func failure(code, message string) string {
	return fmt.Sprintf(`{"ok":false,"type":"sandbox.error","code":%q,"message":%q}`, code, message)
}

func TestCreateNamesTheOwnerAndSharesNothing(t *testing.T) {
	f := newFixture(t)
	f.Record()
	spec := f.Spec()
	f.Create(spec)
	sent := f.Recorded()[0]
	want := `{"name":"gitterm-sbx-25cdb46d8d-` + spec.Token[:8] + `","ttlSeconds":1200,"noEnv":true,"monitoring":false}`
	if string(sent.Body) != want || !strings.Contains(sent.Header.Get("Idempotency-Key"), spec.Token) {
		t.Errorf("sent %s with key %q, want %s", sent.Body, sent.Header.Get("Idempotency-Key"), want)
	}
}

func TestStates(t *testing.T) {
	f := newFixture(t)
	type seen struct {
		state            model.State
		detail           string
		broken, archived bool
	}
	const ended = `"state":"archived","archiveAfter":"2020-01-01T12:00:00Z"`
	for fields, want := range map[string]seen{
		`"state":"cloning"`:                               {state: model.Pending},
		`"state":"idle","access":"owner"`:                 {state: model.Running},
		`"state":"archiving"`:                             {state: model.Pending, detail: "pausing"},
		`"state":"hibernating"`:                           {state: model.Pending, detail: "hibernating"},
		`"state":"error","error":"no disk"`:               {state: model.Pending, detail: "no disk", broken: true},
		`"state":"archived","archiveAfter":null`:          {state: model.Paused},
		ended + `,"stoppedAt":"2020-01-01T11:40:00Z"`:     {state: model.Paused},
		ended + `,"stoppedAt":"2020-01-01T12:00:04Z"`:     {state: model.Paused, archived: true},
		ended + `,"dataExpiredAt":"2020-01-15T12:00:00Z"`: {state: model.Pending, detail: "archived, and Boat has erased its files", broken: true},
	} {
		f.Answer(http.StatusOK, `{"sandboxes":[{`+ours+`,`+fields+`}]}`)
		listed, err := f.Adapter.List(t.Context())
		if err != nil || len(listed) != 1 {
			t.Fatalf("%s: listed %+v, error %v", fields, listed, err)
		}
		if got := (seen{listed[0].State, listed[0].Detail, listed[0].Broken, listed[0].Archived}); got != want {
			t.Errorf("%s: got %+v, want %+v", fields, got, want)
		}
		f.Answer(http.StatusAccepted, `{"ok":true}`)
		if err := f.Adapter.Destroy(t.Context(), someID); err != nil {
			t.Errorf("%s: destroy: %v", fields, err)
		}
	}
	f.Answer(http.StatusOK, `{"sandbox":{"id":"`+someID+`","state":"cancelled","error":null}}`)
	if _, err := f.Adapter.Get(t.Context(), someID); !errors.Is(err, providers.ErrNotFound) {
		t.Errorf("a cancelled sandbox gave %v", err)
	}
}

func TestTeammatesSandboxIsLeftAlone(t *testing.T) {
	f := newFixture(t)
	const theirs = `{` + ours + `,"state":"ready","access":"member"}`
	f.Answer(http.StatusOK, `{"sandboxes":[`+theirs+`]}`)
	if listed, err := f.Adapter.List(t.Context()); err != nil || len(listed) > 0 {
		t.Errorf("listed %+v, error %v", listed, err)
	}
	f.Answer(http.StatusOK, `{"sandbox":`+theirs+`}`)
	if err := f.Adapter.Destroy(t.Context(), someID); !errors.Is(err, providers.ErrForeign) || f.Count() != 2 {
		t.Errorf("destroy gave %v after %d requests", err, f.Count())
	}
}

func TestErrorKinds(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		status int
		code   string
		want   error
	}{
		{402, "credit_required", providers.ErrQuota},
		{403, "machine_class_plan_required", providers.ErrQuota},
		{400, "trial_auto_stop_required", providers.ErrQuota},
		{429, "daily_limit_reached", providers.ErrQuota},
		{429, "rate_limited", providers.ErrRateLimited},
		{409, "idempotency_in_progress", providers.ErrBusy},
		{503, "out_of_capacity", providers.ErrBusy},
		{502, "sandbox_direct_failed", providers.ErrUnavailable},
		{404, "not_found", providers.ErrRefused},
	} {
		f.Answer(c.status, failure(c.code, "Sorry"))
		if _, err := f.Adapter.Create(t.Context(), f.Spec()); !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.code) {
			t.Errorf("%d %s: got %v, want %q", c.status, c.code, err, c.want)
		}
	}
}

func TestCommandReplies(t *testing.T) {
	f := newFixture(t)
	id := f.Create(f.Spec())
	const hi = `{"type":"started"}` + "\n" + `{"type":"stdout","data":"hi"}` + "\n"
	for _, c := range []struct {
		status       int
		body, stdout string
		code         int
		err          error
	}{
		{200, `{"type":"command.finished","exitCode":3,"stdout":"hi","stderr":""}`, "hi", 3, nil},
		{200, `{"type":"command.finished","exitCode":0,"stdout":"hi","stdoutTruncated":true}`, "hi", 0, providers.ErrUnavailable},
		{200, hi + `{"type":"novel"}` + "\n" + `{"type":"exit","exitCode":null}`, "hi", 137, nil},
		{200, hi, "hi", 0, providers.ErrUnavailable},
		{200, hi + `{"type":"error","retryable":true}`, "hi", 0, providers.ErrUnavailable},
		{200, `{"type":"error","retryable":true}`, "", 0, providers.ErrBusy},
		{502, failure("sandbox_direct_failed", "sandbox_restoring"), "", 0, providers.ErrBusy},
		{502, `{"code":"sandbox_direct_failed","error":{"details":{"retryable":true}}}`, "", 0, providers.ErrBusy},
	} {
		f.AnswerAt("/commands", c.status, c.body)
		if stdout, code, err := f.Run(id, "true"); stdout != c.stdout || code != c.code || !errors.Is(err, c.err) {
			t.Errorf("%s: got %q, exit %d, error %v", c.body, stdout, code, err)
		}
	}
}

func TestFileLimits(t *testing.T) {
	f := newFixture(t)
	id := f.Create(f.Spec())
	f.Sh(id, "head -c 5242881 /dev/zero >/tmp/big")
	for what, err := range map[string]error{
		"a read above 5 MiB":   f.Adapter.ReadFile(t.Context(), id, "/tmp/big", io.Discard),
		"a write outside home": f.Adapter.WriteFile(t.Context(), id, "/var/tmp/x", nil),
	} {
		if !errors.Is(err, providers.ErrRefused) {
			t.Errorf("%s gave %v", what, err)
		}
	}
}

func TestLargeFilesTravelRawOrElseInline(t *testing.T) {
	f := newFixture(t)
	id := f.Create(f.Spec())
	for _, refused := range []string{"", "/upload-url", "/signed-files"} {
		if refused != "" {
			f.AnswerAt(refused, http.StatusForbidden, failure("forbidden", "no"))
		}
		f.Record()
		content := strings.Repeat("\xff", 1<<20) + refused
		f.Want(f.Adapter.WriteFile(t.Context(), id, "/tmp/new/file", []byte(content)), nil)
		inline := slices.ContainsFunc(f.Recorded(), func(e emulate.Exchange) bool { return strings.HasSuffix(e.URL.Path, "/files") })
		if sum := f.Sh(id, "sha256sum </tmp/new/file"); inline != (refused != "") || !strings.HasPrefix(sum, model.HashText(content)) {
			t.Errorf("with %q refused: inline %t, and the file's sum is %s", refused, inline, sum)
		}
	}
}

func TestPreviewOfLoopbackServer(t *testing.T) {
	f := newFixture(t)
	id := f.Create(f.Spec())
	if _, code, _ := f.Run(id, "perl -MIO::Socket::INET -e1"); code != 0 {
		testenv.Missing(t, "perl in the sandbox")
	}
	f.Sh(id, `perl -MIO::Socket::INET -e '$l = IO::Socket::INET->new(LocalAddr => "127.0.0.1:5173", Listen => 4);
while ($c = $l->accept) { local $/ = "\r\n\r\n"; <$c>; print $c "HTTP/1.0 200 OK\r\n\r\nvite"; close $c }' >/dev/null 2>&1 &`)
	page := f.AwaitPage(func() providers.Endpoint {
		endpoint, err := f.Adapter.Port(t.Context(), id, 5173, providers.Private)
		if err != nil || endpoint.Cookie.Name != "_port_auth" || endpoint.BrowserURL != "" {
			t.Fatalf("endpoint %v, error %v", endpoint, err)
		}
		return endpoint
	}, "/")
	if page != "vite" {
		t.Errorf("the page is %q", page)
	}
}

func TestSnapshotsUnderTheOtherPath(t *testing.T) {
	f := newFixture(t)
	id := f.Create(f.Spec())
	f.Inject(func(r *http.Request) bool { return strings.Contains(r.URL.Path, "-snapshots") }, -1,
		func(w http.ResponseWriter, r *http.Request, vendor http.Handler) {
			swapped := r.Clone(r.Context())
			swapped.URL.Path = strings.NewReplacer("/named-", "/saved-", "/saved-", "/named-").Replace(r.URL.Path)
			vendor.ServeHTTP(w, swapped)
		})
	snapshots, spec := f.Adapter.(providers.Snapshotter), f.Spec()
	var err error
	if spec.Snapshot, err = snapshots.SaveSnapshot(t.Context(), id, "deps"); err != nil {
		t.Fatal(err)
	}
	if err := snapshots.DeleteSnapshot(t.Context(), spec.Snapshot); err != nil {
		t.Fatal(err)
	}
	if _, err := f.Adapter.Create(t.Context(), spec); !errors.Is(err, providers.ErrRefused) {
		t.Errorf("a create from the deleted snapshot gave %v", err)
	}
}
