package local

import (
	"os"

	"golang.org/x/sys/unix"
)

const resolverAddress = "10.0.2.3"

func buildNetwork(plan) ([]*os.File, string, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, "", err
	}
	defer unix.Close(fd)
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
	lo, _ := unix.NewIfreq("lo")
	lo.SetUint16(unix.IFF_UP)
	return nil, "", unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo)
}

func carryTraffic(plan, []*os.File) error { return nil }
