package local

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// spawner starts scripts and reaps every process of the sandbox, orphans
// included. It does both on one thread, from which scripts inherit their limits.
type spawner struct {
	plan    plan
	tasks   chan func()
	running map[int]chan<- int
}

func newSpawner(p plan) (*spawner, error) {
	s := &spawner{plan: p, tasks: make(chan func()), running: map[int]chan<- int{}}
	confined := make(chan error)
	go func() {
		runtime.LockOSThread()
		children := make(chan os.Signal, 1)
		signal.Notify(children, syscall.SIGCHLD)
		confined <- confineThread()
		for {
			select {
			case task := <-s.tasks:
				task()
			case <-children:
				s.reap()
			}
		}
	}()
	return s, <-confined
}

// confineThread makes sure that nothing this thread executes has, or can gain, a
// capability, and cuts it off from the user's kernel keyring.
func confineThread() error {
	_, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	// With nothing inheritable, the ambient set empties too.
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	err := unix.Capget(&header, &sets[0])
	if err == nil {
		sets[0].Inheritable, sets[1].Inheritable = 0, 0
		err = unix.Capset(&header, &sets[0])
	}
	if err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	// The kernel refuses the first number past its last capability.
	for capability := uintptr(0); unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) == nil; {
		capability++
	}
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}

func (s *spawner) do(task func()) {
	done := make(chan struct{})
	s.tasks <- func() {
		task()
		close(done)
	}
	<-done
}

func (s *spawner) reap() {
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if exit, ok := s.running[pid]; ok {
			delete(s.running, pid)
			if status.Signaled() {
				exit <- 128 + int(status.Signal())
			} else {
				exit <- status.ExitStatus()
			}
		}
	}
}

// start runs a script as the leader of a new session.
func (s *spawner) start(r request, streams []*os.File) (pid int, exit <-chan int, err error) {
	attributes := &syscall.ProcAttr{
		Dir: s.plan.Home,
		Env: overlay(s.plan.Env, r.Env),
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: r.Kind == requestTerminal},
	}
	if s.plan.UID != os.Getuid() {
		attributes.Sys.Credential = &syscall.Credential{Uid: uint32(s.plan.UID), Gid: uint32(s.plan.UID)}
	}
	for _, stream := range streams {
		attributes.Files = append(attributes.Files, stream.Fd())
	}
	code := make(chan int, 1)
	s.do(func() {
		if pid, err = syscall.ForkExec("/bin/sh", []string{"sh", "-c", r.Script}, attributes); err == nil {
			s.running[pid] = code
		}
	})
	return pid, code, err
}

// signal reaches a script's process group, unless the script has ended.
func (s *spawner) signal(pid int, sig syscall.Signal) {
	s.do(func() {
		if _, ok := s.running[pid]; ok {
			_ = syscall.Kill(-pid, sig)
		}
	})
}

// overlay returns base with the given variables added or replaced.
func overlay(base, variables []string) []string {
	env := slices.Clone(base)
	for _, variable := range variables {
		name, _, _ := strings.Cut(variable, "=")
		env = slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
		env = append(env, variable)
	}
	return env
}
