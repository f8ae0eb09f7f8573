package preview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

const probeLimit = 5 * time.Second

// Probe asks the port for its front page. The error is for a sandbox that cannot be
// reached at all. A provider's gateway may answer for a sandbox that is gone as it
// does for a closed port.
func (u *Upstream) Probe(ctx context.Context) (model.Health, error) {
	r, err := u.route(ctx)
	if err != nil {
		return model.Health{}, err
	}
	got, err := r.get(ctx, func(request *http.Request) (*http.Response, error) { return u.send(r, request) })
	switch {
	case ctx.Err() != nil:
		return model.Health{}, context.Cause(ctx)
	case err != nil:
		return u.silence(r, err), nil
	case gatewayFailure(got.StatusCode):
		health := u.notListening()
		health.Status = got.StatusCode
		return health, nil
	}
	if setting := blockedHost(got, r.URL.Hostname()); setting != "" {
		return model.Health{State: model.HostBlocked, Status: got.StatusCode, Advice: "the server refuses the preview's host name: " + setting}, nil
	}
	if r.mayBeRefusal(got.Response) && r.refusesAlike(ctx, got) {
		return model.Health{State: model.AuthRefused, Status: got.StatusCode, Advice: "the provider refused the preview's credentials; check the account's key with `sandbar account`"}, nil
	}
	return model.Health{State: model.Healthy, Status: got.StatusCode}, nil
}

func (u *Upstream) notListening() model.Health {
	return model.Health{State: model.NotListening, Advice: fmt.Sprintf("nothing answers on port %d; start a server on it", u.port)}
}

// silence explains a request that got no answer.
func (u *Upstream) silence(r *route, err error) model.Health {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return model.Health{State: model.Unreachable, Advice: fmt.Sprintf("port %d did not answer within %s; its server may be busy", u.port, probeLimit)}
	case r.direct() && !errors.Is(err, providers.ErrUnavailable):
		return u.notListening()
	}
	return model.Health{State: model.Unreachable, Advice: fmt.Sprintf("port %d cannot be reached: %v", u.port, err)}
}

// AnonymousStatus is the status that a stranger gets at the address that a browser
// would use, or 0 if there is no answer, or no such address.
func (u *Upstream) AnonymousStatus(ctx context.Context) int {
	r, err := u.route(ctx)
	if err != nil || r.direct() {
		return 0
	}
	got, err := r.get(ctx, func(request *http.Request) (*http.Response, error) {
		if target, err := request.URL.Parse(r.BrowserURL); err == nil {
			request.URL, request.Host = target, target.Host
		}
		return r.transport.RoundTrip(request)
	})
	if err != nil {
		return 0
	}
	return got.StatusCode
}

// answer is a response, and the start of its body if it is an error page.
type answer struct {
	*http.Response
	page string
}

func (r *route) get(ctx context.Context, send func(*http.Request) (*http.Response, error)) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, probeLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.origin()+"/", nil)
	if err != nil {
		return answer{}, err
	}
	response, err := send(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	var page []byte
	// Any other body may be a stream without end.
	if response.StatusCode >= 400 || 0 < response.ContentLength && response.ContentLength < 64 {
		page, _ = io.ReadAll(io.LimitReader(response.Body, 16<<10))
	}
	return answer{response, string(page)}, nil
}

// refusesAlike tells the provider's refusal from the app's own: the provider answers
// in the same way to a credential that is surely wrong.
func (r *route) refusesAlike(ctx context.Context, got answer) bool {
	const wrong = "invalid"
	other, err := r.get(ctx, func(request *http.Request) (*http.Response, error) {
		for name := range r.Header {
			request.Header.Set(name, wrong)
		}
		if r.Cookie != nil {
			request.Header.Set("Cookie", r.Cookie.Name+"="+wrong)
		}
		return r.transport.RoundTrip(request)
	})
	// Pages may differ in a request's id, and so are compared by their length.
	return err == nil && other.StatusCode == got.StatusCode && len(other.page) == len(got.page) &&
		other.Header.Get("Content-Type") == got.Header.Get("Content-Type") && other.redirectHost() == got.redirectHost()
}

func (a answer) redirectHost() string {
	if target, err := a.Location(); err == nil {
		return target.Host
	}
	return ""
}

// blockedHost recognises the pages with which dev servers turn a host name away,
// and returns the setting that lets it in.
func blockedHost(got answer, host string) string {
	for _, server := range []struct{ sign, setting string }{
		{"server.allowedHosts", "add %q to server.allowedHosts in the Vite config"},
		{"Invalid Host header", "add %q to devServer.allowedHosts in the webpack config"},
		{"DisallowedHost", "add %q to ALLOWED_HOSTS in Django's settings"},
		{"Blocked host", "add %q to config.hosts in Rails's development environment"},
	} {
		if strings.Contains(got.page, server.sign) {
			return fmt.Sprintf(server.setting, host)
		}
	}
	return ""
}
