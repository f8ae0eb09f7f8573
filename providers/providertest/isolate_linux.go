package providertest

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"sandbar/model/testenv"
)

// Isolate runs the calling top-level test again, in a process whose network has
// only loopback. It returns true there. Here it takes on that run's result, and
// returns false.
func Isolate(t *testing.T) bool {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		must(t, "bring up loopback", raiseLoopback())
		return true
	}
	runIsolated(t, 0, unix.CAP_NET_ADMIN)
	return false
}

// IsolateMounts is Isolate for a test that also mounts file systems of its own.
func IsolateMounts(t *testing.T) bool {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		return Isolate(t)
	}
	runIsolated(t, unix.CLONE_NEWNS, unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN)
	return false
}

func runIsolated(t *testing.T, namespaces uintptr, capabilities ...uintptr) {
	t.Helper()
	var timeout time.Duration
	if deadline, ok := t.Deadline(); ok {
		timeout = time.Until(deadline) * 9 / 10
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout="+timeout.String(), "-test.run=^"+regexp.QuoteMeta(t.Name())+"$")
	child.Env = append(os.Environ(), isolatedVariable+"=1")
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | namespaces,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}},
		AmbientCaps: capabilities,
	}
	out, err := child.CombinedOutput()
	_, ran := errors.AsType[*exec.ExitError](err)
	switch {
	case err != nil && !ran:
		testenv.Missing(t, "network namespaces: "+err.Error())
	case err == nil && bytes.Contains(out, []byte("--- SKIP: "+t.Name()+" ")):
		t.Skipf("%s", out)
	case err != nil || !bytes.Contains(out, []byte("--- PASS: "+t.Name()+" ")):
		t.Fatalf("%s", out)
	}
	t.Logf("%s", out)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
