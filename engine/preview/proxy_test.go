package preview

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"

	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
	"sandbar/providers/wire"
	"sandbar/records"
)

// behindGateway puts an app behind a provider that wants a header and a cookie.
func behindGateway(t *testing.T, app http.HandlerFunc) (upstream *Upstream, key *atomic.Value) {
	key = &atomic.Value{}
	key.Store("right")
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if cookie, err := r.Cookie("access"); err != nil || cookie.Value != "right" || !slices.Equal(r.Header["X-Access"], []string{"right"}) {
			http.Error(w, "request "+model.RandomHex(8)+" is not allowed", http.StatusForbidden)
			return
		}
		app(w, r)
	}))
	t.Cleanup(gateway.Close)
	return NewUpstream(3000, func(context.Context) (providers.Endpoint, error) {
		value := key.Load().(string)
		return providers.Endpoint{
			URL: testenv.Must(url.Parse(gateway.URL)), Header: http.Header{"x-access": {value}}, Cookie: &http.Cookie{Name: "access", Value: value},
		}, nil
	}), key
}

func newIdentity(t *testing.T) records.Document[Identity] {
	return records.Document[Identity](filepath.Join(t.TempDir(), "identity.json"))
}

func serve(t *testing.T, upstream *Upstream, identity records.Document[Identity]) (proxy *Proxy, stop func()) {
	proxy = testenv.Must(Listen(upstream, identity, func(_ context.Context, seen model.Health, err error) model.Health {
		if err != nil {
			return model.Health{State: model.SandboxGone, Advice: err.Error()}
		}
		return seen
	}))
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { proxy.Serve(ctx) })
	stop = func() { cancel(); serving.Wait() }
	t.Cleanup(stop)
	return proxy, stop
}

type browser struct{ http.Client }

func newBrowser() *browser {
	return &browser{http.Client{Transport: wire.Transport, Jar: testenv.Must(cookiejar.New(nil)), CheckRedirect: wire.HTTP.CheckRedirect}}
}

type page struct {
	status int
	header http.Header
	body   string
}

func (b *browser) get(address string, header ...string) page {
	request := testenv.Must(http.NewRequest(http.MethodGet, address, nil))
	for pair := range slices.Chunk(header, 2) {
		if request.Header.Add(pair[0], pair[1]); pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	response, err := b.Do(request)
	if err != nil {
		return page{body: err.Error()}
	}
	defer response.Body.Close()
	return page{response.StatusCode, response.Header, string(testenv.Must(io.ReadAll(response.Body)))}
}

func admitted(t *testing.T, app http.HandlerFunc) (*Proxy, *browser) {
	upstream, _ := behindGateway(t, app)
	proxy, _ := serve(t, upstream, newIdentity(t))
	b := newBrowser()
	b.get(proxy.Link())
	return proxy, b
}

func TestALinkLetsOneBrowserIn(t *testing.T) {
	upstream, _ := behindGateway(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "app") })
	identity := newIdentity(t)
	proxy, stop := serve(t, upstream, identity)
	first, second := newBrowser(), newBrowser()
	link := strings.Replace(proxy.Link(), "/?", "//elsewhere.example/?a=%20&", 1)
	if got := first.get(link); got.status != http.StatusSeeOther || got.header.Get("Location") != proxy.Address()+"/elsewhere.example/?a=%20" {
		t.Errorf("the link gave %+v", got)
	}
	for what, c := range map[string]struct {
		got  page
		want int
	}{
		"the admitted browser":  {first.get(proxy.Address()), http.StatusOK},
		"its used link":         {first.get(link), http.StatusSeeOther},
		"another, by that link": {second.get(link), http.StatusUnauthorized},
		"an empty token":        {second.get(proxy.Address() + "?sandbar_token="), http.StatusUnauthorized},
		"a made-up cookie":      {second.get(proxy.Address(), "Cookie", "sandbar_preview=1"), http.StatusUnauthorized},
		"another name":          {first.get(proxy.Link(), "Host", "localhost"), http.StatusMisdirectedRequest},
	} {
		if c.got.status != c.want {
			t.Errorf("%s got %+v", what, c.got)
		}
	}

	beside, _ := serve(t, upstream, identity)
	stop()
	again, _ := serve(t, upstream, identity)
	if again.Address() != proxy.Address() || first.get(proxy.Address()).body != "app" || first.get(beside.Address()).body != "app" {
		t.Errorf("after a restart the address is %s, was %s, or the browser is locked out", again.Address(), proxy.Address())
	}
	session := first.Jar.Cookies(testenv.Must(url.Parse(proxy.Address())))[0].Value
	if strings.Contains(string(testenv.Must(os.ReadFile(string(identity)))), session) {
		t.Error("the session's cookie is on disk")
	}
}

func TestAddressesAndCookiesAreTranslated(t *testing.T) {
	proxy, b := admitted(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", strings.ReplaceAll(r.Header.Get("To"), "HOST", r.Host))
		w.Header()["Set-Cookie"] = []string{"a=1; Domain=vendor.example; Path=/x", "access=right", "sandbar_preview=forged", "b=2"}
		fmt.Fprint(w, strings.ReplaceAll(r.RequestURI+"|"+r.Header.Get("Cookie")+"|"+r.Header.Get("Origin"), r.Host, "HOST"))
	})
	got := b.get(proxy.Address()+"a%2Fb?x;y=%zz", "Cookie", `json={"a":1}; access=theirs`, "X-Access", "theirs", "Connection", "X-Access", "Origin", proxy.origin())
	if got.body != `/a%2Fb?x;y=%zz|json={"a":1}; access=right|http://HOST` || !slices.Equal(got.header["Set-Cookie"], []string{"a=1; Path=/x", "b=2"}) {
		t.Errorf("%+v", got)
	}
	if got := b.get(proxy.Address(), "Origin", proxy.origin()+"0"); !strings.HasSuffix(got.body, "|"+proxy.origin()+"0") {
		t.Errorf("a foreign origin became %s", got.body)
	}
	for to, want := range map[string]string{
		"https://HOST/next?a=b":          proxy.Address() + "next?a=b",
		"http://localhost:3000/next":     proxy.Address() + "next",
		"http://localhost:3001/next":     "http://localhost:3001/next",
		"https://login.example/?to=here": "https://login.example/?to=here",
		"/next":                          "/next",
	} {
		if got := b.get(proxy.Address(), "To", to).header.Get("Location"); got != want {
			t.Errorf("%s became %s", to, got)
		}
	}
}

func TestStreamsAndWebSocketsPass(t *testing.T) {
	received := make(chan struct{})
	proxy, b := admitted(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/socket" {
			conn := testenv.Must(websocket.Accept(w, r, nil))
			defer func() { _ = conn.CloseNow() }()
			_, message, _ := conn.Read(r.Context())
			_ = conn.Write(r.Context(), websocket.MessageText, append(message, '!'))
			return
		}
		if r.URL.Path == "/sized" {
			w.Header().Set("Content-Length", "100")
		}
		fmt.Fprintln(w, "first")
		_ = http.NewResponseController(w).Flush()
		<-received
	})
	for _, path := range []string{"chunked", "sized"} {
		response, err := b.Get(proxy.Address() + path)
		if err != nil {
			t.Fatal(err)
		}
		if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != "first\n" {
			t.Errorf("%s: %q, %v", path, line, err)
		}
		received <- struct{}{}
		response.Body.Close()
	}
	//nolint:bodyclose // The connection owns the response's body.
	conn, _, err := websocket.Dial(t.Context(), proxy.Address()+"socket", &websocket.DialOptions{HTTPClient: &b.Client, HTTPHeader: http.Header{"Origin": {proxy.origin()}}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.CloseNow() }()
	_ = conn.Write(t.Context(), websocket.MessageText, []byte("hello"))
	if _, message, err := conn.Read(t.Context()); string(message) != "hello!" {
		t.Errorf("%q, %v", message, err)
	}
}

func TestUploadsPass(t *testing.T) {
	proxy, b := admitted(t, func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, size)
	})
	for _, size := range []int{0, 10, 3 << 20, 10} {
		response, err := b.Post(proxy.Address(), "text/plain", strings.NewReader(strings.Repeat("x", size)))
		if err != nil {
			t.Fatal(err)
		}
		if got := string(testenv.Must(io.ReadAll(response.Body))); got != fmt.Sprint(size) {
			t.Errorf("of %d bytes the app got %s", size, got)
		}
		response.Body.Close()
	}
}

func TestProbeTellsFaultsApart(t *testing.T) {
	for _, c := range []struct {
		key    string
		status int
		page   string
		want   model.HealthState
	}{
		{"right", 500, "oops", model.Healthy},
		{"right", 403, "please log in", model.Healthy},
		{"right", 502, "", model.NotListening},
		{"right", 403, "Blocked request. Add it to `server.allowedHosts`", model.HostBlocked},
		{"expired", 200, "", model.AuthRefused},
	} {
		upstream, key := behindGateway(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.page, c.status) })
		key.Store(c.key)
		if health, err := upstream.Probe(t.Context()); err != nil || health.State != c.want {
			t.Errorf("%+v gave %+v, %v", c, health, err)
		}
		if status := upstream.AnonymousStatus(t.Context()); status != http.StatusForbidden {
			t.Errorf("a stranger got %d", status)
		}
		key.Store("right")
		upstream.current.made = upstream.current.made.Add(-doubtAfter)
		if health, _ := upstream.Probe(t.Context()); health.State == model.AuthRefused {
			t.Error("a refused credential was not renewed")
		}
	}
}

func TestADeadPreviewSaysWhy(t *testing.T) {
	gone := NewUpstream(3000, func(context.Context) (providers.Endpoint, error) {
		return providers.Endpoint{}, errors.New("it expired")
	})
	proxy, _ := serve(t, gone, newIdentity(t))
	b := newBrowser()
	b.get(proxy.Link())
	if got := b.get(proxy.Address()); got.status != http.StatusBadGateway || got.body != "sandbar: sandbox gone\n\nit expired\n" {
		t.Errorf("%+v", got)
	}
}

const someSockets = `socket:[11]
socket:[12]
socket:[13]
socket:[14]
   0: 0100007F:1435 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1000        0 11 1
   1: 00000000:C33F 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 99 1
   2: 00000000:0BB8 00000000:0000 0A 00000000:00000000 00:00000000 00000000  1000        0 12 1
   0: 00000000000000000000000001000000:0BB8 00000000000000000000000000000000:0000 0A 0:0 0:0 0 1000 0 13 1
   1: 00000000000000000000000001000000:1F90 00000000000000000000000000000000:0000 0A 0:0 0:0 0 1000 0 14 1
`

func TestListeners(t *testing.T) {
	want := []model.Listener{{Port: 3000}, {Port: 5173, LoopbackOnly: true}, {Port: 8080, LoopbackOnly: true}}
	if got := parseListeners(someSockets); !slices.Equal(got, want) {
		t.Error(got)
	}
}

func FuzzListeners(f *testing.F) {
	f.Add(someSockets)
	f.Fuzz(func(t *testing.T, output string) {
		for _, listener := range parseListeners(output) {
			if listener.Port < 1 || listener.Port > 65535 {
				t.Fatal(listener)
			}
		}
	})
}
