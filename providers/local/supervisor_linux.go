package local

import (
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// checkEvery bounds how late a sandbox ends after the machine wakes up: timers
// stand still during a suspend, and the deadline does not.
const checkEvery = 5 * time.Second

// supervise runs a sandbox from the host's side until it ends.
func supervise(client *net.UnixConn, bell *os.File) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	syscall.Umask(0o022)
	p, _, err := receive[plan](client)
	if err != nil {
		return err
	}
	attributes, uid := isolation()
	p.UID = uid
	socket, err := listen(p.Folder)
	if err != nil {
		return err
	}
	first, conn, err := startSelf([]string{initName}, attributes, socket, os.Stderr)
	socket.Close()
	if err != nil {
		return fmt.Errorf("create namespaces: %w", err)
	}
	// The sandbox ends when this connection does, even if the supervisor is killed.
	defer conn.Close()
	exited := make(chan struct{})
	go func() {
		_ = first.Wait()
		close(exited)
	}()
	answer, files, err := instruct(conn, p)
	if err == nil {
		err = carryTraffic(p, files)
	}
	// With no client left to learn its id, a new sandbox is of no use.
	unwanted := err == nil && send(client, answer) != nil && !p.Resuming
	if err == nil && !unwanted {
		client.Close()
		unwanted = awaitEnd(p.Folder, bell, signals, exited)
	}
	// The kernel ends every process of the namespace before it reports this one.
	_ = first.Process.Kill()
	<-exited
	if unwanted {
		return p.Folder.remove()
	}
	return err
}

func listen(f folder) (*os.File, error) {
	_ = os.Remove(f.path(socketFile))
	listener, err := atSocket(f, socketFile, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	return listener.File()
}

// awaitEnd reports whether the sandbox's files are to go too. They stay after a
// pause, a shutdown or a crash, until the user or the deadline says otherwise.
func awaitEnd(f folder, bell *os.File, signals <-chan os.Signal, exited <-chan struct{}) bool {
	rings := make(chan byte)
	go func() {
		for message := make([]byte, 1); ; rings <- message[0] {
			if _, err := bell.Read(message); err != nil {
				return
			}
		}
	}()
	var known description
	for {
		d, err := f.read()
		if err == nil {
			known = d
		}
		if missing(err) || known.expired() || known.Paused {
			return !known.Paused
		}
		wait := checkEvery
		if !known.Deadline.IsZero() {
			wait = min(wait, time.Until(known.Deadline))
		}
		select {
		case message := <-rings:
			if message == ringStop {
				return true
			}
		case <-time.After(wait):
		case <-signals:
			return false
		case <-exited:
			return false
		}
	}
}
