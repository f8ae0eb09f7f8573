package local

import (
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// gateway makes a sandbox's outbound connections for it, from the host's side.
type gateway struct {
	network string
	// proxyOnly closes every other way out.
	proxyOnly bool
	log       string

	mu sync.Mutex
	// logged is when each line was last written.
	logged   map[string]time.Time
	logBytes int
}

const (
	maxBlockedLog = 64 << 10
	// repeatAfter keeps a retrying client to one line, and lets the next job have its own.
	repeatAfter = 2 * time.Second
	dnsPort     = 53
)

// carryTraffic serves the ends that buildNetwork returned, until the process exits.
func carryTraffic(p plan, ends []*os.File) error {
	g := &gateway{
		network: p.Network, proxyOnly: p.Egress.Filters(), logged: map[string]time.Time{},
		log: p.Folder.path(filesDir, noticesDir, filepath.Base(BlockedLog)),
	}
	if err := os.WriteFile(g.log, nil, 0o644); err != nil {
		return err
	}
	if p.Proxy {
		at := len(p.HostPorts)
		if err := g.serveProxy(p, ends[at]); err != nil {
			return err
		}
		ends = slices.Delete(ends, at, at+1)
	}
	for i, end := range ends {
		if i == len(p.HostPorts) {
			go g.route(end)
			break
		}
		listener, err := net.FileListener(end)
		end.Close()
		if err != nil {
			return err
		}
		go acceptAll(listener, func(inside net.Conn) {
			if outside, err := dialEitherLoopback(p.HostPorts[i]); err == nil {
				splice(inside, outside)
			}
		})
	}
	return nil
}

// admit returns where a connection from the sandbox really goes, if anywhere.
func (g *gateway) admit(to netip.AddrPort) (netip.AddrPort, bool) {
	what, z := "connection to "+to.String(), zoneOf(to.Addr(), ownAddresses())
	if i := slices.Index(resolvers, to.Addr().As4()); i >= 0 && to.Port() == dnsPort {
		servers := nameServers()
		what, z, to = "name lookup", zonePublic, netip.AddrPortFrom(servers[i%len(servers)], dnsPort)
	}
	reason := forbids(g.network, z)
	if g.proxyOnly {
		reason = "with egress rules, the only way out is the proxy in $HTTPS_PROXY"
	}
	if reason != "" {
		g.report(fmt.Sprintf("blocked a %s: %s\n", what, reason))
	}
	return to, reason == ""
}

// report appends to the log, and starts it afresh when it is full.
func (g *gateway) report(line string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.logged[line]) < repeatAfter {
		return
	}
	mode := os.O_WRONLY | os.O_APPEND
	if g.logBytes += len(line); g.logBytes > maxBlockedLog {
		mode, g.logBytes = mode|os.O_TRUNC, len(line)
		clear(g.logged)
	}
	g.logged[line] = time.Now()
	if log, err := os.OpenFile(g.log, mode, 0); err == nil {
		_, _ = log.WriteString(line)
		log.Close()
	}
}

// ownAddresses and nameServers are read each time: a laptop changes networks.
func ownAddresses() (own []netip.Addr) {
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			own = append(own, prefix.Addr())
		}
	}
	return own
}

func nameServers() (servers []netip.Addr) {
	config, _ := os.ReadFile("/etc/resolv.conf")
	for line := range strings.Lines(string(config)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == "nameserver" {
			if server, err := netip.ParseAddr(fields[1]); err == nil {
				servers = append(servers, server)
			}
		}
	}
	if servers == nil {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}
	}
	return servers
}

// splice joins two streams until both have ended, and closes them.
func splice(a, b net.Conn) {
	closeBoth := func() {
		a.Close()
		b.Close()
	}
	defer closeBoth()
	pour := func(to, from net.Conn) {
		if _, err := io.Copy(to, from); err != nil {
			closeBoth()
		} else if half, ok := to.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite()
		}
	}
	var other sync.WaitGroup
	other.Go(func() { pour(a, b) })
	pour(b, a)
	other.Wait()
}
