package providertest

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"sandbar/model/testenv"
	"sandbar/providers"
	"sandbar/providers/wire"
)

const previewPort = 3000

//go:embed server.pl
var previewServer []byte

func (s *suite) port(t *testing.T, b *sandbox) {
	b.checkPort(t)
	if s.can.Previews == providers.PreviewsEither {
		spec := s.spec()
		spec.PublicPreviews = true
		s.create(t, spec).checkPort(t)
	}
}

func (b *sandbox) checkPort(t *testing.T) {
	if b.run(t, b.command("perl -MIO::Socket::INET -e1")).code != 0 {
		testenv.Missing(t, "perl in the sandbox")
	}
	// A new process asks, before anything listens.
	endpoint, err := b.newClient(t).Port(t.Context(), b.id, previewPort, providers.Visibility(b.made.PublicPreviews))
	must(t, "port", err)
	if endpoint.Public != b.made.PublicPreviews {
		t.Errorf("Public is %t, want %t", endpoint.Public, b.made.PublicPreviews)
	}
	if endpoint.URL.User != nil || endpoint.URL.RawQuery != "" {
		t.Errorf("the URL may hold a credential: %s", endpoint.URL)
	}
	if key := b.Account.Key.Reveal(); key != "" && strings.Contains(fmt.Sprint(endpoint.Header, endpoint.Cookie, endpoint.BrowserURL), key) {
		t.Error("the account's key would be sent to the preview")
	}
	b.write(t, "server.pl", previewServer)
	b.detach(t, fmt.Sprintf("exec perl %s %d", b.word("server.pl"), previewPort))
	eventually(t, "the port answers", func() bool { return reaches(t, endpoint) })

	if endpoint.Dial == nil {
		browserURL, err := url.Parse(cmp.Or(endpoint.BrowserURL, endpoint.URL.String()))
		must(t, "parse BrowserURL", err)
		open := reaches(t, providers.Endpoint{URL: browserURL}) || reaches(t, providers.Endpoint{URL: endpoint.URL})
		if open != endpoint.Public {
			t.Errorf("reachable without credentials: %t, want %t", open, endpoint.Public)
		}
	}
	if !b.NoWebSockets {
		checkWebSocket(t, endpoint)
	}
}

func visit(ctx context.Context, endpoint providers.Endpoint, path string, header http.Header) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(endpoint.URL.String(), "/")+path, nil)
	if err != nil {
		return nil, err
	}
	req.Header = header
	maps.Copy(req.Header, endpoint.Header)
	if endpoint.Cookie != nil {
		req.AddCookie(endpoint.Cookie)
	}
	if endpoint.Dial == nil {
		return wire.HTTP.Do(req)
	}
	transport := http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return endpoint.Dial(ctx) },
	}
	return transport.RoundTrip(req)
}

func reaches(t *testing.T, endpoint providers.Endpoint) bool {
	resp, err := visit(t.Context(), endpoint, "/a%20b?c=d", http.Header{})
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return string(body) == "served /a%20b?c=d"
}

func checkWebSocket(t *testing.T, endpoint providers.Endpoint) {
	resp, err := visit(t.Context(), endpoint, "/socket", http.Header{
		"Connection": {"Upgrade"}, "Upgrade": {"websocket"},
		"Sec-Websocket-Version": {"13"}, "Sec-Websocket-Key": {"dGhlIHNhbXBsZSBub25jZQ=="},
	})
	must(t, "upgrade", err)
	defer resp.Body.Close()
	socket, upgraded := resp.Body.(io.ReadWriter)
	if !upgraded {
		t.Fatalf("a WebSocket upgrade got %s", resp.Status)
	}
	_, err = socket.Write([]byte("\x81\x84\x00\x00\x00\x00ping"))
	must(t, "send a frame", err)
	want := []byte("\x81\x04ping")
	got := make([]byte, len(want))
	if _, err := io.ReadFull(socket, got); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the echo is %q, error %v", got, err)
	}
}
