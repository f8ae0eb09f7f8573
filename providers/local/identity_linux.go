package local

import (
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// ordinaryUID is what the user who started a sandbox is called inside it.
	ordinaryUID = 1000
	// spareUID runs the scripts of a sandbox that root started. Neither
	// distributions nor systemd hand it out.
	spareUID = 60999
)

const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC

// isolation returns how to start a sandbox's first process, and the user of its
// scripts. That user is never 0, so executing a script sheds every capability.
func isolation() (*syscall.SysProcAttr, int) {
	attributes := &syscall.SysProcAttr{Cloneflags: namespaces}
	if os.Geteuid() == 0 {
		users, groups := sameIDs("/proc/self/uid_map"), sameIDs("/proc/self/gid_map")
		if users != nil && groups != nil {
			attributes.UidMappings, attributes.GidMappings, attributes.GidMappingsEnableSetgroups = users, groups, true
			return attributes, spareUID
		}
	}
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: ordinaryUID, HostID: os.Geteuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: ordinaryUID, HostID: os.Getegid(), Size: 1}}
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP}
	return attributes, ordinaryUID
}

// sameIDs maps every id of this namespace to itself, or returns nil when
// spareUID is not among them.
func sameIDs(mapFile string) []syscall.SysProcIDMap {
	text, _ := os.ReadFile(mapFile)
	var ranges []syscall.SysProcIDMap
	spare := false
	for line := range strings.Lines(string(text)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
			spare = spare || first <= spareUID && spareUID < first+size
		}
	}
	if !spare {
		return nil
	}
	return ranges
}
