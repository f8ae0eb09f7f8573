package local

import (
	"cmp"
	"context"
	"crypto/x509"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"sandbar/providers/local/proxy"
)

// rootBundles are where systems keep their roots of trust as one file.
var rootBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}

// serveProxy answers the sandbox on one listener, and takes secrets on another.
func (g *gateway) serveProxy(p plan, end *os.File) error {
	inside, err := net.FileListener(end)
	end.Close()
	if err != nil {
		return err
	}
	_ = os.Remove(p.Folder.path(proxyFile)) // One is left by each pause.
	control, err := atSocket(p.Folder, proxyFile, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err != nil {
		return err
	}
	server := proxy.New(proxy.Options{
		Dial: egressRules{p.Egress, p.Network}.dialer(p.HostPorts), Splice: splice, Report: func(line string) { g.report(line + "\n") },
		Roots: func() *x509.CertPool {
			pool := x509.NewCertPool()
			pool.AppendCertsFromPEM(hostRoots(p))
			return pool
		},
	})
	go server.Serve(inside)
	go acceptAll(control, func(conn net.Conn) {
		client := conn.(*net.UnixConn)
		r, _, err := receive[guardRequest](client)
		var own []byte
		if err == nil {
			own, err = server.Guard(r.secrets())
		}
		if err == nil && len(r.Names) > 0 {
			path := p.Folder.path(filesDir, noticesDir, rootsFile)
			err = cmp.Or(os.WriteFile(path+".new", append(own, hostRoots(p)...), 0o644), os.Rename(path+".new", path))
		}
		var answer reply
		if err != nil {
			answer.Failure = err.Error()
		}
		_ = send(client, answer)
	})
	return nil
}

// hostRoots are the certificates that the sandbox trusts without its proxy.
func hostRoots(p plan) (roots []byte) {
	files := slices.Clone(rootBundles)
	for _, variable := range p.Env {
		if name, value, _ := strings.Cut(variable, "="); slices.Contains(certificateVariables, name) {
			files = append(files, value)
		}
	}
	files = resolveAll(files)
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		bundle, _ := os.ReadFile(file) // A folder has none.
		roots = append(append(roots, bundle...), '\n')
	}
	return roots
}

// dialer connects to the very address that it has checked.
func (r egressRules) dialer(hostPorts []int) func(context.Context, string) (net.Conn, error) {
	return func(ctx context.Context, address string) (net.Conn, error) {
		host, service, err := net.SplitHostPort(address)
		port, badPort := strconv.ParseUint(service, 10, 16)
		switch {
		case err != nil || badPort != nil:
			return nil, proxy.Blocked("it is not a host and a port")
		case host == proxy.HostName && slices.Contains(hostPorts, int(port)):
			return dialEitherLoopback(int(port))
		case host == proxy.HostName:
			return nil, proxy.Blocked("the port is not in the account's hostPorts")
		case r.forbidsLookup(host) != "":
			return nil, proxy.Blocked(r.forbidsLookup(host))
		}
		candidates, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", host)
		for _, candidate := range candidates {
			candidate = candidate.Unmap()
			if reason := r.forbids(host, candidate, zoneOf(candidate, ownAddresses())); reason != "" {
				err = proxy.Blocked(reason)
				continue
			}
			var conn net.Conn
			if conn, err = (&net.Dialer{Timeout: dialLimit}).DialContext(ctx, "tcp", netip.AddrPortFrom(candidate, uint16(port)).String()); err == nil {
				return conn, nil
			}
		}
		return nil, err
	}
}
