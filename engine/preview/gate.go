package preview

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"sandbar/model"
	"sandbar/records"
)

const (
	tokenParameter = "sandbar_token"
	sessionCookie  = "sandbar_preview"
	// mostKept bounds both the unused links and the browsers that were let in.
	mostKept = 64
)

// Identity is what keeps a preview's address, and its open tabs, across restarts.
type Identity struct {
	// Host is a name of its own, since ports do not keep cookies apart.
	Host string `json:"host"`
	Port int    `json:"port"`
	// Sessions are hashes of the cookies that were handed out.
	Sessions []string `json:"sessions"`
}

// gate lets in the browsers that came with a link.
type gate struct {
	identity records.Document[Identity]

	mu sync.Mutex
	// Both hold hashes, so that a comparison's time says nothing of a secret.
	tokens, sessions []string
}

func keep(hashes []string, secret string) []string {
	hashes = append(hashes, model.HashText(secret))
	return hashes[max(0, len(hashes)-mostKept):]
}

func (g *gate) newToken() string {
	token := model.RandomHex(48)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.tokens = keep(g.tokens, token)
	return token
}

// redeem uses a token up, and returns the cookie that takes its place.
func (g *gate) redeem(token string) *http.Cookie {
	g.mu.Lock()
	defer g.mu.Unlock()
	at := slices.Index(g.tokens, model.HashText(token))
	if at < 0 {
		return nil
	}
	session := model.RandomHex(48)
	g.tokens, g.sessions = slices.Delete(g.tokens, at, at+1), keep(g.sessions, session)
	// Unsaved, the session still lasts as long as this process.
	_, _ = g.identity.Update(func(identity *Identity) error {
		identity.Sessions = keep(identity.Sessions, session)
		return nil
	})
	// Strict would lose the cookie when a link is followed from another site, or a
	// login provider redirects back.
	return &http.Cookie{Name: sessionCookie, Value: session, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}
}

func (g *gate) admits(request *http.Request) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, cookie := range request.CookiesNamed(sessionCookie) {
		hash := model.HashText(cookie.Value)
		if slices.Contains(g.sessions, hash) {
			return true
		}
		// An earlier or another process may have let this browser in.
		if identity, _, _ := g.identity.Read(); slices.Contains(identity.Sessions, hash) {
			g.sessions = keep(g.sessions, cookie.Value)
			return true
		}
	}
	return false
}

// takeToken returns an address without its token, the rest of the query untouched.
func takeToken(address url.URL) (token string, rest url.URL, found bool) {
	if !strings.Contains(address.RawQuery, tokenParameter+"=") {
		return "", address, false
	}
	address.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(address.RawQuery, "&"), func(pair string) bool {
		value, ok := strings.CutPrefix(pair, tokenParameter+"=")
		if ok {
			token, found = value, true
		}
		return ok
	}), "&")
	return token, address, found
}
