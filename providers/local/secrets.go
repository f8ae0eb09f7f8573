package local

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/local/proxy"
)

const (
	// proxyPort is where a sandbox finds its proxy, on its own loopback.
	proxyPort = 61128
	// rootsFile, beside BlockedLog, holds the host's roots of trust and the proxy's own.
	rootsFile = "roots.pem"
)

func proxyVariables() []model.Variable {
	address, own := model.Secret("http://127.0.0.1:"+strconv.Itoa(proxyPort)), model.Secret("localhost,127.0.0.1,::1")
	return []model.Variable{
		{Name: "HTTPS_PROXY", Value: address}, {Name: "https_proxy", Value: address},
		{Name: "HTTP_PROXY", Value: address}, {Name: "http_proxy", Value: address},
		{Name: "NO_PROXY", Value: own}, {Name: "no_proxy", Value: own},
		{Name: "NODE_USE_ENV_PROXY", Value: "1"},
	}
}

// GuardSecrets implements providers.Proxier. The values go to the supervisor, which
// is outside the sandbox's namespaces.
func (p *Provider) GuardSecrets(ctx context.Context, id string, secrets []providers.GuardedSecret) ([]model.Variable, error) {
	f, d, err := p.find(id)
	if err != nil {
		return nil, err
	}
	if d.Egress == nil {
		return nil, providers.Errorf(providers.ErrRefused, "the sandbox was made without a proxy")
	}
	conn, err := atSocket(f, proxyFile, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
	if err != nil {
		return nil, lost(ctx, f, err)
	}
	c := &call{conn: conn, folder: f, stop: context.AfterFunc(ctx, func() { withdraw(conn) })}
	defer c.close()
	sendErr := send(conn, newGuardRequest(secrets))
	if _, _, err := c.await(ctx); err != nil || sendErr != nil || len(secrets) == 0 {
		return nil, errors.Join(err, sendErr)
	}
	variables := proxyVariables()
	for _, name := range certificateVariables {
		if name != "SSL_CERT_DIR" {
			variables = append(variables, model.Variable{Name: name, Value: model.Secret(path.Join(path.Dir(BlockedLog), rootsFile))})
		}
	}
	for _, secret := range secrets {
		variables = append(variables, model.Variable{Name: secret.Name, Value: model.Secret(proxy.Placeholder(secret.Name))})
	}
	return variables, nil
}

// guardRequest carries secrets as plain strings, since a model.Secret encodes as redacted.
type guardRequest struct {
	Names, Values []string
	Hosts         [][]string
}

func newGuardRequest(secrets []providers.GuardedSecret) (r guardRequest) {
	for _, secret := range secrets {
		r.Names, r.Values, r.Hosts = append(r.Names, secret.Name), append(r.Values, secret.Value.Reveal()), append(r.Hosts, secret.Hosts)
	}
	return r
}

func (r guardRequest) secrets() (secrets []providers.GuardedSecret) {
	for i, name := range r.Names {
		secrets = append(secrets, providers.GuardedSecret{Name: name, Value: model.Secret(r.Values[i]), Hosts: r.Hosts[i]})
	}
	return secrets
}

// egressRules decide what the proxy may reach. Each method returns why not, or "".
type egressRules struct {
	providers.Egress
	network string
}

func lists(entries []string, host string, address netip.Addr) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		if within, err := netip.ParsePrefix(entry); err == nil {
			return within.Contains(address)
		}
		return providers.MatchesHost(entry, host) || entry == address.String()
	})
}

const (
	deniedByRule  = "it is listed in network.egress-deny"
	notAllowedYet = "the sandbox has no network; list the host in network.egress-allow"
)

// forbidsLookup keeps a name that could not be reached from leaving in a query.
func (r egressRules) forbidsLookup(host string) string {
	_, notAddress := netip.ParseAddr(host)
	switch {
	case lists(r.Deny, host, netip.Addr{}):
		return deniedByRule
	case notAddress != nil && r.network == NetworkNone && !lists(r.Allow, host, netip.Addr{}):
		return notAllowedYet
	}
	return ""
}

func (r egressRules) forbids(host string, address netip.Addr, z zone) string {
	switch {
	case lists(r.Deny, host, address):
		return deniedByRule
	case z != zoneClosed && lists(r.Allow, host, address):
		return ""
	}
	return forbids(r.network, z)
}
