package local_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"sandbar/model/testenv"
	"sandbar/providers"
	"sandbar/providers/local"
	"sandbar/providers/providertest"
)

// claim makes a whole /24 answer on the test's own loopback. Only the given
// address counts as the machine's.
func claim(t *testing.T, alias string, address [4]byte) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	testenv.Check(t, err)
	defer unix.Close(fd)
	r, err := unix.NewIfreq("lo:" + alias)
	testenv.Check(t, err)
	testenv.Check(t, r.SetInet4Addr(address[:]))
	testenv.Check(t, unix.IoctlIfreq(fd, unix.SIOCSIFADDR, r))
	testenv.Check(t, r.SetInet4Addr([]byte{255, 255, 255, 0}))
	testenv.Check(t, unix.IoctlIfreq(fd, unix.SIOCSIFNETMASK, r))
}

func echoStreams(t *testing.T, address string) int {
	listener, err := net.Listen("tcp4", address)
	testenv.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				_, _ = io.Copy(conn, conn)
				conn.Close()
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func echoDatagrams(t *testing.T, address string) {
	conn, err := net.ListenPacket("udp4", address)
	testenv.Check(t, err)
	t.Cleanup(func() { conn.Close() })
	go func() {
		datagram := make([]byte, 512)
		for n, from, err := conn.ReadFrom(datagram); err == nil; n, from, err = conn.ReadFrom(datagram) {
			_, _ = conn.WriteTo(datagram[:n], from)
		}
	}()
}

// echoes sends 4 MB over TCP and then half-closes, or one datagram over UDP.
func (s sandbox) echoes(protocol, address string) bool {
	s.t.Helper()
	exchange := `$d = "x" x 4e6; if (!fork) { print $c $d; $c->shutdown(1); exit } undef $/; exit(<$c> ne $d)`
	if protocol == "udp" {
		exchange = `$c->send("hi"); $c->recv($r, 9); exit($r ne "hi")`
	}
	_, code := s.try(fmt.Sprintf(`perl -MIO::Socket::INET -e 'alarm 60; $c = IO::Socket::INET->new(PeerAddr => "%s", Proto => "%s") or die; %s'`,
		address, protocol, exchange))
	return code == 0
}

func TestOutboundRules(t *testing.T) {
	testenv.Need(t, "perl")
	if obstacles := local.Definition.Diagnose(t.Context(), providers.Account{}); len(obstacles) > 0 {
		testenv.Missing(t, obstacles[0].Problem)
	}
	if !providertest.Isolate(t) {
		return
	}
	claim(t, "public", [4]byte{203, 0, 113, 1})
	claim(t, "private", [4]byte{10, 11, 12, 1})
	const public, own, private = "203.0.113.7:7", "203.0.113.1:7", "10.11.12.7:7"
	testenv.Check(t, os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0))
	echoStreams(t, ":7")
	for _, address := range []string{public, own, private} {
		echoDatagrams(t, address)
	}
	resolver := local.NameServers()[0]
	if resolver.Is4() {
		if !resolver.IsLoopback() {
			claim(t, "resolver", resolver.As4())
		}
		echoDatagrams(t, resolver.String()+":53")
	}

	for network, open := range map[string][]string{"none": nil, "public": {public}, "private": {public, own, private}} {
		s := start(t, local.Options{}, providers.Spec{Network: network})
		// The rule outlasts a pause.
		testenv.Check(t, s.Pause(t.Context(), s.id))
		testenv.Check(t, s.Resume(t.Context(), s.id, 0))
		for _, address := range []string{public, own, private} {
			want := strings.Contains(fmt.Sprint(open), address)
			for _, protocol := range []string{"tcp", "udp"} {
				if got := s.echoes(protocol, address); got != want {
					t.Errorf("network %s: %s to %s passed: %t", network, protocol, address, got)
				}
			}
			if reported := strings.Contains(s.sh("cat "+local.BlockedLog), address); reported == want {
				t.Errorf("network %s: %s reported as blocked: %t", network, address, reported)
			}
		}
		server := strings.Fields(s.sh("cat /etc/resolv.conf"))[1]
		if resolver.Is4() && s.echoes("udp", server+":53") != (network != "none") {
			t.Errorf("network %s: name lookups are handled wrongly", network)
		}
		if s.echoes("tcp", server+":7") || s.echoes("tcp", "127.0.0.1:7") {
			t.Errorf("network %s reaches the host's loopback", network)
		}
		s.refuses("echo >>" + local.BlockedLog)
	}
}

func TestSandboxReachesOnlyListedHostPorts(t *testing.T) {
	testenv.Need(t, "perl")
	listed, other := echoStreams(t, "127.0.0.1:0"), echoStreams(t, "127.0.0.1:0")
	s := start(t, local.Options{Network: local.NetworkNone, HostPorts: []int{listed, listed}}, providers.Spec{})
	if !s.echoes("tcp", fmt.Sprint("localhost:", listed)) {
		t.Error("the listed port is closed")
	}
	if s.echoes("tcp", fmt.Sprint("localhost:", other)) {
		t.Error("another port is open")
	}
}
