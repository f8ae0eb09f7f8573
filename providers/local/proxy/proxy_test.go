package proxy

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"sandbar/model"
	"sandbar/providers"
)

func secret(name, value string, hosts ...string) providers.GuardedSecret {
	return providers.GuardedSecret{Name: name, Value: model.Secret(value), Hosts: hosts}
}

func basic(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }

// Every name leads to the test's own servers. Their certificate is for example.com and below.
func TestValuesReachOnlyTheirOwnHosts(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Host, " ", r.Header.Get("Authorization"))
	})
	secure, plain := httptest.NewTLSServer(echo), httptest.NewServer(echo)
	defer secure.Close()
	defer plain.Close()
	genuine := x509.NewCertPool()
	genuine.AddCert(secure.Certificate())
	p := New(Options{
		Dial: func(_ context.Context, address string) (net.Conn, error) {
			if hostOf(address) == "closed.example.com" {
				return nil, Blocked("by rule")
			} else if strings.HasSuffix(address, ":443") {
				return net.Dial("tcp", secure.Listener.Addr().String())
			}
			return net.Dial("tcp", plain.Listener.Addr().String())
		},
		Splice: func(a, b net.Conn) {
			go func() { _, _ = io.Copy(a, b) }()
			_, _ = io.Copy(b, a)
		},
		Report: func(string) {}, Roots: func() *x509.CertPool { return genuine },
	})
	own, err := p.Guard([]providers.GuardedSecret{
		secret("KEY", "one", "api.example.com", HostName, "impostor.test"), secret("KEY_2", "two", "*.example.com"),
	})
	listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || listenErr != nil {
		t.Fatal(err, listenErr)
	}
	defer listener.Close()
	go p.Serve(listener)
	trusted := genuine.Clone()
	trusted.AppendCertsFromPEM(own)
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Host: listener.Addr().String()}), TLSClientConfig: &tls.Config{RootCAs: trusted}}}
	defer client.CloseIdleConnections()

	check := func(address, host, sent, want string) {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), "GET", address, nil)
		request.Header.Set("Authorization", sent)
		request.Host = host
		response, err := client.Do(request)
		got := fmt.Sprint(err)
		if err == nil {
			body, _ := io.ReadAll(response.Body)
			response.Body.Close()
			got = string(body)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s with %s: %s", address, sent, got)
		}
	}
	check("https://api.example.com", "", "$MSB_KEY $MSB_KEY_2 $MSB_OTHER", "api.example.com one two $MSB_OTHER")
	check("https://api.example.com", "", basic("me:$MSB_KEY"), basic("me:one"))
	check("https://www.example.com", "", "$MSB_KEY", "KEY is a secret for api.example.com")
	check("https://api.example.com", "www.example.com", "$MSB_KEY", "it names another host")
	check("https://impostor.test", "", "$MSB_KEY", "certificate is valid for")
	check("https://closed.example.com", "", "$MSB_KEY_2", "by rule")
	check("http://api.example.com", "", "$MSB_KEY", "only over HTTPS")
	check("http://"+HostName+":8000", "", "$MSB_KEY", ":8000 one")
	upgrade, _ := http.NewRequestWithContext(t.Context(), "GET", "https://api.example.com", nil)
	upgrade.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"é $MSB_KEY_2"}}
	refusal, err := client.Do(upgrade)
	if err != nil {
		t.Fatal(err)
	}
	defer refusal.Body.Close()
	if body, _ := io.ReadAll(refusal.Body); !strings.Contains(string(body), "$MSB_KEY_2") {
		t.Errorf("the error for a malformed upgrade: %s", body)
	}
	// With no secret for it, a host is tunnelled and gets the placeholder.
	if _, err := p.Guard(nil); err != nil {
		t.Fatal(err)
	}
	check("https://example.com", "", "$MSB_KEY", "example.com $MSB_KEY")
}

func FuzzInsert(f *testing.F) {
	for _, seed := range []string{"$MSB_KEY", "$MSB_$MSB_KEY_2$", basic("$MSB_KEY"), "$MSB_"} {
		f.Add(seed)
	}
	guarded := newSecrets([]providers.GuardedSecret{secret("KEY", "\x01value", "a.example")})
	f.Fuzz(func(t *testing.T, text string) {
		header := http.Header{"X": {text}}
		if guarded.insert(header, "b.example", true) == nil && header.Get("X") != text {
			t.Errorf("%q became %q", text, header.Get("X"))
		}
	})
}
