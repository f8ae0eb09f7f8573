package local

import (
	"cmp"
	"net/netip"
	"strings"
	"testing"

	"sandbar/providers"
)

func TestEgressRules(t *testing.T) {
	lists := providers.Egress{Allow: []string{"api.example.com", ".corp.example", "10.1.0.0/16"}, Deny: []string{"*.bad.corp.example", "10.1.2.0/24", "203.0.113.9"}}
	for _, c := range [][4]string{
		{NetworkNone, "API.example.com", "203.0.113.1", ""},
		{NetworkNone, "git.corp.example", "192.168.0.1", ""},
		{NetworkNone, "10.1.1.1", "10.1.1.1", ""},
		{NetworkNone, "other.example", "10.1.1.1", "egress-allow"},
		{NetworkNone, "notcorp.example", "203.0.113.1", "egress-allow"},
		{NetworkNone, "203.0.113.1", "203.0.113.1", "no network"},
		{NetworkNone, "api.example.com", "169.254.0.1", "always closed"},
		{NetworkNone, "api.example.com", "127.0.0.1", "always closed"},
		{NetworkPublic, "other.example", "203.0.113.1", ""},
		{NetworkPublic, "other.example", "192.168.0.1", "private address"},
		{NetworkPublic, "x.bad.corp.example.", "203.0.113.1", "egress-deny"},
		{NetworkPublic, "api.example.com", "203.0.113.9", "egress-deny"},
		{NetworkPrivate, "git.corp.example", "10.1.2.3", "egress-deny"},
	} {
		rules, address := egressRules{lists, c[0]}, netip.MustParseAddr(c[2])
		got := cmp.Or(rules.forbidsLookup(c[1]), rules.forbids(c[1], address, zoneOf(address, nil)))
		if (got == "") != (c[3] == "") || !strings.Contains(got, c[3]) {
			t.Errorf("%q: %q", c, got)
		}
	}
}
