package providertest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

func (b *sandbox) checkInfo(t *testing.T, info providers.Info) {
	t.Helper()
	if info.ID != b.id || info.State != model.Running || info.Broken || info.Archived {
		t.Errorf("sandbox %s is described as %+v", b.id, info)
	}
	if !info.MadeWith(b.made.Token) || info.Workload != b.made.Workload {
		t.Errorf("token %q and workload %q came back as %q and %q", b.made.Token, b.made.Workload, info.Token, info.Workload)
	}
	if info.Name != "" && info.Name != b.made.Name || info.Purpose != "" && info.Purpose != b.made.Purpose {
		t.Errorf("labels %+v came back as %+v", b.made.Labels, info.Labels)
	}
}

func wantNear(t *testing.T, what string, got, earliest, latest time.Time) {
	t.Helper()
	if got.Before(earliest.Add(-clockSlack)) || got.After(latest.Add(clockSlack)) {
		t.Errorf("%s is %s, want about %s", what, got, earliest)
	}
}

func (s *suite) get(t *testing.T, b *sandbox) {
	info, err := s.newClient(t).Get(t.Context(), b.id)
	must(t, "get", err)
	b.checkInfo(t, info)
	if !info.CreatedAt.IsZero() {
		wantNear(t, "CreatedAt", info.CreatedAt, b.madeAt, time.Now())
	}
	if s.can.Expiry.Bounded() {
		wantNear(t, "ExpiresAt", info.ExpiresAt, b.madeAt.Add(lifetime), time.Now().Add(lifetime))
	} else if !info.ExpiresAt.IsZero() {
		t.Errorf("ExpiresAt is %s, though the provider enforces no deadline", info.ExpiresAt)
	}
	b.sh(t, "true")
	for _, id := range []string{"", "..", "../" + b.id, b.id + "/..", b.id + "?x=1", b.id + " x"} {
		if info, err := s.open(t, s.Account).Get(t.Context(), id); err == nil {
			t.Errorf("the id %q found %+v", id, info)
		}
	}
}

func (s *suite) listed(t *testing.T, client *providers.Client, id string) (providers.Info, bool) {
	t.Helper()
	all, err := client.List(t.Context())
	must(t, "list", err)
	matches := slices.DeleteFunc(all, func(info providers.Info) bool { return info.ID != id })
	if len(matches) > 1 {
		t.Errorf("%s is listed %d times", id, len(matches))
	}
	if len(matches) == 0 {
		return providers.Info{}, false
	}
	return matches[0], true
}

func (b *sandbox) awaitListed(t *testing.T, state model.State) (info providers.Info) {
	t.Helper()
	eventually(t, "the sandbox is listed as "+string(state), func() bool {
		info, _ = b.listed(t, b.client, b.id)
		return info.State == state
	})
	return info
}

func (s *suite) listAndDestroy(t *testing.T, shared *sandbox) {
	agentSpec, sizedSpec := s.spec(), s.spec()
	agentSpec.Workload = providers.WorkloadAgent
	if s.can.Resources {
		sizedSpec.Resources = providers.Resources{CPUCores: 1, MemoryMiB: 2048}
	}
	agent, sized := s.create(t, agentSpec), s.create(t, sizedSpec)
	for _, b := range []*sandbox{shared, agent, sized} {
		b.checkInfo(t, b.awaitListed(t, model.Running))
	}
	if got := sized.look(t).Resources; s.can.Resources && got != (providers.Resources{}) && (got.CPUCores < 1 || got.MemoryMiB < 2048) {
		t.Errorf("asked for %+v, got %+v", sizedSpec.Resources, got)
	}

	shared.write(t, "mine", nil)
	if agent.run(t, s.command("test -e "+agent.word("mine"))).code == 0 {
		t.Error("one sandbox sees another's file")
	}

	// Another process destroys it, so that what this one remembers is stale.
	must(t, "destroy", s.newClient(t).Destroy(t.Context(), agent.id))
	other := *s
	other.client = s.newClient(t)
	(&sandbox{suite: &other, id: agent.id}).await(t, model.Terminated)
	for name, use := range agent.uses(t, s.client) {
		wantKind(t, name+" after destroy", use(), providers.ErrNotFound)
	}
	_, err := other.client.Port(t.Context(), agent.id, previewPort, providers.Private)
	wantKind(t, "port after destroy", err, providers.ErrNotFound)
	eventually(t, "the list drops it", func() bool {
		_, found := s.listed(t, s.client, agent.id)
		return !found
	})
	shared.checkInfo(t, shared.look(t))
}

func (s *suite) foreign(t *testing.T, b *sandbox) {
	// A managed sandbox belongs to whoever holds the token, under any account name.
	onlyIf(t, s.Definition.Mode == model.Direct)
	account := s.Account
	account.Name += "-other"
	stranger, ctx := providers.NewClient(s.open(t, account), s.can), t.Context()
	if _, found := s.listed(t, stranger, b.id); found {
		t.Error("another account lists the sandbox")
	}
	calls := b.uses(t, stranger)
	calls["get"] = func() error { return second(stranger.Get(ctx, b.id)) }
	calls["port"] = func() error { return second(stranger.Port(ctx, b.id, previewPort, providers.Private)) }
	calls["destroy"] = func() error { return stranger.Destroy(ctx, b.id) }
	calls["pause"] = func() error { return stranger.Pause(ctx, b.id) }
	calls["resume"] = func() error { return stranger.Resume(ctx, b.id, lifetime) }
	calls["extend"] = func() error { return stranger.Extend(ctx, b.id, time.Now().Add(2*lifetime)) }
	calls["snapshot"] = func() error { return second(stranger.SaveSnapshot(ctx, b.id, "foreign")) }
	calls["usage"] = func() error { return second(stranger.Usage(ctx, b.id)) }
	calls["terminal"] = func() error {
		return second(stranger.Terminal(ctx, b.id, providers.Terminal{
			Script: "true", Input: http.NoBody, Output: io.Discard, Size: providers.TerminalSize{Cols: 80, Rows: 24},
		}))
	}
	for name, call := range calls {
		if err := call(); !errors.Is(err, providers.ErrUnsupported) {
			wantKind(t, name, err, providers.ErrForeign)
		}
	}
	b.checkInfo(t, b.look(t))
	b.sh(t, "test ! -e "+b.word("used"))
}

func second[T any](_ T, err error) error { return err }

func (s *suite) extend(t *testing.T, b *sandbox) {
	onlyIf(t, s.can.Extends)
	until := time.Now().Add(lifetime + 10*time.Minute)
	for range 2 {
		must(t, "extend", s.client.Extend(t.Context(), b.id, until))
		wantNear(t, "ExpiresAt", b.look(t).ExpiresAt, until, until)
	}
	b.checkInfo(t, b.look(t))
}

// deadline shows that the lifetime is the provider's, and that using a sandbox does not move it.
func (s *suite) deadline(t *testing.T, _ *sandbox) {
	onlyIf(t, s.Server != nil && s.can.Expiry != providers.ExpiryIdle)
	b := s.create(t, s.spec())
	s.Server.Elapse(b.id, lifetime/2)
	b.write(t, "kept", []byte("kept"))
	b.sh(t, "true")
	s.Server.Elapse(b.id, lifetime/2+clockSlack)
	switch s.can.Expiry {
	case providers.ExpiryHard:
		b.await(t, model.Terminated)
	case providers.ExpiryArchive:
		if b.await(t, model.Paused); !b.awaitListed(t, model.Paused).Archived {
			t.Error("a sandbox stopped at its deadline is not marked archived")
		}
	default:
		b.checkInfo(t, b.look(t))
	}
	if s.can.PausesAtDeadline {
		spec := s.spec()
		spec.PauseAtDeadline = true
		b = s.create(t, spec)
		b.write(t, "kept", []byte("kept"))
		s.Server.Elapse(b.id, lifetime+clockSlack)
		b.await(t, model.Paused)
		b.resume(t)
	}
}

func (s *suite) pause(t *testing.T, b *sandbox) {
	onlyIf(t, s.can.Pause != providers.PauseNone)
	b.write(t, "kept", []byte("kept"))
	b.detach(t, b.untilExists("resumed")+"; touch "+b.word("still-running"))

	// Another process pauses it, so that what this one remembers is stale.
	other := s.newClient(t)
	must(t, "pause", other.Pause(t.Context(), b.id))
	eventually(t, "the sandbox is paused", func() bool {
		info, err := other.Get(t.Context(), b.id)
		must(t, "get", err)
		return info.State == model.Paused
	})
	for name, use := range b.uses(t, s.client) {
		wantKind(t, name+" while paused", use(), providers.ErrNotRunning)
	}
	wantKind(t, "port while paused", second(s.newClient(t).Port(t.Context(), b.id, previewPort, providers.Private)), providers.ErrNotRunning)
	_, _ = s.client.Usage(t.Context(), b.id)
	b.awaitListed(t, model.Paused)
	if state := b.look(t).State; state != model.Paused {
		t.Fatalf("looking at a paused sandbox made it %s", state)
	}
	must(t, "pause again", other.Pause(t.Context(), b.id))

	b.resume(t)
	if s.can.Pause == providers.PauseKeepsAll {
		b.sh(t, "touch "+b.word("resumed")+"; "+b.untilExists("still-running"))
	}
}

func (b *sandbox) resume(t *testing.T) {
	t.Helper()
	must(t, "resume", b.client.Resume(t.Context(), b.id, lifetime))
	info := b.await(t, model.Running)
	if b.can.Expiry.Bounded() && time.Until(info.ExpiresAt) < lifetime/2 {
		t.Errorf("a resumed sandbox ends at %s", info.ExpiresAt)
	}
	if got := b.sh(t, "cat "+b.word("kept")+" 2>/dev/null || true"); (got == "kept") != b.can.Pause.KeepsFiles() {
		t.Errorf("after a %s pause the file holds %q", b.can.Pause, got)
	}
}

// snapshot comes last, since it may stop the sandbox.
func (s *suite) snapshot(t *testing.T, b *sandbox) {
	onlyIf(t, s.can.Snapshots != providers.SnapshotsNone)
	b.write(t, "saved", []byte("before"))
	snapshot, err := s.client.SaveSnapshot(t.Context(), b.id, "conformance-"+model.RandomHex(8))
	must(t, "save", err)
	t.Cleanup(func() { _ = s.client.DeleteSnapshot(context.Background(), snapshot) })
	if s.can.Snapshots == providers.SnapshotsPause {
		b.await(t, model.Running)
		b.write(t, "saved", []byte("after"))
	}
	b.destroy(t)

	spec := s.spec()
	spec.Snapshot = snapshot
	restored := s.create(t, spec)
	restored.checkInfo(t, restored.look(t))
	if got := string(restored.read(t, "saved")); got != "before" {
		t.Errorf("the restored file holds %q", got)
	}
	restored.destroy(t)
	for range 2 {
		must(t, "delete the snapshot", s.client.DeleteSnapshot(t.Context(), snapshot))
	}

	spec.Token = model.RandomHex(12)
	info, err := s.client.Create(t.Context(), spec)
	if info.ID != "" {
		(&sandbox{suite: s, id: info.ID}).destroy(t)
	}
	if err == nil {
		t.Error("a sandbox was made from a deleted snapshot")
	}
}
