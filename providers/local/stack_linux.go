package local

import (
	"context"
	"fmt"
	"net"
	"os"
	"time"

	"gvisor.dev/gvisor/pkg/buffer"
	"gvisor.dev/gvisor/pkg/tcpip"
	"gvisor.dev/gvisor/pkg/tcpip/adapters/gonet"
	"gvisor.dev/gvisor/pkg/tcpip/header"
	"gvisor.dev/gvisor/pkg/tcpip/link/channel"
	"gvisor.dev/gvisor/pkg/tcpip/network/ipv4"
	"gvisor.dev/gvisor/pkg/tcpip/stack"
	"gvisor.dev/gvisor/pkg/tcpip/transport/tcp"
	"gvisor.dev/gvisor/pkg/tcpip/transport/udp"
	"gvisor.dev/gvisor/pkg/waiter"
)

const (
	queuedPackets = 1024
	// maxConnecting bounds the TCP handshakes under way, and maxFlows the UDP flows.
	maxConnecting = 1024
	maxFlows      = 1024
	flowIdle      = time.Minute
	lookupIdle    = 6 * time.Second
)

// route ends the sandbox's TCP and UDP in a user-space stack, and repeats what is
// admitted on ordinary sockets. The stack is built for the first packet, since
// many sandboxes never send one.
func (g *gateway) route(link *os.File) {
	var endpoint *channel.Endpoint
	packet := make([]byte, linkMTU)
	for {
		n, err := link.Read(packet)
		if err == nil && endpoint == nil {
			endpoint, err = g.startStack(link)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "outbound network:", err)
			return
		}
		// The stack would answer a ping itself, for any address.
		if n < header.IPv4MinimumSize || header.IPv4(packet).TransportProtocol() == header.ICMPv4ProtocolNumber {
			continue
		}
		inbound := stack.NewPacketBuffer(stack.PacketBufferOptions{Payload: buffer.MakeWithData(packet[:n])})
		endpoint.InjectInbound(ipv4.ProtocolNumber, inbound)
		inbound.DecRef()
	}
}

func (g *gateway) startStack(link *os.File) (*channel.Endpoint, error) {
	const device = 1
	s := stack.New(stack.Options{
		NetworkProtocols:   []stack.NetworkProtocolFactory{ipv4.NewProtocol},
		TransportProtocols: []stack.TransportProtocolFactory{tcp.NewProtocol, udp.NewProtocol},
	})
	endpoint := channel.New(queuedPackets, linkMTU, "")
	selectiveAcks := tcpip.TCPSACKEnabled(true)
	for _, err := range []tcpip.Error{
		s.SetTransportProtocolOption(tcp.ProtocolNumber, &selectiveAcks),
		s.CreateNIC(device, endpoint),
		// The stack stands in for every address.
		s.SetPromiscuousMode(device, true),
		s.SetSpoofing(device, true),
	} {
		if err != nil {
			return nil, fmt.Errorf("start the network stack: %s", err)
		}
	}
	s.SetRouteTable([]tcpip.Route{{Destination: header.IPv4EmptySubnet, NIC: device}})
	s.SetTransportProtocolHandler(tcp.ProtocolNumber, tcp.NewForwarder(s, 0, maxConnecting, g.forwardStream).HandlePacket)
	s.SetTransportProtocolHandler(udp.ProtocolNumber, g.datagramHandler(s))
	go func() {
		for {
			outbound := endpoint.ReadContext(context.Background())
			view := outbound.ToView()
			_, _ = link.Write(view.AsSlice())
			view.Release()
			outbound.DecRef()
		}
	}()
	return endpoint, nil
}

// forwardStream connects first, so that the sandbox sees a refusal as one.
func (g *gateway) forwardStream(r *tcp.ForwarderRequest) {
	to, admitted := g.admit(r.ID().Local)
	if !admitted {
		r.Complete(true)
		return
	}
	outside, err := net.DialTimeout("tcp", to.String(), dialLimit)
	if err != nil {
		r.Complete(true)
		return
	}
	var events waiter.Queue
	inside, failure := r.CreateEndpoint(&events)
	r.Complete(failure != nil)
	if failure != nil {
		outside.Close()
		return
	}
	splice(gonet.NewTCPConn(&events, inside), outside)
}

// datagramHandler starts a flow for the first datagram to a destination. One
// that it leaves unhandled is answered with "port unreachable".
func (g *gateway) datagramHandler(s *stack.Stack) func(stack.TransportEndpointID, *stack.PacketBuffer) bool {
	flows := make(chan struct{}, maxFlows)
	return func(id stack.TransportEndpointID, first *stack.PacketBuffer) bool {
		to, admitted := g.admit(id.Local)
		if !admitted || len(flows) == maxFlows {
			return false
		}
		outside, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(to))
		if err != nil {
			return false
		}
		var events waiter.Queue
		var endpoint tcpip.Endpoint
		created := udp.NewForwarder(s, func(r *udp.ForwarderRequest) bool {
			var failure tcpip.Error
			endpoint, failure = r.CreateEndpoint(&events)
			return failure == nil
		}).HandlePacket(id, first)
		if !created {
			outside.Close()
			return false
		}
		idle := flowIdle
		if to.Port() == dnsPort {
			idle = lookupIdle
		}
		flows <- struct{}{}
		go func() {
			relay(gonet.NewUDPConn(&events, endpoint), outside, idle)
			<-flows
		}()
		return true
	}
}

// relay passes datagrams both ways until none has come for a while.
func relay(a, b net.Conn, idle time.Duration) {
	closeBoth := func() {
		a.Close()
		b.Close()
	}
	quiet := time.AfterFunc(idle, closeBoth)
	pass := func(to, from net.Conn) {
		defer closeBoth()
		datagram := make([]byte, linkMTU)
		for {
			n, err := from.Read(datagram)
			if err != nil {
				return
			}
			quiet.Reset(idle)
			_, _ = to.Write(datagram[:n])
		}
	}
	go pass(a, b)
	pass(b, a)
}
