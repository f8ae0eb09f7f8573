package local

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbar/model"
	"sandbar/providers"
)

// The names under which this binary starts itself.
const (
	supervisorName = "sandbar-supervisor"
	initName       = "sandbar-init"
)

// The descriptors that each of them inherits.
const (
	parentDescriptor = 3
	// ownDescriptor is the supervisor's bell, or the socket on which init listens.
	ownDescriptor = 4
)

// Taking over before main lets any binary that links this package, a test's
// included, be a supervisor.
func init() {
	var role func(parent *net.UnixConn, own *os.File) error
	switch {
	case len(os.Args) == 0:
		return
	case os.Args[0] == supervisorName:
		role = supervise
	case os.Args[0] == initName:
		role = serveSandbox
	default:
		return
	}
	_ = os.WriteFile("/proc/self/comm", []byte(os.Args[0]), 0)
	closeStrayDescriptors()
	parent, err := unixConn(os.NewFile(parentDescriptor, "parent"))
	if err == nil {
		if err = role(parent, os.NewFile(ownDescriptor, "own")); err != nil {
			_ = send(parent, reply{Failure: err.Error()})
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, os.Args[0]+":", err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// closeStrayDescriptors lets go of what the user's shell left open: a job must
// not inherit it, and a pipeline must not wait for it.
func closeStrayDescriptors() {
	unix.CloseOnExec(parentDescriptor)
	unix.CloseOnExec(ownDescriptor)
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > ownDescriptor && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}

// startSelf runs this binary in a role, with none of the user's environment,
// and returns a connection to it. /proc/self/exe works even after `go run` has
// deleted the file.
func startSelf(args []string, attributes *syscall.SysProcAttr, own, log *os.File) (*exec.Cmd, *net.UnixConn, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "child")
	defer theirs.Close()
	conn, err := unixConn(os.NewFile(uintptr(pair[0]), "child"))
	if err != nil {
		return nil, nil, err
	}
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: args, Env: []string{}, Dir: "/", Stderr: log,
		ExtraFiles: []*os.File{theirs, own}, SysProcAttr: attributes,
	}
	if err := cmd.Start(); err != nil {
		conn.Close()
		return nil, nil, err
	}
	return cmd, conn, nil
}

// instruct hands a new process its plan and waits until it is ready.
func instruct(child *net.UnixConn, p plan) (reply, []*os.File, error) {
	if err := send(child, p); err != nil {
		return reply{}, nil, err
	}
	answer, files, err := receive[reply](child)
	if err == nil && answer.Failure != "" {
		err = errors.New(answer.Failure)
	}
	return answer, files, err
}

// launch starts the supervisor of a sandbox, and completes its description.
func launch(ctx context.Context, f folder, d *description, p plan) error {
	p.Folder, d.Borrowed = f, nil
	for _, path := range p.Shared {
		if within(path, p.Home) {
			d.Borrowed = append(d.Borrowed, path)
		}
	}
	for _, mount := range p.Mounts {
		if within(mount.Target, p.Home) {
			d.Borrowed = append(d.Borrowed, mount.Target)
		}
	}
	if err := unix.Mkfifo(f.path(bellFile), 0o600); err != nil && !os.IsExist(err) {
		return fmt.Errorf("make a FIFO in %s: %w", f, err)
	}
	// Holding the bell first means that a described sandbox never looks abandoned.
	bell, err := os.OpenFile(f.path(bellFile), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer bell.Close()
	if err := f.write(*d); err != nil {
		return err
	}
	log, err := os.OpenFile(f.path(logFile), os.O_RDWR|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	supervisor, conn, err := startSelf([]string{supervisorName, string(f)}, &syscall.SysProcAttr{Setsid: true}, bell, log)
	if err != nil {
		return fmt.Errorf("start the supervisor: %w", err)
	}
	go func() { _ = supervisor.Wait() }()
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	answer, _, err := instruct(conn, p)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return refusal(ctx, err, log)
	}
	d.Limitation = answer.Limitation
	return nil
}

// refusal explains a sandbox that did not start.
func refusal(ctx context.Context, cause error, log *os.File) error {
	for _, obstacle := range diagnose(ctx, providers.Account{}) {
		if obstacle.Fatal {
			return providers.Errorf(providers.ErrRefused, "%s (%v). To fix it: %s", obstacle.Problem, cause, obstacle.Fix)
		}
	}
	said := make([]byte, 1024)
	n, _ := log.ReadAt(said, 0)
	if text := strings.TrimSpace(string(said[:n])); text != "" && !strings.Contains(text, cause.Error()) {
		cause = fmt.Errorf("%w: %s", cause, model.Printable(text))
	}
	return providers.Errorf(providers.ErrRefused, "start the sandbox: %v", cause)
}
