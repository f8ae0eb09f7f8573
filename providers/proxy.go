package providers

import (
	"context"
	"net/netip"
	"strings"

	"sandbar/model"
)

// Proxier is implemented where Capabilities.Proxy, for sandboxes made with Spec.Egress.
type Proxier interface {
	// GuardSecrets gives the proxy outside a sandbox its secrets, in place of any
	// earlier ones. It keeps them in memory only, until the sandbox stops. The result
	// is for the sandbox's programs: a placeholder for each secret, and the variables
	// that lead to the proxy.
	GuardSecrets(ctx context.Context, id string, secrets []GuardedSecret) ([]model.Variable, error)
}

// GuardedSecret is a variable whose value only some hosts may be sent.
type GuardedSecret struct {
	model.Variable
	// Hosts are patterns for MatchesHost.
	Hosts []string
}

// Egress adjusts what a sandbox's network reaches. Each entry is a pattern for
// MatchesHost, or a range of addresses. With any, the proxy is the only way out.
type Egress struct {
	Allow []string `json:"allow,omitzero"`
	Deny  []string `json:"deny,omitzero"`
}

// Filters reports that there is any entry.
func (e *Egress) Filters() bool { return e != nil && len(e.Allow)+len(e.Deny) > 0 }

// GuardSecrets is Proxier.GuardSecrets.
func (c *Client) GuardSecrets(ctx context.Context, id string, secrets []GuardedSecret) (variables []model.Variable, err error) {
	err = optional(ctx, c, "keeping secrets outside a sandbox", c.Capabilities.Proxy, lookupLimit, nothingDone,
		func(ctx context.Context, p Proxier) (err error) {
			variables, err = p.GuardSecrets(ctx, id, secrets)
			return err
		})
	return variables, err
}

// AnyHost is the pattern that matches every host.
const AnyHost = "*"

// IsHostPattern accepts an address, or a name that may start with "." or "*.".
func IsHostPattern(pattern string) bool {
	if _, err := netip.ParseAddr(pattern); err == nil {
		return true
	}
	name := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(pattern), "*."), ".")
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}

// MatchesHost reports whether a host is the pattern, or lies below a .domain or *.domain.
func MatchesHost(pattern, host string) bool {
	pattern, host = strings.ToLower(strings.TrimSuffix(pattern, ".")), strings.ToLower(strings.TrimSuffix(host, "."))
	if domain, wild := strings.CutPrefix(strings.TrimPrefix(pattern, "*"), "."); wild {
		return host == domain || strings.HasSuffix(host, "."+domain)
	}
	return pattern == AnyHost || pattern == host
}
