package engine_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const helloServer = `perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalPort => 3000, Listen => 9, ReuseAddr => 1) or die;
	while ($c = $s->accept) { 1 while <$c> =~ /\S/; print $c "HTTP/1.0 200 OK\r\nContent-Length: 5\r\n\r\nhello"; close $c }'`

func previewBrowser() *http.Client {
	jar, _ := cookiejar.New(nil)
	return &http.Client{Transport: wire.Transport, Jar: jar}
}

func pageAt(t *testing.T, browser *http.Client, address string) string {
	t.Helper()
	response, err := browser.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, _ := io.ReadAll(response.Body)
	return string(page)
}

func (b workbench) preview(options engine.PreviewOptions) (engine.PreviewResult, engine.PreviewLink) {
	b.t.Helper()
	result, err := b.eng.Preview(b.t.Context(), b.ref, options)
	if err != nil || !result.Ready {
		b.t.Fatalf("%+v, %v", result, err)
	}
	link, err := b.eng.ServePreview(b.t.Context(), b.ref, options.Port)
	if err != nil {
		b.t.Fatal(err)
	}
	return result, link
}

func (b workbench) expectHealth(want model.HealthState) {
	b.t.Helper()
	if health, err := b.eng.PreviewHealth(b.t.Context(), b.ref, 3000, true); err != nil || health.State != want {
		b.t.Errorf("the health is %+v, not %s: %v", health, want, err)
	}
}

func TestPreviewsOnEveryProvider(t *testing.T) {
	testenv.Need(t, "perl")
	enginetest.Each(t, slices.Concat(enginetest.Extremes(), enginetest.Remotes()), func(t *testing.T, w *enginetest.World) {
		b := newWorkbench(t, w)
		options := engine.PreviewOptions{Port: 3000, Command: helloServer, Public: b.eng.Capabilities(b.ref).Previews == providers.PreviewsPublic}
		result, link := b.preview(options)
		if page := pageAt(t, previewBrowser(), link.URL); page != "hello" || result.Public != options.Public {
			t.Errorf("the page is %q, for %+v", page, result)
		}
		if status := result.UnauthenticatedStatus; status != nil && (*status == http.StatusOK) != options.Public {
			t.Errorf("a stranger gets %d", *status)
		}
		if again, relink := b.preview(options); again.JobID != result.JobID || len(b.jobs()) != 1 || relink.URL == link.URL || relink.Address != link.Address {
			t.Errorf("a second preview gave %+v at %s", again, relink.Address)
		}
		if ports, err := b.eng.ListeningPorts(t.Context(), b.ref, true); err != nil || !slices.Contains(ports, model.Listener{Port: 3000}) {
			t.Errorf("listening: %v, %v", ports, err)
		}
		b.expectHealth(model.Healthy)
		if _, err := b.eng.CancelJob(t.Context(), b.ref, ""); err != nil {
			t.Fatal(err)
		}
		b.expectHealth(model.NotListening)
		if _, err := w.Open().Destroy(t.Context(), b.ref); err != nil {
			t.Fatal(err)
		}
		<-link.Done
		b.expectHealth(model.SandboxGone)
	})
}

func TestJobsAndPreviewsInAContainer(t *testing.T) {
	w := onVendor(t, "docker")
	w.Configure(`{"envFiles":[".env"]}`)
	w.WriteFile(".env", "TOKEN=hunter2")
	b := newWorkbench(t, w)
	if view := b.exec("sleep 600 & echo $TOKEN; exit 3"); view.State.Outcome() != "exit 3" || view.Log.Text != "[redacted]\n" {
		t.Errorf("%+v", view)
	}
	if _, link := b.preview(engine.PreviewOptions{Port: 3000, Command: helloServer}); pageAt(t, previewBrowser(), link.URL) != "hello" {
		t.Error("the page is not the server's")
	}
	if view, err := b.eng.CancelJob(t.Context(), b.ref, ""); err != nil || view.State.Status != model.JobCancelled {
		t.Errorf("%+v, %v", view, err)
	}
	b.expectHealth(model.NotListening)
}

func TestPreviewsThatDoNotComeUp(t *testing.T) {
	testenv.Need(t, "perl")
	b := newWorkbench(t, onVendor(t, "local"))
	_, err := b.eng.Preview(t.Context(), b.ref, engine.PreviewOptions{Port: 4000, Command: "echo missing module; exit 2"})
	if err == nil || !strings.Contains(err.Error(), "(exit 2)") || !strings.Contains(err.Error(), "missing module") {
		t.Errorf("a server that ended gave %v", err)
	}
	_, link := b.preview(engine.PreviewOptions{Port: 3000, Command: helloServer})
	result, err := b.eng.Preview(t.Context(), b.ref, engine.PreviewOptions{Port: 4000, Wait: time.Millisecond})
	if err != nil || result.Ready || !strings.HasSuffix(result.Advice, "something listens on 3000") {
		t.Errorf("the wrong port gave %+v, %v", result, err)
	}
	if err := b.Open().ClosePreview(t.Context(), b.ref, 3000); err != nil || b.jobs()[1].Status != model.JobCancelled {
		t.Fatalf("closing gave %v", err)
	}
	<-link.Done
}

func TestNothingIsExposedUnasked(t *testing.T) {
	t.Parallel()
	for provider, c := range map[string]struct {
		options engine.PreviewOptions
		want    string
	}{
		"vercel": {engine.PreviewOptions{Port: 3000}, "--public"},
		"e2b":    {engine.PreviewOptions{Port: 3000, Public: true}, "made with private previews"},
		"exedev": {engine.PreviewOptions{Port: 80}, "3000 to 9999"},
	} {
		t.Run(provider, func(t *testing.T) {
			b := newWorkbench(t, onVendor(t, provider))
			before := b.Emulator.Count()
			c.options.Command = "true"
			if _, err := b.eng.Preview(t.Context(), b.ref, c.options); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("previewing gave %v", err)
			}
			if provider == "vercel" {
				_, serveErr := b.eng.ServePreview(t.Context(), b.ref, 3000)
				_, _ = b.eng.PreviewHealth(t.Context(), b.ref, 3000, true)
				_, err := b.eng.As(engine.Caller{}).Preview(t.Context(), b.ref, engine.PreviewOptions{Port: 3000, Public: true})
				if !errors.Is(serveErr, engine.ErrOnlyPublic) || !errors.Is(err, approval.ErrNeeded) {
					t.Errorf("serving gave %v, and going public unapproved %v", serveErr, err)
				}
			}
			if b.Emulator.Count() > before {
				t.Error("the provider was called")
			}
		})
	}
}

func TestViteHotReloadsAfterASync(t *testing.T) {
	testenv.Need(t, "node", "tar")
	modules := filepath.Join(testenv.Variable(t, "SANDBAR_SDKS"), "vite")
	enginetest.Each(t, []string{"local", "e2b"}, func(t *testing.T, w *enginetest.World) {
		if output, err := exec.Command("tar", "-cf", filepath.Join(w.Dir, "modules.tar"), "-C", modules, "node_modules").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		w.WriteFile("index.html", `<script type="module" src="/main.js"></script>`)
		b := newWorkbench(t, w)
		edit := func(word string) {
			w.WriteFile("main.js", "import.meta.hot.accept(); document.title = '"+word+"'")
			if _, err := b.eng.Sync(t.Context(), b.ref, engine.SyncOptions{}); err != nil {
				t.Fatal(err)
			}
		}
		edit("before")
		_, link := b.preview(engine.PreviewOptions{Port: 5173, Command: "tar xf modules.tar && node_modules/.bin/vite"})
		browser := previewBrowser()
		if page := pageAt(t, browser, link.URL); !strings.Contains(page, "/@vite/client") || !strings.Contains(pageAt(t, browser, link.Address+"main.js"), "before") {
			t.Fatalf("the page is %q", page)
		}

		token := regexp.MustCompile(`wsToken = "(.*?)"`).FindStringSubmatch(pageAt(t, browser, link.Address+"@vite/client"))[1]
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		//nolint:bodyclose // The connection owns the response's body.
		conn, _, err := websocket.Dial(ctx, link.Address+"?token="+token, &websocket.DialOptions{
			HTTPClient: browser, Subprotocols: []string{"vite-hmr"}, HTTPHeader: http.Header{"Origin": {strings.TrimSuffix(link.Address, "/")}},
		})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.CloseNow() }()
		await := func(want string) {
			for message := []byte{}; !strings.Contains(string(message), want); {
				if _, message, err = conn.Read(ctx); err != nil {
					t.Fatalf("waiting for %s: %v", want, err)
				}
			}
		}
		await(`"connected"`)
		edit("after")
		await(`"acceptedPath":"/main.js"`)
		if module := pageAt(t, browser, link.Address+"main.js?t=1"); !strings.Contains(module, "after") {
			t.Errorf("the module is %q", module)
		}
	})
}
