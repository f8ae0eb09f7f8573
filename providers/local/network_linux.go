package local

import (
	"errors"
	"fmt"
	"net"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	tunDevice = "/dev/net/tun"
	linkName  = "eth0"
	// linkMTU is large because every packet costs the supervisor a system call.
	linkMTU = 65520
)

// The sandbox's address and its resolvers' are from a range that no network
// routes, so that they hide no real host.
var (
	sandboxAddress = [4]byte{192, 0, 0, 2}
	resolvers      = [][4]byte{{192, 0, 0, 3}, {192, 0, 0, 4}, {192, 0, 0, 5}}
)

func resolverConfig() (text string) {
	for _, resolver := range resolvers {
		text += fmt.Sprintf("nameserver %s\n", net.IP(resolver[:]))
	}
	return text
}

// buildNetwork sets up the new network namespace. It returns what the supervisor
// is to serve: a listener for each host port, then the proxy's and the outbound link,
// where there is one.
func buildNetwork(p plan) (ends []*os.File, limitation string, err error) {
	control, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, "", err
	}
	defer unix.Close(control)
	if err := configure(control, "lo", unix.SIOCSIFFLAGS, bringUp); err != nil {
		return nil, "", fmt.Errorf("bring loopback up: %w", err)
	}
	// Jobs have no capabilities, and may still want port 80.
	_ = os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0)
	for _, port := range p.HostPorts {
		// Both loopbacks are served, since "localhost" may mean either.
		file, err := listenInside(&net.TCPAddr{Port: port})
		if err != nil {
			return nil, "", fmt.Errorf("hostPorts: %w", err)
		}
		ends = append(ends, file)
	}
	if p.Proxy {
		file, err := listenInside(&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: proxyPort})
		if err != nil {
			return nil, "", fmt.Errorf("the proxy: %w", err)
		}
		ends = append(ends, file)
	}
	link, err := openLink(control)
	switch {
	case err == nil:
		ends = append(ends, link)
	case p.Network != NetworkNone:
		limitation = fmt.Sprintf("no outbound network (%v); `sandbar doctor` has the fix", err)
	}
	return ends, limitation, nil
}

func listenInside(address *net.TCPAddr) (*os.File, error) {
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	return listener.File()
}

func bringUp(r *unix.Ifreq) { r.SetUint16(unix.IFF_UP) }

func configure(fd int, device string, operation uint, fill func(*unix.Ifreq)) error {
	r, err := unix.NewIfreq(device)
	if err != nil {
		return err
	}
	fill(r)
	return unix.IoctlIfreq(fd, operation, r)
}

// openLink makes a device that receives every IPv4 packet leaving the sandbox.
func openLink(control int) (*os.File, error) {
	fd, err := unix.Open(tunDevice, unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", tunDevice, err)
	}
	err = configure(fd, linkName, unix.TUNSETIFF, func(r *unix.Ifreq) { r.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI) })
	if err == nil {
		_ = os.WriteFile("/proc/sys/net/ipv6/conf/"+linkName+"/disable_ipv6", []byte("1"), 0)
		err = errors.Join(
			configure(control, linkName, unix.SIOCSIFMTU, func(r *unix.Ifreq) { r.SetUint32(linkMTU) }),
			configure(control, linkName, unix.SIOCSIFADDR, func(r *unix.Ifreq) { _ = r.SetInet4Addr(sandboxAddress[:]) }),
			configure(control, linkName, unix.SIOCSIFFLAGS, bringUp),
			addDefaultRoute(),
		)
	}
	if err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("%s: %w", tunDevice, err)
	}
	return os.NewFile(uintptr(fd), linkName), nil
}

func addDefaultRoute() error {
	link, err := net.InterfaceByName(linkName)
	if err != nil {
		return err
	}
	type routeRequest struct {
		header    unix.NlMsghdr
		route     unix.RtMsg
		attribute unix.RtAttr
		device    uint32
	}
	const size = unsafe.Sizeof(routeRequest{})
	r := routeRequest{
		header: unix.NlMsghdr{Len: uint32(size), Type: unix.RTM_NEWROUTE, Flags: unix.NLM_F_REQUEST | unix.NLM_F_CREATE | unix.NLM_F_ACK},
		route: unix.RtMsg{
			Family: unix.AF_INET, Table: unix.RT_TABLE_MAIN, Protocol: unix.RTPROT_BOOT,
			Scope: unix.RT_SCOPE_LINK, Type: unix.RTN_UNICAST,
		},
		attribute: unix.RtAttr{Len: unix.SizeofRtAttr + 4, Type: unix.RTA_OIF},
		device:    uint32(link.Index),
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if _, err := unix.Write(fd, (*[size]byte)(unsafe.Pointer(&r))[:]); err != nil {
		return err
	}
	var answer struct {
		header unix.NlMsghdr
		result unix.NlMsgerr
	}
	if _, err := unix.Read(fd, (*[unsafe.Sizeof(answer)]byte)(unsafe.Pointer(&answer))[:]); err != nil {
		return err
	}
	if answer.result.Error != 0 {
		return fmt.Errorf("add a route: %w", unix.Errno(-answer.result.Error))
	}
	return nil
}
