package railway_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"strings"
	"testing"

	"sandbar/providers"
	"sandbar/providers/providertest"
	"sandbar/providers/railway/emulator"
	"sandbar/providers/wire"
)

// TestServerAsGittermUsesIt speaks to our command server, running under Node.js,
// with only what Gitterm has: the account's key and the service's name.
func TestServerAsGittermUsesIt(t *testing.T) {
	t.Parallel()
	f := providertest.NewFixture(t, emulator.Emulator, "railway")
	spec := f.Spec()
	id := f.Create(spec)
	mac := hmac.New(sha256.New, []byte(emulator.Token))
	mac.Write([]byte("gitterm-exec:gitterm-sbx-" + spec.Token))
	token := hex.EncodeToString(mac.Sum(nil))
	preview, err := f.Adapter.Port(t.Context(), id, 4000, providers.Private)
	if err != nil {
		t.Fatal(err)
	}
	// The app listens on IPv4 loopback only, and echoes what reaches it.
	f.Sh(id, `node -e 'require("http").createServer((q, r) => {
  if (q.url == "/odd") return q.socket.end("HTTP/1.1 099 Odd\r\n\r\n");
  r.write([q.method, q.url, q.headers.host, Object.keys(q.headers).filter(h => /gitterm/.test(h)).length, ""].join(" "));
  q.pipe(r) }).listen(4000, "127.0.0.1")' >/dev/null 2>&1 &`)
	f.AwaitPage(func() providers.Endpoint { return preview }, "/")

	const run = "POST /run"
	for _, c := range []struct {
		name, token, port, call, body string
		status                        int
		want                          string
	}{
		{"health", "", "", "POST /healthz", "", 200, "ok"},
		{"health of a preview", "", "4000", "GET /healthz", "", 401, ""},
		{"no token", "", "", run, `{"command":"true"}`, 401, ""},
		{"wrong token", token[1:], "", run, `{"command":"true"}`, 401, ""},
		{"run", token, "", run, `{"command":"pwd; echo $A$GITTERM_EXEC_TOKEN$GITTERM_EXEC_SERVER >&2; cat; exit 3","env":{"A":"é"}}`, 200, `{"exitCode":3,"stdout":"/root\n","stderr":"é\n"}`},
		{"cwd", token, "", run, `{"command":"pwd","cwd":"/tmp","timeoutMs":99999999999}`, 200, `{"exitCode":0,"stdout":"/tmp\n","stderr":""}`},
		{"missing cwd", token, "", run, `{"command":"pwd","cwd":"/absent"}`, 200, `{"exitCode":-2,"stdout":"","stderr":""}`},
		{"timeout", token, "", run, `{"command":"setsid sleep 600 & sleep 600","timeoutMs":200}`, 200, `{"exitCode":137,"stdout":"","stderr":""}`},
		{"signal", token, "", run, `{"command":"kill $$"}`, 200, `{"exitCode":137,"stdout":"","stderr":""}`},
		{"bad JSON", token, "", run, `{`, 500, ""},
		{"write", token, "", "PUT /file?path=%2Ftmp%2Fa%20b%2Fc", "\x00\xff", 200, "ok"},
		{"read", token, "", "GET /file?path=/tmp/a+b/c", "", 200, "\x00\xff"},
		{"read a missing file", token, "", "GET /file?path=/tmp/absent", "", 404, ""},
		{"read a folder", token, "", "GET /file?path=/tmp", "", 500, ""},
		{"relative path", token, "", "PUT /file?path=c", "x", 404, ""},
		{"unknown route", token, "", "GET /run", "", 404, ""},
		{"malformed app", token, "4000", "GET /odd", "", 502, ""},
		{"preview", token, "4000", "POST /run?a=b", "body", 200, "POST /run?a=b " + preview.URL.Host + " 0 body"},
		{"closed port", token, "4001", "GET /", "", 502, ""},
		{"the server's port", token, "8080", "GET /healthz", "", 502, ""},
		{"port zero", token, "0", run, `{"command":"true"}`, 502, ""},
		{"port out of range", token, "65536", run, `{"command":"true"}`, 502, ""},
	} {
		method, target, _ := strings.Cut(c.call, " ")
		request, _ := http.NewRequestWithContext(t.Context(), method, preview.URL.String()+target, strings.NewReader(c.body))
		for name, value := range map[string]string{"X-Gitterm-Token": c.token, "X-Gitterm-Port": c.port} {
			if value != "" {
				request.Header.Set(name, value)
			}
		}
		resp, err := wire.HTTP.Do(request)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		got, _ := io.ReadAll(resp.Body)
		if resp.Body.Close(); resp.StatusCode != c.status || string(got) != c.want {
			t.Errorf("%s: got %d %q, want %d %q", c.name, resp.StatusCode, got, c.status, c.want)
		}
	}
	if err := f.Adapter.WriteFile(t.Context(), id, "/tmp/big", make([]byte, 32<<20+1)); err == nil {
		t.Error("a body above 32 MiB was accepted")
	}
	f.Sh(id, "test ! -e /tmp/big")
}
