package wire

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"testing"
	"time"

	"sandbar/model/testenv"
)

func TestAnAppThatAnswersFirstStillGetsTheBody(t *testing.T) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		controller := http.NewResponseController(w)
		_ = controller.EnableFullDuplex()
		_, _ = io.WriteString(w, r.URL.RawQuery+"\n")
		_ = controller.Flush()
		_, _ = io.Copy(w, r.Body)
	}))
	defer app.Close()
	proxy := httptest.NewServer(Forwarder{
		Address: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", app.Listener.Addr().String()
		},
		Transport: app.Client().Transport,
	})
	defer proxy.Close()

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	body, send := io.Pipe()
	context.AfterFunc(ctx, func() { send.Close() })
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, proxy.URL+"/?a=1;b=%zz", body)
	testenv.Check(t, err)
	response, err := proxy.Client().Do(request)
	testenv.Check(t, err)
	defer response.Body.Close()
	answer := bufio.NewReader(response.Body)
	if query, _ := answer.ReadString('\n'); query != "a=1;b=%zz\n" {
		t.Errorf("the app saw the query %q", query)
	}
	_, _ = io.WriteString(send, "late body")
	send.Close()
	if echo, err := io.ReadAll(answer); string(echo) != "late body" {
		t.Errorf("the app echoed %q, %v", echo, err)
	}
}
