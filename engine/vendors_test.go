package engine_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"sandbar/engine"
	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
	"sandbar/providers/all"
	"sandbar/providers/emulate"
)

// TestTheWholePathOnEveryVendor leaves cancelling, secrets, pausing and who can open
// a preview to the tests of those on every provider.
func TestTheWholePathOnEveryVendor(t *testing.T) {
	testenv.Need(t, "perl")
	enginetest.Each(t, enginetest.Remotes(), func(t *testing.T, world *enginetest.World) {
		world.Emulator.Record()
		w := newSyncWorld(t, world, "edited", "dir/kept")
		w.sync()
		w.oneFileSyncIsFewRequests()
		w.sh("grep -q 2 edited; echo 3 >dir/kept")
		w.equal("pulled", []string{fmt.Sprint(len(w.pull())), w.read("dir/kept")}, []string{"1", "3\n"})
		w.outputStreams()
		w.artifactPassesTheReadLimit()
		w.webSocketPasses()
		w.shellOpensOrIsNamed()
		w.destroy()
		w.noCredentialIsKept()
	})
}

func (w *syncWorld) can() providers.Capabilities { return w.eng.Capabilities(w.ref) }

// oneFileSyncIsFewRequests takes the best of a few, since a slow machine adds polls and lookups.
func (w *syncWorld) oneFileSyncIsFewRequests() {
	want := 1
	if w.ref.Provider == "modal" {
		// One starts a command, and another reads its output.
		want = 2
	}
	var counts []int
	for len(counts) < 5 && !slices.Contains(counts, want) {
		w.WriteFile("edited", fmt.Sprintln(2, len(counts)))
		before := w.Emulator.Count()
		w.sync()
		counts = append(counts, w.Emulator.Count()-before)
	}
	w.equal("requests of a one-file sync", slices.Min(counts), want)
}

// outputStreams wants lines to arrive with no request between them, in order, and
// goes on to lose the follower's spool, as a laptop that sleeps does.
func (w *syncWorld) outputStreams() {
	needed := 0
	if w.can().StreamsOutput || w.can().Terminal {
		needed = 8
	}
	options := commandOf(`spools=$(ls -d ` + w.can().Home + `/.sandbar/tmp/* 2>/dev/null)
		n=0; until [ -e /tmp/enough ]; do echo $((n += 1)); sleep 0.05; done
		rm -rf $spools; echo $((n + 1))`)
	var output strings.Builder
	var requests, streak int
	enough := sync.OnceFunc(func() {
		_, err := w.eng.StartJob(w.t.Context(), w.ref, engine.JobOptions{Command: "touch /tmp/enough"})
		if err != nil {
			w.t.Error(err)
		}
	})
	options.Output = onOutput(func(text string) {
		output.WriteString(text)
		if streak++; w.Emulator.Count() != requests {
			requests, streak = w.Emulator.Count(), 0
		}
		if streak >= needed {
			enough()
		}
	})
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	defer cancel()
	if _, err := w.eng.Exec(ctx, w.ref, options); err != nil {
		w.t.Fatalf("the output did not stream: %v", err)
	}
	w.equal("streamed", output.String(), numberLines(strings.Count(output.String(), "\n")))
}

func (w *syncWorld) artifactPassesTheReadLimit() {
	size := 100_000
	// Gitterm's own 32 MiB would be slow, and is passed in the same way as the others'.
	if limit := w.can().MaxRead; limit < 8<<20 {
		size += limit
	}
	want := w.sh(fmt.Sprintf("head -c %d /dev/urandom | tee /tmp/big | sha256sum", size))
	fetched, _ := w.download("/tmp/big")
	data, err := os.ReadFile(fetched[0].LocalPath)
	w.check(err)
	w.equal("artifact", model.HashText(string(data))+"  -\n", want)
}

// socketServer greets a WebSocket, on 127.0.0.1 alone.
const socketServer = `perl -MIO::Socket::INET -MDigest::SHA=sha1_base64 -e '
	$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:3000", Listen => 9, ReuseAddr => 1) or die;
	while ($c = $s->accept) {
		$head = do { local $/ = "\r\n\r\n"; <$c> };
		if ($head =~ /^sec-websocket-key: (\S+)/mi) {
			print $c "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Accept: ",
				sha1_base64($1 . "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"), "=\r\n\r\n\x81\x05hello";
			push @open, $c;
		} else { print $c "HTTP/1.0 200 OK\r\nContent-Length: 5\r\n\r\nhello"; close $c }
	}'`

func (w *syncWorld) webSocketPasses() {
	options := engine.PreviewOptions{Port: 3000, Command: socketServer, Public: w.can().Previews == providers.PreviewsPublic}
	_, link := workbench{w.World, w.t, w.eng, w.ref}.preview(options)
	browser := previewBrowser()
	w.equal("page", pageAt(w.t, browser, link.URL), "hello")
	//nolint:bodyclose // The connection owns the response's body.
	conn, _, err := websocket.Dial(w.t.Context(), link.Address, &websocket.DialOptions{
		HTTPClient: browser, HTTPHeader: http.Header{"Origin": {strings.TrimSuffix(link.Address, "/")}},
	})
	w.check(err)
	defer func() { _ = conn.CloseNow() }()
	_, message, err := conn.Read(w.t.Context())
	w.check(err)
	w.equal("message", string(message), "hello")
	for _, port := range w.can().ReservedPorts {
		_, err := w.eng.Preview(w.t.Context(), w.ref, engine.PreviewOptions{Port: port})
		w.fails(err, fmt.Sprintf("port %d is reserved", port))
	}
}

func (w *syncWorld) shellOpensOrIsNamed() {
	keys, keyboard := io.Pipe()
	defer keys.Close()
	go func() { _, _ = io.WriteString(keyboard, "echo kept is $(cat dir/kept); exit\n") }()
	var screen bytes.Buffer
	_, err := w.eng.Shell(w.t.Context(), w.ref, engine.ShellOptions{Input: keys, Output: &screen, Size: providers.TerminalSize{Cols: 80, Rows: 24}})
	if !w.can().Terminal {
		w.fails(err, "a terminal is not supported")
	} else if err != nil || !strings.Contains(screen.String(), "kept is 3") {
		w.t.Errorf("the shell showed %q: %v", &screen, err)
	}
}

func (w *syncWorld) destroy() {
	gone, err := w.eng.Destroy(w.t.Context(), w.ref)
	if err != nil || gone.State != model.Terminated || len(w.Emulator.IDs()) > 0 {
		w.t.Errorf("destroying left %v: %v", w.Emulator.IDs(), err)
	}
}

// noCredentialIsKept looks, in all that sandbar wrote or said, for every credential
// that it sent. The user's own config file is the one place for the key.
func (w *syncWorld) noCredentialIsKept(said ...string) {
	credentials := map[string]bool{}
	carries := regexp.MustCompile(`(?i)token|authorization|api-key|cookie`)
	for _, exchange := range w.Emulator.Recorded() {
		for name, values := range exchange.Header {
			if value := regexp.MustCompile(`[\w.-]{16,}`).FindString(values[0]); value != "" && carries.MatchString(name) {
				credentials[value] = true
			}
		}
	}
	if len(credentials) == 0 {
		w.t.Fatal("no credential was seen on the wire")
	}
	texts := map[string]string{"a message": strings.Join(append(said, w.Notices()...), "\n")}
	w.check(filepath.WalkDir(filepath.Dir(w.Home), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "config.jsonc" {
			data, _ := os.ReadFile(path)
			texts[path] = string(data)
		}
		return nil
	}))
	for where, text := range texts {
		for credential := range credentials {
			if strings.Contains(text, credential) {
				w.t.Errorf("%s holds %s", where, credential)
			}
		}
	}
}

func TestNoFaultOfAnyVendorEndsASandboxOrShowsAKey(t *testing.T) {
	enginetest.Each(t, enginetest.Vendors(), func(t *testing.T, world *enginetest.World) {
		w := newSyncWorld(t, world)
		w.Emulator.Record()
		refresh := func(ctx context.Context) error {
			refreshed, err := w.eng.Refresh(ctx, engine.Scope{})
			return errors.Join(err, refreshed.Accounts[0].Err)
		}
		var said []string
		for name, fault := range map[string]emulate.Effect{"401": emulate.Status(401), "404": emulate.Status(404), "hung": emulate.Hang} {
			remove := w.Emulator.Inject(nil, emulate.Always, fault)
			for _, call := range []func(context.Context) error{refresh, func(ctx context.Context) error {
				_, err := w.eng.Destroy(ctx, w.ref)
				return err
			}} {
				ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
				err := call(ctx)
				if cancel(); err == nil {
					t.Fatalf("%s passed for success", name)
				}
				said = append(said, err.Error())
			}
			remove()
			w.equal("after "+name, liveRows(t, w.eng)[0].State, model.Running)
		}
		for name, fault := range map[string]emulate.Effect{
			"429": emulate.RateLimit(0), "500": emulate.Status(500), "cut": emulate.Cut(40), "malformed": emulate.Malformed,
		} {
			w.Emulator.Inject(nil, 1, fault)
			if err := refresh(t.Context()); err != nil {
				t.Errorf("a refresh did not outlast %s: %v", name, err)
			}
			w.Emulator.Inject(nil, 1, fault)
			w.equal("runs after "+name, w.sh("echo once >>"+name+"; cat "+name), "once\n")
		}
		w.noCredentialIsKept(said...)
	})
}

const pluginsRecord = `{
  "name": "OpenCode sandbox", "purpose": "", "project": %q, "sessionId": "ses_1", "publicPreviews": %t,
  "createdAt": %q, "snapshot": null, "jobs": {}, "previews": {}, "mode": %q, "provider": %q, "account": %q, "id": %q,
  "state": "running", "expiresAt": null, "updatedAt": %[3]q
}`

// madeByThePlugin makes a sandbox with none of sandbar's labels, and only Gitterm's record of it.
func madeByThePlugin(t *testing.T, world *enginetest.World, name string, public bool) *syncWorld {
	w := &syncWorld{World: world, t: t, eng: world.Open()}
	account := w.Emulator.Account(w.Emulator.URL).Named(name, t.TempDir())
	definition, _ := all.Definitions().Find(account.Mode, account.Provider)
	adapter, err := definition.Open(account)
	w.check(err)
	ourLabel := regexp.MustCompile(`"sandbar_\w+":"\w*",|,"sandbar_\w+":"\w*"`)
	remove := w.Emulator.Inject(nil, emulate.Always, func(rw http.ResponseWriter, r *http.Request, vendor http.Handler) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(ourLabel.ReplaceAll(body, nil)))
		vendor.ServeHTTP(rw, r)
	})
	info, err := adapter.Create(t.Context(), providers.Spec{
		Token: model.RandomHex(12), Lifetime: 30 * time.Minute, PublicPreviews: public,
		Workload: providers.WorkloadJobs, Name: "OpenCode sandbox", Session: "ses_1",
	})
	for remove(); err == nil && info.State != model.Running; time.Sleep(20 * time.Millisecond) {
		info, err = adapter.Get(t.Context(), info.ID)
	}
	w.check(err)
	w.ref = model.Ref{Mode: account.Mode, Provider: cmp.Or(info.Provider, account.Provider), Account: name, ID: info.ID}
	w.WriteFile(filepath.Join(w.eng.Paths().Records, fmt.Sprintf("%s-%s-%s-%s.json", w.ref.Mode, w.ref.Provider, name, info.ID)),
		fmt.Sprintf(pluginsRecord, w.Dir, public, providers.ExpiryLabel(time.Now()), w.ref.Mode, w.ref.Provider, name, info.ID))
	return w
}

func TestThePluginsSandboxesCanBeOperated(t *testing.T) {
	testenv.Need(t, "perl")
	pluginsProviders := slices.DeleteFunc(enginetest.Remotes(), func(name string) bool { return name == "modal" || name == "opencomputer" })
	enginetest.Each(t, pluginsProviders, func(t *testing.T, world *enginetest.World) {
		name := filepath.Base(t.Name())
		public := slices.Contains([]string{"gitterm", "vercel", "e2b"}, name)
		w := madeByThePlugin(t, world, name, public)
		found, err := w.eng.Find("")
		w.check(err)
		w.equal("this checkout's sandbox", found.Ref, w.ref)
		w.WriteFile("file", "synced\n")
		w.sync()
		w.equal("output", w.sh("cat file"), "synced\n")
		result, _ := workbench{world, t, w.eng, w.ref}.preview(engine.PreviewOptions{Port: 3000, Command: helloServer})
		if w.equal("public", result.Public, public); public {
			w.equal("a stranger's page", pageAt(t, previewBrowser(), result.URL), "hello")
		}
		w.destroy()
	})
}
