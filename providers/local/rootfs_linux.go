package local

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"sandbar/providers"
)

// graft is a tree that is to appear at a path of the sandbox.
type graft struct {
	path string
	// tree is a detached mount, or -1 for an empty folder that hides what is below.
	tree  int
	isDir bool
}

const (
	writable = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly = writable | unix.MOUNT_ATTR_RDONLY
	// A device can be written on a read-only mount, but not given another mode.
	device = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_RDONLY

	noticesDir = "notices"
)

// buildRoot replaces the host's file system with the sandbox's. It takes what it
// needs of the host first and attaches it only after the switch, so that no
// link can steer a mount outside.
func buildRoot(p plan) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	grafts, err := collectGrafts(p)
	if err != nil {
		return err
	}
	if err := switchRoot(p.Folder.path(filesDir, "root"), p.UID); err != nil {
		return err
	}
	slices.SortStableFunc(grafts, func(a, b graft) int { return cmp.Compare(a.path, b.path) })
	for _, g := range grafts {
		if err := g.attach(p); err != nil {
			return fmt.Errorf("mount %s: %w", g.path, err)
		}
	}
	if err := furnish(p); err != nil {
		return err
	}
	for _, path := range append([]string{"/"}, p.Hidden...) {
		if err := unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: readOnly}); err != nil && !missing(err) {
			return fmt.Errorf("make %s read-only: %w", path, err)
		}
	}
	return nil
}

func collectGrafts(p plan) ([]graft, error) {
	var grafts []graft
	take := func(source, path string, attributes uint64) error {
		g, err := detach(source, path, attributes)
		if err == nil {
			grafts = append(grafts, g)
		}
		return err
	}
	for name, path := range map[string]string{"home": p.Home, "tmp": "/tmp", "vartmp": "/var/tmp", noticesDir: filepath.Dir(BlockedLog)} {
		source := p.Folder.path(filesDir, name)
		if err := os.MkdirAll(source, 0o755); err != nil {
			return nil, err
		}
		if err := os.Chown(source, p.UID, p.UID); err != nil {
			return nil, err
		}
		attributes := uint64(writable)
		if name == noticesDir {
			attributes = readOnly
		}
		if err := take(source, path, attributes); err != nil {
			return nil, err
		}
	}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		if err := take("/dev/"+name, "/dev/"+name, device); err != nil {
			return nil, err
		}
	}
	for _, path := range p.Shared {
		if err := take(path, path, readOnly); err != nil && !missing(err) && !os.IsPermission(err) {
			return nil, err
		}
	}
	for _, mount := range p.Mounts {
		attributes := uint64(writable)
		if mount.ReadOnly {
			attributes = readOnly
		}
		// The files of a sandbox stay within reach when a folder that it borrowed is gone.
		if err := cmp.Or(checkMount(mount, p.UID), take(mount.Source, mount.Target, attributes)); err != nil && (!p.Resuming || !missing(err)) {
			return nil, err
		}
	}
	for _, path := range p.Hidden {
		grafts = append(grafts, graft{path: path, tree: -1, isDir: true})
	}
	return grafts, nil
}

// checkMount refuses a mount that scripts could not use. Those of a sandbox that root
// started run as a user who owns nothing, and lending them root's identity would let
// them leave setuid programs on the host.
func checkMount(mount providers.Mount, uid int) error {
	info, err := os.Stat(mount.Source)
	if err != nil || uid != spareUID {
		return err
	}
	needed, verb := os.FileMode(0o006), "write"
	if mount.ReadOnly {
		needed, verb = 0o004, "read"
	}
	if info.Mode()&needed != needed {
		return fmt.Errorf("mounts: a sandbox that root starts runs as another user, who may not %s %s: run sandbar as an ordinary user, or open it to others", verb, mount.Source)
	}
	return nil
}

// detach copies the mounts at and below source, all with the given attributes.
func detach(source, path string, attributes uint64) (graft, error) {
	info, err := os.Stat(source)
	if err != nil {
		return graft{}, err
	}
	tree, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err == nil {
		err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
	}
	if err != nil {
		return graft{}, fmt.Errorf("share %s: %w", source, err)
	}
	return graft{path: path, tree: tree, isDir: info.IsDir()}, nil
}

func (g graft) attach(p plan) error {
	if g.tree < 0 {
		if _, err := os.Stat(g.path); missing(err) {
			return nil
		}
		return unix.Mount("tmpfs", g.path, "tmpfs", 0, "mode=755")
	}
	defer unix.Close(g.tree)
	if err := makeMountPoint(p, g.path, g.isDir); err != nil {
		return err
	}
	return unix.MoveMount(g.tree, "", unix.AT_FDCWD, g.path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// makeMountPoint leaves the folders that it makes in the home folder to the user.
func makeMountPoint(p plan, path string, isDir bool) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if err := makeMountPoint(p, filepath.Dir(path), true); err != nil {
		return err
	}
	if !isDir {
		return os.WriteFile(path, nil, 0o644)
	}
	if err := os.Mkdir(path, 0o755); err != nil || !within(path, p.Home) {
		return err
	}
	return os.Chown(path, p.UID, p.UID)
}

// switchRoot moves to an empty root that holds only the kernel's own file systems.
func switchRoot(root string, uid int) error {
	const plain = unix.MS_NOSUID | unix.MS_NODEV
	for _, m := range []struct {
		kind, path string
		flags      uintptr
		options    string
	}{
		{"tmpfs", "", plain, "mode=755"},
		{"proc", "/proc", plain | unix.MS_NOEXEC, ""},
		{"sysfs", "/sys", plain | unix.MS_NOEXEC | unix.MS_RDONLY, ""},
		{"devpts", "/dev/pts", unix.MS_NOSUID | unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"},
		{"tmpfs", "/dev/shm", plain, "mode=1777"},
	} {
		if err := os.MkdirAll(root+m.path, 0o755); err != nil {
			return err
		}
		// Programs do without /sys, which the kernel withholds inside some containers.
		if err := unix.Mount(m.kind, root+m.path, m.kind, m.flags, m.options); err != nil && m.kind != "sysfs" {
			return fmt.Errorf("mount %s: %w", m.kind, err)
		}
	}
	if err := shieldKernel(root+"/proc", uid); err != nil {
		return err
	}
	if err := os.Chdir(root); err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("switch the root folder: %w", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return fmt.Errorf("let go of the host's files: %w", err)
	}
	return os.Chdir("/")
}

// shieldKernel matters when scripts have to run as the host's root, because no
// other user is mapped: parts of /proc obey that user even without capabilities.
func shieldKernel(proc string, uid int) error {
	var owner unix.Stat_t
	if err := unix.Stat(proc+"/version", &owner); err != nil || int(owner.Uid) != uid {
		return err
	}
	for _, name := range []string{"sys", "sysrq-trigger", "irq", "bus"} {
		path := filepath.Join(proc, name)
		g, err := detach(path, path, readOnly)
		if err == nil {
			err = g.attach(plan{})
		}
		if err != nil && !missing(err) {
			return err
		}
	}
	return nil
}

// furnish writes the files that describe the sandbox to its programs.
func furnish(p plan) error {
	if err := os.MkdirAll("/etc", 0o755); err != nil {
		return err
	}
	for name, content := range map[string]string{
		"passwd": fmt.Sprintf("root:x:0:0::/root:/bin/sh\n%s:x:%d:%[2]d::%s:%s\nnobody:x:65534:65534::/:/bin/false\n",
			userName, p.UID, p.Home, loginShell()),
		"group":         fmt.Sprintf("root:x:0:\n%s:x:%d:\nnogroup:x:65534:\n", userName, p.UID),
		"hostname":      p.Hostname + "\n",
		"hosts":         "127.0.0.1 localhost " + p.Hostname + "\n::1 localhost ip6-localhost\n",
		"resolv.conf":   resolverConfig(),
		"nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
		"profile":       `[ -z "$BASH" ] || PS1="\u@\h:\w\$ "` + "\n",
	} {
		if err := os.WriteFile("/etc/"+name, []byte(content), 0o644); err != nil {
			return err
		}
	}
	for link, target := range map[string]string{
		"/dev/fd": "/proc/self/fd", "/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
		"/dev/ptmx": "pts/ptmx", "/etc/mtab": "/proc/self/mounts", "/var/run": "/run",
	} {
		if err := os.Symlink(target, link); err != nil {
			return err
		}
	}
	return unix.Sethostname([]byte(p.Hostname))
}
