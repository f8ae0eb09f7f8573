package faults

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"sandbar/engine/enginetest"
	"sandbar/providers/all/emulated"
	"sandbar/providers/emulate"
	"sandbar/providers/local/localtest"
	"sandbar/providers/providertest"
)

func TestFullDisk(t *testing.T) {
	t.Setenv(binaryVariable, binary(t))
	if providertest.IsolateMounts(t) {
		campaign{25, []string{"local", "e2b", "daytona"}, slices.Sorted(maps.Keys(operations)), onSmallDisks}.run(t)
		t.Run("a list that does not fit is no list of removals", pullAtEveryMargin)
	}
}

func pullAtEveryMargin(t *testing.T) {
	t.Parallel()
	r, _ := onSmallDisks(t, "local")
	r.share()
	r.inside("echo edited >kept")
	ballast := filepath.Join(r.localDir(), "ballast")
	for spare := range int64(6) {
		r.fillBlocks(ballast, spare)
		r.run(0, "pull", r.id)
		r.check(os.Remove(ballast))
		_, err := os.Stat(filepath.Join(r.Dir, "kept"))
		r.check(err)
	}
}

// onSmallDisks gives the state, the cache, the checkout and the sandboxes a disk each.
func onSmallDisks(t *testing.T, provider string) (*rig, disturbance) {
	r := newRig(t, enginetest.New(t))
	disks := []string{filepath.Dir(r.paths.State), filepath.Dir(r.paths.Cache), r.Dir, r.localDir()}
	emulator, remote := emulated.Find(provider)
	if remote {
		disks[3] = t.TempDir()
	}
	for _, disk := range disks {
		r.check(os.MkdirAll(disk, 0o700))
		r.check(unix.Mount("tmpfs", disk, "tmpfs", 0, "size=64m,nr_inodes=4000"))
		t.Cleanup(func() {
			localtest.DestroyAll(disk)
			r.check(unix.Unmount(disk, unix.MNT_DETACH))
		})
	}
	r.Git("init", "-q")
	if remote {
		onDisk := emulator
		onDisk.New = func(string) emulate.Vendor { return emulator.New(disks[3]) }
		r.Emulator = emulate.Start(t, onDisk)
		account := r.Emulator.Account(r.Emulator.URL)
		for name, value := range account.Env {
			r.World.Setenv(name, value)
		}
		r.AddAccount(provider, string(account.Config()))
		r.Configure(`{"account":"` + provider + `"}`)
	}
	namesCause := regexp.MustCompile(`(?i)no space left|disk`)
	return r, func(r *rig, args []string, _ sample) (outcome, bool) {
		disk := disks[r.random.IntN(len(disks))]
		if args[0] == "apply" {
			disk = r.Dir
		} else if r.id == "" && remote && disk == disks[3] {
			// Without a sandbox, that disk is the vendor's own.
			disk = disks[0]
		}
		ballast := filepath.Join(disk, "ballast")
		if disk == r.Dir {
			ballast = filepath.Join(disk, ".git", "ballast")
		}
		r.fill(ballast)
		result := r.run(0, args...)
		r.check(os.RemoveAll(ballast))
		failed := result.code != 0 && result.code != 7
		if failed && !namesCause.MatchString(result.stdout+result.stderr) {
			r.fail("the failure does not name its cause")
		}
		if args[0] == "exec" && namesCause.MatchString(result.stdout+result.stderr) {
			// The job may have begun, and been stopped by the full disk.
			result.code = 125
		}
		return result, failed
	}
}

// fill uses up all but a few of a disk's blocks, or of its inodes.
func (r *rig) fill(ballast string) {
	r.check(os.Mkdir(ballast, 0o700))
	var disk unix.Statfs_t
	r.check(unix.Statfs(ballast, &disk))
	spare := r.random.Int64N([]int64{1, 4, 16, 64}[r.random.IntN(4)])
	if r.random.IntN(3) == 0 {
		r.history = append(r.history, fmt.Sprintf("%s leaves %d inodes", ballast, spare))
		for i := range int64(disk.Ffree) - spare {
			r.checkUnlessFull(unix.Mknod(filepath.Join(ballast, strconv.FormatInt(i, 10)), unix.S_IFREG, 0))
		}
		return
	}
	r.fillBlocks(filepath.Join(ballast, "blocks"), spare)
}

func (r *rig) fillBlocks(ballast string, spare int64) {
	r.history = append(r.history, fmt.Sprintf("%s leaves %d blocks", ballast, spare))
	file, err := os.Create(ballast)
	r.check(err)
	defer file.Close()
	var disk unix.Statfs_t
	r.check(unix.Statfs(ballast, &disk))
	r.checkUnlessFull(unix.Fallocate(int(file.Fd()), 0, 0, (int64(disk.Bavail)-spare)*disk.Bsize))
}

// checkUnlessFull allows for what a sandbox writes meanwhile.
func (r *rig) checkUnlessFull(err error) {
	if !errors.Is(err, unix.ENOSPC) {
		r.check(err)
	}
}
