package main

import (
	"net"
	"sync"
	"time"
)

// The shaped link: a good home connection to a nearby region.
const (
	roundTrip      = 50 * time.Millisecond
	bytesPerSecond = 50e6 / 8
	// routerQueue is how much may wait to be sent before the sender is held back.
	routerQueue = 20 * time.Millisecond
)

// link forwards loopback connections as if over one network link, whose rate all
// of them share. A new connection costs one round trip.
type link struct {
	lab      *lab
	up, down lane
}

// lane is one direction of the link.
type lane struct {
	mu        sync.Mutex
	busyUntil time.Time
}

// send books the lane for that many bytes, and returns when they will have left.
func (l *lane) send(bytes int) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := time.Now(); l.busyUntil.Before(now) {
		l.busyUntil = now
	}
	l.busyUntil = l.busyUntil.Add(wireTime(int64(bytes)))
	return l.busyUntil
}

func wireTime(bytes int64) time.Duration {
	return time.Duration(float64(bytes) / bytesPerSecond * float64(time.Second))
}

// to returns an address that leads through the link to target.
func (k *link) to(target string) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	k.lab.later(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go k.carry(near.(*net.TCPConn), target)
		}
	}()
	return listener.Addr().String()
}

func (k *link) carry(near *net.TCPConn, target string) {
	defer near.Close()
	time.Sleep(roundTrip)
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	var both sync.WaitGroup
	both.Go(func() { k.up.carry(near, far.(*net.TCPConn)) })
	both.Go(func() { k.down.carry(far.(*net.TCPConn), near) })
	both.Wait()
}

func (l *lane) carry(from, to *net.TCPConn) {
	type packet struct {
		data    []byte
		arrives time.Time
	}
	inFlight := make(chan packet, 4096)
	go func() {
		defer close(inFlight)
		for {
			data := make([]byte, 16<<10)
			n, err := from.Read(data)
			left := l.send(n)
			inFlight <- packet{data[:n], left.Add(roundTrip / 2)}
			if err != nil {
				return
			}
			time.Sleep(time.Until(left) - routerQueue)
		}
	}()
	for p := range inFlight {
		time.Sleep(time.Until(p.arrives))
		if _, err := to.Write(p.data); err != nil {
			_ = from.Close()
		}
	}
	_ = to.CloseWrite()
}
