package emulator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/emulate"
)

const authCookie = "_port_auth"

type hostedPort struct {
	token             string
	public, localhost bool
}

func subdomain(b *box) string { return strings.TrimPrefix(b.ID, "bx_") }

// listensEverywhere reports whether a server on the port is bound to all addresses.
func listensEverywhere(ctx context.Context, b *box, port int) bool {
	code, err := b.Run(ctx, providers.Command{Script: fmt.Sprintf(`grep -qsE ': 0+:%04X 0+:0000 0A' /proc/net/tcp /proc/net/tcp6`, port)})
	return err == nil && code == 0
}

func host(w http.ResponseWriter, r *http.Request, b *box) *failure {
	body, err := emulate.ReadJSON[struct {
		Port      int  `json:"port"`
		Public    bool `json:"public"`
		Localhost bool `json:"localhost"`
	}](r)
	switch {
	case err != nil || body.Port < 1 || body.Port > 65535:
		return invalid("invalid_port", "port must be 1 to 65535")
	case body.Localhost && listensEverywhere(r.Context(), b, body.Port):
		return invalid("sandbox_direct_failed", "the port already listens on all addresses")
	}
	var hosted hostedPort
	b.Update(func(m *machine) {
		hosted = hostedPort{cmp.Or(m.hosted[body.Port].token, model.RandomHex(32)), body.Public, body.Localhost}
		ports := map[int]hostedPort{}
		maps.Copy(ports, m.hosted)
		ports[body.Port], m.hosted = hosted, ports
	})
	address := emulate.Subdomain(r, subdomain(b)+"-"+strconv.Itoa(body.Port)) + "/"
	if !hosted.public {
		address += "?_token=" + hosted.token
	}
	emulate.WriteJSON(w, http.StatusOK, struct {
		envelope
		URL         string `json:"url"`
		IsProtected bool   `json:"isProtected"`
		Localhost   bool   `json:"localhost"`
	}{envelope{true, "sandbox.hosted"}, address, !hosted.public, hosted.localhost})
	return nil
}

func (s *service) servePreview(w http.ResponseWriter, r *http.Request) {
	name, digits, _ := strings.Cut(emulate.Label(r), "-")
	port, _ := strconv.Atoi(digits)
	b := s.Find("bx_" + name)
	if b == nil || b.Data().hosted[port].token == "" {
		http.NotFound(w, r)
		return
	}
	hosted := b.Data().hosted[port]
	cookie, err := r.Cookie(authCookie)
	switch {
	case r.URL.Query().Get("_token") == hosted.token:
		http.SetCookie(w, &http.Cookie{Name: authCookie, Value: hosted.token, Path: "/", HttpOnly: true})
		http.Redirect(w, r, r.URL.Path, http.StatusFound)
	case !hosted.public && (err != nil || cookie.Value != hosted.token):
		http.Error(w, "Forbidden", http.StatusForbidden)
	case !hosted.localhost && !listensEverywhere(r.Context(), b, port):
		http.Error(w, "Bad Gateway", http.StatusBadGateway)
	default:
		b.Proxy(w, r, port)
	}
}
