package local

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"sandbar/providers"
)

var NameServers = nameServers

func TestZones(t *testing.T) {
	own := []netip.Addr{netip.MustParseAddr("198.51.100.9")}
	for want, addresses := range map[zone]string{
		zonePublic:  "1.1.1.1 172.32.0.1 100.128.0.1 198.51.100.10",
		zonePrivate: "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 100.64.0.1 198.18.0.1 198.51.100.9",
		zoneClosed: "127.0.0.1 127.8.8.8 0.0.0.0 0.1.2.3 169.254.169.254 100.100.100.200 168.63.129.16 192.0.0.192 " +
			"224.0.0.251 240.0.0.1 255.255.255.255 ::1 fe80::1 ::ffff:10.0.0.1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := zoneOf(netip.MustParseAddr(address), own); got != want {
				t.Errorf("%s is in zone %d, want %d", address, got, want)
			}
		}
	}
}

func TestRefusalsNameTheSetting(t *testing.T) {
	for network, advice := range map[string][3]string{
		NetworkNone:    {`"network": "public"`, `"network": "private"`, "always closed"},
		NetworkPublic:  {"", `"network": "private"`, "always closed"},
		NetworkPrivate: {"", "", "always closed"},
	} {
		for z, want := range advice {
			if got := forbids(network, zone(z)); !strings.Contains(got, want) || (got == "") != (want == "") {
				t.Errorf("network %s, zone %d: %q", network, z, got)
			}
		}
	}
}

func TestBlockedLogIsBounded(t *testing.T) {
	g := &gateway{log: filepath.Join(t.TempDir(), "blocked"), logged: map[string]time.Time{}}
	if err := os.WriteFile(g.log, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for i := range 1500 {
		g.report(fmt.Sprintf("%099d\n", i))
	}
	if log, _ := os.ReadFile(g.log); len(log) > maxBlockedLog || !strings.HasSuffix(string(log), "01499\n") {
		t.Errorf("the log has %d bytes, or lacks the latest line", len(log))
	}
}

func TestObstacles(t *testing.T) {
	for _, c := range []struct {
		machine machine
		setting string
		fix     string
		fatal   bool
	}{
		{machine{namespaces: syscall.EACCES, executable: "/home/a b/sandbar"}, "kernel.apparmor_restrict_unprivileged_userns=1",
			`profile sandbar "/home/a b/sandbar" flags=(unconfined) { userns, }`, true},
		{machine{namespaces: syscall.EPERM}, "kernel.unprivileged_userns_clone=0", "kernel.unprivileged_userns_clone=1", true},
		{machine{}, "user.max_net_namespaces=0", "user.max_net_namespaces=15000", true},
		{machine{namespaces: syscall.EPERM}, "", "seccomp=unconfined", true},
		{machine{maskedProc: true}, "", "systempaths=unconfined", true},
		{machine{oldKernel: true}, "", "--account docker", true},
		{machine{tun: syscall.ENOENT}, "", "modprobe tun", false},
		// A profile that is already in place leaves only the lesser obstacle.
		{machine{tun: syscall.EACCES}, "kernel.apparmor_restrict_unprivileged_userns=1", "chmod 666", false},
	} {
		c.machine.sysctl = func(name string) string {
			value, _ := strings.CutPrefix(c.setting, name+"=")
			return value
		}
		if got := c.machine.obstacles(); len(got) != 1 || got[0].Fatal != c.fatal || !strings.Contains(got[0].Fix, c.fix) {
			t.Errorf("want a fix with %q, got %+v", c.fix, got)
		}
	}
	if got := diagnose(t.Context(), providers.Account{Options: jsontext.Value(`{"network":"none"}`)}); got != nil {
		t.Errorf("sandboxes start here, and yet: %+v", got)
	}
}

func TestBadFieldsAreRefused(t *testing.T) {
	for options, want := range map[string]string{`{"network":"host"}`: "use public, private or none", `{"hostPorts":[0]}`: "between 1 and 65535"} {
		_, err := open(providers.Account{Options: jsontext.Value(options), Host: providers.Host{StateDir: t.TempDir()}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", options, err)
		}
	}
}

func TestDeadlinePassesWithoutASupervisor(t *testing.T) {
	p := New(Options{Dir: t.TempDir()})
	for id, paused := range map[string]bool{"paused": true, "abandoned": false} {
		f := folder(filepath.Join(p.sandboxesDir(), id))
		d := description{Version: descriptionVersion, Ready: true, Paused: paused, Deadline: time.Now()}
		if err := errors.Join(os.MkdirAll(string(f), 0o700), f.write(d)); err != nil {
			t.Fatal(err)
		}
		_, err := p.Get(t.Context(), id)
		if _, kept := os.Stat(string(f)); (err == nil) != paused || (kept == nil) != paused {
			t.Errorf("%s: get gave %v, and its folder %v", id, err, kept)
		}
	}
}

func TestPrivateFoldersStayHiddenBelowSharedOnes(t *testing.T) {
	usr := resolve(t.TempDir())
	home, tools := usr+"/home/me", usr+"/home/me/.cargo/bin"
	alias := filepath.Join(t.TempDir(), "alias")
	if err := errors.Join(os.MkdirAll(tools, 0o755), os.Mkdir(usr+"/bin", 0o755), os.Symlink(usr, alias)); err != nil {
		t.Fatal(err)
	}
	shared, hidden := arrange([]string{tools, usr + "/bin", usr, alias, usr + "/absent"}, []string{home + "/shop", home})
	for got, want := range map[*[]string][]string{&shared: {usr, tools, alias}, &hidden: {home, alias + "/home/me"}} {
		if !slices.Equal(slices.Sorted(slices.Values(*got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("got %q, want %q", *got, want)
		}
	}
}
