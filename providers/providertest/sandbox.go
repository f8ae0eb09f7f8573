package providertest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

const (
	lifetime = 20 * time.Minute
	// patience bounds every wait. It is long because a live service may be slow.
	patience = 3 * time.Minute
	// clockSlack covers providers that round a deadline to whole minutes.
	clockSlack = 90 * time.Second
)

type suite struct {
	Target
	can    providers.Capabilities
	client *providers.Client
}

func newSuite(t *testing.T, target Target) *suite {
	s := &suite{Target: target, can: target.Definition.Capabilities(target.Account)}
	s.client = s.newClient(t)
	return s
}

func (s *suite) open(t *testing.T, account providers.Account) providers.Provider {
	t.Helper()
	adapter, err := s.Definition.Open(account)
	must(t, "open", err)
	if closer, ok := adapter.(io.Closer); ok {
		t.Cleanup(func() { _ = closer.Close() })
	}
	return adapter
}

// newClient stands for a new process, which remembers nothing.
func (s *suite) newClient(t *testing.T) *providers.Client {
	t.Helper()
	return providers.NewClient(s.open(t, s.Account), s.can)
}

func (s *suite) spec() providers.Spec {
	spec := providers.Spec{
		Token:    model.RandomHex(12),
		Workload: providers.WorkloadJobs, Name: `café & "tests" 100%`, Purpose: "a=b, c:d",
		Lifetime: lifetime,
		Ports:    []int{previewPort},
	}
	spec.PublicPreviews = s.can.Previews == providers.PreviewsPublic
	return spec
}

type sandbox struct {
	*suite
	id   string
	made providers.Spec
	// madeAt is just before the create.
	madeAt time.Time
}

// create returns a running sandbox, which is destroyed when the test ends.
func (s *suite) create(t *testing.T, spec providers.Spec) *sandbox {
	t.Helper()
	madeAt := time.Now()
	info, err := s.client.Create(t.Context(), spec)
	box := &sandbox{suite: s, id: info.ID, made: spec, madeAt: madeAt}
	if info.ID != "" {
		t.Cleanup(func() { box.destroy(t) })
	}
	must(t, "create", err)
	box.await(t, model.Running)
	return box
}

func (b *sandbox) destroy(t *testing.T) {
	t.Helper()
	if err := b.client.Destroy(context.Background(), b.id); !errors.Is(err, providers.ErrNotFound) {
		must(t, "destroy", err)
	}
	b.await(t, model.Terminated)
}

// look reports a sandbox that is not found as terminated.
func (b *sandbox) look(t *testing.T) providers.Info {
	t.Helper()
	info, err := b.client.Get(context.Background(), b.id)
	if errors.Is(err, providers.ErrNotFound) {
		return providers.Info{ID: b.id, State: model.Terminated}
	}
	must(t, "get", err)
	return info
}

func (b *sandbox) await(t *testing.T, state model.State) (info providers.Info) {
	t.Helper()
	eventually(t, "the sandbox is "+string(state), func() bool {
		info = b.look(t)
		return info.State == state
	})
	return info
}

func (b *sandbox) path(name string) string { return b.can.Home + "/conformance/" + name }

// word is path as a shell word.
func (b *sandbox) word(name string) string { return model.Quote(b.path(name)) }

// command returns a command with the longest sensible timeout, whose output is dropped.
func (s *suite) command(script string) providers.Command {
	cmd := providers.Command{Script: script, Stdout: io.Discard, Stderr: io.Discard, Timeout: patience}
	if s.can.MaxCall > 0 {
		cmd.Timeout = min(cmd.Timeout, s.can.MaxCall)
	}
	return cmd
}

type result struct {
	code           int
	stdout, stderr string
}

func (b *sandbox) try(ctx context.Context, cmd providers.Command) (result, error) {
	var stdout, stderr output
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	code, err := b.client.Run(ctx, b.id, cmd)
	return result{code, stdout.String(), stderr.String()}, err
}

func (b *sandbox) run(t *testing.T, cmd providers.Command) result {
	t.Helper()
	got, err := b.try(t.Context(), cmd)
	must(t, "run", err)
	return got
}

// sh returns the output of a script that must succeed.
func (b *sandbox) sh(t *testing.T, script string) string {
	t.Helper()
	got := b.run(t, b.command("mkdir -p "+b.word("")+"\n"+script))
	if got.code != 0 {
		t.Fatalf("%s: exit %d: %s%s", script, got.code, got.stdout, got.stderr)
	}
	return got.stdout
}

func (b *sandbox) write(t *testing.T, name string, content []byte) {
	t.Helper()
	must(t, "write "+name, b.client.WriteFile(t.Context(), b.id, b.path(name), content))
}

func (b *sandbox) read(t *testing.T, name string) []byte {
	t.Helper()
	var content bytes.Buffer
	must(t, "read "+name, b.client.ReadFile(t.Context(), b.id, b.path(name), &content))
	return content.Bytes()
}

// detach starts a script that outlives the call, as the engine starts a job.
func (b *sandbox) detach(t *testing.T, script string) {
	t.Helper()
	b.sh(t, "$(command -v setsid) nohup sh -c "+model.Quote(script)+" </dev/null >/dev/null 2>&1 &")
}

// untilExists is a script that waits for a file.
func (b *sandbox) untilExists(name string) string {
	return "until [ -e " + b.word(name) + " ]; do sleep 0.05; done"
}

// uses returns each call that needs a running sandbox.
func (b *sandbox) uses(t *testing.T, p providers.Provider) map[string]func() error {
	ctx := t.Context()
	return map[string]func() error{
		"run": func() error {
			_, err := p.Run(ctx, b.id, b.command("true"))
			return err
		},
		"write": func() error { return p.WriteFile(ctx, b.id, b.path("used"), []byte("x")) },
		"read":  func() error { return p.ReadFile(ctx, b.id, b.path("used"), io.Discard) },
	}
}

// output can be read while it is written.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

func (o *output) await(t *testing.T, text string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("output so far: %q", o.String())
		}
	}()
	eventually(t, "the output holds "+text, func() bool { return strings.Contains(o.String(), text) })
}

// background runs a call, and returns the function that waits for it.
func background(call func() (int, error)) func() (int, error) {
	var code int
	var err error
	var done sync.WaitGroup
	done.Go(func() { code, err = call() })
	return func() (int, error) {
		done.Wait()
		return code, err
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	giveUp := time.Now().Add(patience)
	for wait := 5 * time.Millisecond; !holds(); wait = min(wait*3/2, 2*time.Second) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(wait)
	}
}

func must(t *testing.T, what string, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", what, err)
	}
}

func wantKind(t *testing.T, what string, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("%s: got %v, want %q", what, err, kind)
	}
}

func onlyIf(t *testing.T, applies bool) {
	t.Helper()
	if !applies {
		t.Skip("does not apply to this provider")
	}
}

// limitOr returns a declared limit, or most where there is none or it is larger.
func limitOr(limit, most int) int {
	if limit == 0 {
		return most
	}
	return min(limit, most)
}
