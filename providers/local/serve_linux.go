package local

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// serveSandbox is process 1 of a sandbox. It returns when the supervisor is gone.
func serveSandbox(supervisor *net.UnixConn, socket *os.File) error {
	// Handling every signal keeps a job from ending the sandbox with one.
	signal.Notify(make(chan os.Signal, 1))
	p, _, err := receive[plan](supervisor)
	if err != nil {
		return err
	}
	listener, err := net.FileListener(socket)
	socket.Close()
	if err != nil {
		return err
	}
	links, limitation, err := buildNetwork(p)
	if err != nil {
		return err
	}
	if err := buildRoot(p); err != nil {
		return err
	}
	// This closes /proc/1, whose descriptors and executable lead to the host.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	s, err := newSpawner(p)
	if err != nil {
		return err
	}
	if err := send(supervisor, reply{Limitation: limitation}, links...); err != nil {
		return err
	}
	closeAll(links)
	go acceptAll(listener, func(conn net.Conn) { s.answer(conn.(*net.UnixConn)) })
	awaitClose(supervisor)
	return nil
}

// acceptAll serves a listener that lives as long as the process.
func acceptAll(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			// Descriptors have run out, and may come back.
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go func() {
			defer conn.Close()
			serve(conn)
		}()
	}
}

func awaitClose(conn net.Conn) { _, _ = conn.Read(make([]byte, 1)) }

func (s *spawner) answer(client *net.UnixConn) {
	r, files, err := receive[request](client)
	if err != nil {
		return
	}
	defer closeAll(files)
	switch r.Kind {
	case requestRun:
		err = s.run(client, r, files)
	case requestTerminal:
		err = s.runOnTerminal(client, r)
	case requestDial:
		err = dialLoopback(client, r.Port)
	case requestUsage:
		err = send(client, reply{Usage: measure()})
	default:
		err = errors.New("this sandbox was started by another version of sandbar; create a new one")
	}
	if err != nil {
		_ = send(client, reply{Failure: err.Error()})
	}
}

// hangUpGrace lets a shell pass the hang-up on to its jobs.
const hangUpGrace = time.Second

func (s *spawner) run(client *net.UnixConn, r request, streams []*os.File) error {
	if len(streams) != 3 {
		return errors.New("too many files are open in the sandbox")
	}
	pid, exit, err := s.start(r, streams)
	closeAll(streams)
	if err != nil {
		return fmt.Errorf("start sh: %w", err)
	}
	go func() {
		awaitClose(client)
		if r.Kind == requestTerminal {
			s.signal(pid, syscall.SIGHUP)
			time.Sleep(hangUpGrace)
		}
		s.signal(pid, syscall.SIGKILL)
	}()
	return send(client, reply{Code: <-exit})
}

func (s *spawner) runOnTerminal(client *net.UnixConn, r request) error {
	fd, err := unix.Open("/dev/pts/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	master := os.NewFile(uintptr(fd), "terminal")
	defer master.Close()
	if err := unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0); err != nil {
		return err
	}
	peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.TIOCGPTPEER, unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC)
	if errno != 0 {
		return errno
	}
	terminal := os.NewFile(peer, "terminal")
	defer terminal.Close()
	if err := terminal.Chown(s.plan.UID, s.plan.UID); err != nil {
		return err
	}
	resize(master, r.Size)
	if err := send(client, reply{}, master); err != nil {
		return err
	}
	master.Close()
	r.Env = append([]string{"TERM=xterm-256color"}, r.Env...)
	return s.run(client, r, []*os.File{terminal, terminal, terminal})
}

func dialLoopback(client *net.UnixConn, port int) error {
	conn, err := dialEitherLoopback(port)
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return send(client, reply{Failure: fmt.Sprintf("connect to port %d", port), Errno: errno})
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	file, err := conn.(*net.TCPConn).File()
	if err != nil {
		return err
	}
	defer file.Close()
	return send(client, reply{}, file)
}

// dialEitherLoopback also finds servers that took "localhost" to mean ::1.
func dialEitherLoopback(port int) (net.Conn, error) {
	conn, err := net.DialTimeout("tcp4", fmt.Sprintf("127.0.0.1:%d", port), dialLimit)
	if err != nil {
		if conn, err := net.DialTimeout("tcp6", fmt.Sprintf("[::1]:%d", port), dialLimit); err == nil {
			return conn, nil
		}
	}
	return conn, err
}

const dialLimit = 30 * time.Second
