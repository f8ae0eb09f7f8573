package preview

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"sandbar/model"
)

// forwarding carries a browser's request to the app, and translates the addresses
// and cookies in both directions.
type forwarding struct{ *Proxy }

// unanswered is a request that reached no app.
type unanswered struct{ model.Health }

func (u unanswered) Error() string { return u.Advice }

// RoundTrip changes its request, which is the reverse proxy's own copy.
func (f forwarding) RoundTrip(request *http.Request) (*http.Response, error) {
	r, err := f.upstream.route(request.Context())
	if err != nil {
		return nil, err
	}
	f.toApp(r, request)
	response, err := f.upstream.send(r, request)
	switch {
	case err != nil && request.Context().Err() != nil:
		return nil, err
	case err != nil:
		return nil, unanswered{f.upstream.silence(r, err)}
	}
	f.toBrowser(r, response.Header)
	return response, nil
}

func (f forwarding) toApp(r *route, request *http.Request) {
	request.URL.Scheme, request.URL.Host, request.URL.User = r.URL.Scheme, r.URL.Host, nil
	setCookies(request.Header, cookiesExcept(request.Header, sessionCookie))
	if r.direct() {
		// Dev servers accept *.localhost, and build their links from it.
		request.Header.Set("X-Forwarded-Host", f.host)
		request.Header.Set("X-Forwarded-Proto", "http")
		return
	}
	// The provider routes by Host, so the page's own origin has to become that too. A
	// foreign one stays foreign.
	request.Host = r.URL.Host
	for _, name := range []string{"Origin", "Referer"} {
		if rest, ok := strings.CutPrefix(request.Header.Get(name), f.origin()); ok && (rest == "" || rest[0] == '/') {
			request.Header.Set(name, r.origin()+rest)
		}
	}
}

func (f forwarding) toBrowser(r *route, header http.Header) {
	for _, name := range []string{"Location", "Content-Location", "Access-Control-Allow-Origin"} {
		if value := header.Get(name); value != "" {
			header.Set(name, f.ownAddress(r, value))
		}
	}
	cookies := slices.DeleteFunc(header["Set-Cookie"], func(cookie string) bool {
		return cookieName(cookie) == sessionCookie || r.Cookie != nil && cookieName(cookie) == r.Cookie.Name
	})
	if header.Del("Set-Cookie"); len(cookies) > 0 {
		for i := range cookies {
			cookies[i] = withoutDomain(cookies[i])
		}
		header["Set-Cookie"] = cookies
	}
	// They describe the provider's server, and not this one.
	header.Del("Strict-Transport-Security")
	header.Del("Alt-Svc")
}

// ownAddress maps the app's addresses to the preview's, and leaves others alone.
func (f forwarding) ownAddress(r *route, address string) string {
	target, err := url.Parse(address)
	if err != nil || target.Host == "" {
		return address
	}
	local := slices.Contains([]string{"localhost", "127.0.0.1", "0.0.0.0", "::1", "::"}, target.Hostname())
	if !strings.EqualFold(target.Host, r.URL.Host) && (!local || target.Port() != strconv.Itoa(f.upstream.port)) {
		return address
	}
	target.Scheme, target.Host = "http", f.host
	return target.String()
}

// withoutDomain ties a cookie to the preview's name, which the app may not know.
func withoutDomain(cookie string) string {
	parts := strings.Split(cookie, ";")
	attributes := slices.DeleteFunc(parts[1:], func(attribute string) bool { return strings.EqualFold(cookieName(attribute), "domain") })
	return strings.Join(parts[:1+len(attributes)], ";")
}
