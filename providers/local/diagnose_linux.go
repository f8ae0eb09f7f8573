package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"sandbar/model"
	"sandbar/providers"
)

// machine is what decides whether sandboxes can start here.
type machine struct {
	// namespaces is the outcome of creating some and mounting in them.
	namespaces error
	tun        error
	oldKernel  bool
	// maskedProc means that parts of /proc are covered, as containers do. The
	// kernel then refuses a fresh one.
	maskedProc bool
	executable string
	sysctl     func(name string) string
}

func diagnose(_ context.Context, account providers.Account) []providers.Obstacle {
	m := machine{namespaces: tryNamespaces(), sysctl: readSysctl}
	m.executable, _ = os.Executable()
	m.oldKernel = errors.Is(unix.MountSetattr(-1, "", 0, &unix.MountAttr{}), unix.ENOSYS)
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	m.maskedProc = strings.Contains(string(mounts), " /proc/kcore ") || strings.Contains(string(mounts), " /proc/sys ")
	var fields accountFields
	if providers.Decode(account, &fields) != nil || fields.Network != NetworkNone {
		var tun *os.File
		if tun, m.tun = os.OpenFile(tunDevice, os.O_RDWR, 0); m.tun == nil {
			tun.Close()
		}
	}
	return m.obstacles()
}

// tryNamespaces takes a child as far as executing a program that does not exist.
// On the way, unsharing its mounts needs the capability that AppArmor withholds.
func tryNamespaces() error {
	attributes, _ := isolation()
	attributes.Cloneflags, attributes.Unshareflags = unix.CLONE_NEWUSER|unix.CLONE_NEWPID, unix.CLONE_NEWNS
	_, err := syscall.ForkExec("/proc/self/no-such-program", nil, &syscall.ProcAttr{Sys: attributes})
	if errors.Is(err, syscall.ENOENT) && readSysctl("user.max_user_namespaces") != "" {
		return nil
	}
	return err
}

func readSysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/"))
	return strings.TrimSpace(string(value))
}

func setSysctl(name, value string) string {
	return fmt.Sprintf("echo %s=%s | sudo tee -a /etc/sysctl.d/60-sandbar.conf && sudo sysctl --system", name, value)
}

const useDocker = "use the docker account (--account docker)"

func (m machine) obstacles() []providers.Obstacle {
	if problem, fix := m.fatal(); problem != "" {
		return []providers.Obstacle{{Problem: problem, Fix: fix, Fatal: true}}
	}
	const noNetwork = ", so local sandboxes have no outbound network"
	switch {
	case m.tun == nil:
		return nil
	case os.IsPermission(m.tun):
		return []providers.Obstacle{{Problem: tunDevice + " may not be opened" + noNetwork, Fix: "sudo chmod 666 " + tunDevice}}
	}
	return []providers.Obstacle{{
		Problem: tunDevice + " is missing" + noNetwork,
		Fix:     "sudo modprobe tun; or, for a container, start it with --device " + tunDevice,
	}}
}

func (m machine) fatal() (problem, fix string) {
	const inContainer = "start the container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined" +
		" --security-opt systempaths=unconfined --device " + tunDevice + ", or " + useDocker
	if m.oldKernel {
		return "local sandboxes need Linux 5.12 or later", "upgrade the kernel, or " + useDocker
	}
	for _, kind := range []string{"user", "mnt", "pid", "net"} {
		if name := "user.max_" + kind + "_namespaces"; m.sysctl(name) == "0" {
			return "the kernel allows no " + kind + " namespaces", setSysctl(name, "15000")
		}
	}
	switch {
	case m.maskedProc:
		return "this container hides parts of /proc, which rules out sandboxes inside it", inContainer
	case m.namespaces == nil:
		return "", ""
	case m.sysctl("kernel.unprivileged_userns_clone") == "0":
		return "the kernel allows user namespaces to root only", setSysctl("kernel.unprivileged_userns_clone", "1")
	case m.sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1":
		profile := fmt.Sprintf("abi <abi/4.0>, profile sandbar %q flags=(unconfined) { userns, }", m.executable)
		return "AppArmor allows user namespaces only to programs with a profile",
			"echo " + model.Quote(profile) + " | sudo tee /etc/apparmor.d/sandbar && sudo apparmor_parser -r /etc/apparmor.d/sandbar"
	}
	return fmt.Sprintf("the kernel refuses user namespaces (%v)", m.namespaces), "if this is a container, " + inContainer
}
