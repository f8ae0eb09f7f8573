package providertest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

// runFaults checks that no fault is taken for an answer, repeats a script,
// leaks a sandbox or shows a credential.
func runFaults(t *testing.T, target Target) {
	s := newSuite(t, target)
	b := s.create(t, s.spec())
	b.write(t, "used", []byte("x"))
	for _, fault := range []struct {
		name   string
		effect emulate.Effect
		// kind is what Get and List must report; nil allows any failure.
		kind error
	}{
		{"401", emulate.Status(http.StatusUnauthorized), providers.ErrAuth},
		{"404 from a proxy", emulate.Status(http.StatusNotFound), nil},
		{"429", emulate.RateLimit(time.Second), nil},
		{"500", emulate.Status(http.StatusInternalServerError), providers.ErrUnavailable},
		{"502", emulate.Status(http.StatusBadGateway), nil},
		{"dropped", emulate.Drop, providers.ErrUnavailable},
		{"malformed", emulate.Malformed, providers.ErrUnavailable},
	} {
		t.Run(fault.name, func(t *testing.T) { b.lastingFault(t, fault.name, fault.effect, fault.kind) })
	}
	t.Run("empty object", b.emptyObject)
	t.Run("wrong key", b.wrongKey)
	t.Run("hung", b.hung)
	t.Run("passing faults", b.passingFaults)
	t.Run("retry after", b.retryAfter)
	t.Run("broken run", b.brokenRun)
	t.Run("cut download", b.cutDownload)
	t.Run("lost create", s.lostCreate)
	t.Run("lost destroy", func(t *testing.T) {
		defer s.Server.Inject(nil, 1, emulate.Duplicate)()
		defer s.Server.Inject(nil, 1, emulate.LoseReplyIf(func() bool { return !slices.Contains(s.Server.IDs(), b.id) }))()
		b.destroy(t)
		eventually(t, "nothing is left", func() bool { return len(s.Server.IDs()) == 0 })
	})
}

// checkFailure wants an error that neither reports a loss nor shows a credential.
func (s *suite) checkFailure(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil {
		t.Errorf("%s reported success", what)
		return
	}
	for _, kind := range []error{providers.ErrNotFound, providers.ErrNoFile, providers.ErrForeign} {
		if errors.Is(err, kind) {
			t.Errorf("%s took a fault for an answer: %v", what, err)
		}
	}
	account := s.Server.Account(s.Server.URL)
	for _, secret := range append(account.Secrets, account.Key) {
		if secret != "" && strings.Contains(fmt.Sprintf("%v %+v", err, err), secret.Reveal()) {
			t.Errorf("%s shows a credential: %v", what, err)
		}
	}
}

func (b *sandbox) warmAdapter(t *testing.T) providers.Provider {
	t.Helper()
	adapter := b.open(t, b.Account)
	must(t, "run", b.uses(t, adapter)["run"]())
	return adapter
}

// lastingFault calls the adapter itself, since the client would only wait and repeat.
func (b *sandbox) lastingFault(t *testing.T, name string, effect emulate.Effect, kind error) {
	calls := map[string]func() error{}
	// A failure may make an adapter forget, so each call has one of its own.
	for _, use := range []string{"run", "write", "read"} {
		calls[use] = b.uses(t, b.warmAdapter(t))[use]
	}
	if name == "malformed" {
		// Any bytes may be a file's, and a write's reply need not be read.
		delete(calls, "read")
		delete(calls, "write")
	}
	adapter := b.open(t, b.Account)
	defer b.Server.Inject(nil, emulate.Always, effect)()
	for what, call := range calls {
		b.checkFailure(t, what, call())
	}
	b.checkFailure(t, "destroy", adapter.Destroy(t.Context(), b.id))
	b.checkFailure(t, "create", second(adapter.Create(t.Context(), b.spec())))
	for what, err := range map[string]error{"get": second(adapter.Get(t.Context(), b.id)), "list": second(adapter.List(t.Context()))} {
		if b.checkFailure(t, what, err); kind != nil {
			wantKind(t, what, err, kind)
		}
	}
}

// emptyObject is a reply that parses and says nothing, which is not "no sandboxes".
func (b *sandbox) emptyObject(t *testing.T) {
	adapter := b.warmAdapter(t)
	defer b.Server.Inject(nil, emulate.Always, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		emulate.WriteJSON(w, http.StatusOK, struct{}{})
	})()
	b.checkFailure(t, "run", b.uses(t, adapter)["run"]())
	b.checkFailure(t, "get", second(adapter.Get(t.Context(), b.id)))
	b.checkFailure(t, "list", second(adapter.List(t.Context())))
	b.checkFailure(t, "create", second(adapter.Create(t.Context(), b.spec())))
}

func (b *sandbox) wrongKey(t *testing.T) {
	onlyIf(t, b.Account.Key != "")
	account := b.Account
	account.Key += "0"
	client := providers.NewClient(b.open(t, account), b.can)
	for what, err := range map[string]error{
		"get":    second(client.Get(t.Context(), b.id)),
		"list":   second(client.List(t.Context())),
		"create": second(client.Create(t.Context(), b.spec())),
	} {
		b.checkFailure(t, what, err)
		wantKind(t, what, err, providers.ErrAuth)
	}
}

func (b *sandbox) hung(t *testing.T) {
	adapter := b.warmAdapter(t)
	defer b.Server.Inject(nil, emulate.Always, emulate.Hang)()
	for what, call := range map[string]func(context.Context) error{
		"get":  func(ctx context.Context) error { return second(adapter.Get(ctx, b.id)) },
		"run":  func(ctx context.Context) error { return second(adapter.Run(ctx, b.id, b.command("true"))) },
		"read": func(ctx context.Context) error { return adapter.ReadFile(ctx, b.id, b.path("used"), io.Discard) },
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		err := call(ctx)
		cancel()
		if b.checkFailure(t, what, err); !providers.OutcomeUnknown(err) {
			t.Errorf("%s: a hung call gave the definite %v", what, err)
		}
	}
}

func (b *sandbox) passingFaults(t *testing.T) {
	for _, effect := range []emulate.Effect{emulate.Status(http.StatusServiceUnavailable), emulate.LoseReply, emulate.Cut(5)} {
		for _, call := range []func(){
			func() { b.checkInfo(t, b.look(t)) },
			func() { b.write(t, "repeated", []byte("once")) },
		} {
			remove := b.Server.Inject(nil, 1, effect)
			call()
			remove()
		}
		if got := string(b.read(t, "repeated")); got != "once" {
			t.Errorf("the file holds %q", got)
		}
	}
}

func (b *sandbox) retryAfter(t *testing.T) {
	client := b.newClient(t)
	defer b.Server.Inject(nil, 1, emulate.RateLimit(time.Second))()
	start := time.Now()
	must(t, "run", b.uses(t, client)["run"]())
	if waited := time.Since(start); waited < time.Second {
		t.Errorf("asked to wait a second, it came back after %s", waited)
	}
}

// brokenRun wants the whole result or an unknown outcome, and never a second run.
func (b *sandbox) brokenRun(t *testing.T) {
	for name, effect := range map[string]emulate.Effect{"lost": emulate.LoseReply, "cut": emulate.Cut(2000)} {
		b.sh(t, "true")
		remove := b.Server.Inject(nil, 1, effect)
		got, err := b.try(t.Context(), b.command("printf x >>"+b.word(name)+"; seq 2000; exit 5"))
		remove()
		if err != nil {
			wantKind(t, name, err, providers.ErrUnavailable)
		} else if got.code != 5 || strings.Count(got.stdout, "\n") != 2000 {
			t.Errorf("%s: exit %d with %d lines was taken for the result", name, got.code, strings.Count(got.stdout, "\n"))
		}
		if runs := b.sh(t, "cat "+b.word(name)+" 2>/dev/null || true"); len(runs) > 1 {
			t.Errorf("%s: the script ran %d times", name, len(runs))
		}
	}
}

func (b *sandbox) cutDownload(t *testing.T) {
	content := noise(limitOr(b.can.MaxWrite, 30_000))
	b.write(t, "download", content)
	defer b.Server.Inject(nil, 1, emulate.Cut(len(content)/2))()
	if got := b.read(t, "download"); !bytes.Equal(got, content) {
		t.Errorf("%d bytes came back as %d others", len(content), len(got))
	}
}

func (s *suite) lostCreate(t *testing.T) {
	before := s.Server.IDs()
	var lost atomic.Bool
	defer s.Server.Inject(nil, emulate.Always, emulate.LoseReplyIf(func() bool {
		return len(s.Server.IDs()) > len(before) && lost.CompareAndSwap(false, true)
	}))()
	info, err := s.client.Create(t.Context(), s.spec())
	made := s.Server.IDs()[len(before):]
	if s.MarksAfterCreate {
		listed, _ := s.newClient(t).List(t.Context())
		if i := slices.IndexFunc(listed, func(info providers.Info) bool { return info.Unclaimed }); i >= 0 {
			info = listed[i]
		}
	}
	if !lost.Load() || !slices.Equal(made, []string{info.ID}) {
		t.Fatalf("create returned %q and %v, and made %q (reply lost: %t)", info.ID, err, made, lost.Load())
	}
	b := &sandbox{suite: s, id: info.ID}
	if err == nil {
		b.await(t, model.Running)
		b.sh(t, "true")
	}
	b.destroy(t)
}
