package local

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

// folder is the path of everything that one sandbox keeps on the host.
type folder string

// The entries of a folder.
const (
	descriptionFile = "sandbox.json"
	// bellFile is a FIFO that the supervisor reads for as long as it lives. A
	// byte makes it read the description again.
	bellFile   = "bell"
	socketFile = "socket"
	// proxyFile is where the supervisor takes the secrets of its proxy.
	proxyFile = "proxy"
	logFile   = "log"
	// filesDir holds the folders that are mounted in the sandbox.
	filesDir = "files"
)

const descriptionVersion = 1

// description is what is stored of a sandbox.
type description struct {
	Version   int               `json:"version"`
	Account   string            `json:"account"`
	Token     string            `json:"token"`
	Labels    providers.Labels  `json:"labels"`
	CreatedAt time.Time         `json:"createdAt"`
	Deadline  time.Time         `json:"deadline,omitzero"`
	Checkout  string            `json:"checkout"`
	Network   string            `json:"network"`
	HostPorts []int             `json:"hostPorts"`
	Mounts    []providers.Mount `json:"mounts,omitzero"`
	Egress    *providers.Egress `json:"egress,omitzero"`
	// Ready is set once the sandbox has been made in full.
	Ready bool `json:"ready"`
	// Paused tells the supervisor to leave, and suspends the deadline.
	Paused bool `json:"paused"`
	// Limitation says what this sandbox lacks.
	Limitation string `json:"limitation,omitzero"`
	// Borrowed lists the host's paths that are mounted inside the sandbox's home.
	Borrowed []string `json:"borrowed,omitzero"`
}

func (d description) expired() bool {
	return !d.Paused && !d.Deadline.IsZero() && !time.Now().Before(d.Deadline)
}

func (f folder) path(names ...string) string {
	return filepath.Join(string(f), filepath.Join(names...))
}

func (f folder) read() (description, error) {
	var d description
	data, err := os.ReadFile(f.path(descriptionFile))
	if err != nil {
		return d, err
	}
	if err := json.Unmarshal(data, &d); err != nil {
		return d, fmt.Errorf("%s is damaged: %w", f.path(descriptionFile), err)
	}
	if d.Version != descriptionVersion {
		return d, fmt.Errorf("%s has format %d, which this sandbar does not read", f.path(descriptionFile), d.Version)
	}
	return d, nil
}

func (f folder) write(d description) error {
	data, err := json.Marshal(d, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	temporary := f.path(descriptionFile + "." + model.RandomHex(8))
	if err := os.WriteFile(temporary, data, 0o600); err != nil {
		_ = os.Remove(temporary)
		return err
	}
	return os.Rename(temporary, f.path(descriptionFile))
}

// The messages that a bell carries.
const (
	ringReread byte = 'r'
	ringStop   byte = 's'
)

// openBell fails when no supervisor is alive.
func (f folder) openBell() (*os.File, error) {
	return os.OpenFile(f.path(bellFile), os.O_WRONLY|syscall.O_NONBLOCK, 0)
}

func (f folder) supervised() bool {
	bell, err := f.openBell()
	if err == nil {
		bell.Close()
	}
	return err == nil
}

// ring tells the supervisor, if there is one.
func (f folder) ring(message byte) {
	if bell, err := f.openBell(); err == nil {
		_, _ = bell.Write([]byte{message})
		bell.Close()
	}
}

// remove deletes a sandbox in which nothing runs any more. The description goes
// last, so that a sandbox that cannot be removed stays listed.
func (f folder) remove() error {
	files := f.path(filesDir)
	if os.RemoveAll(files) != nil {
		unlock(files)
		if err := os.RemoveAll(files); err != nil {
			return err
		}
	}
	return os.RemoveAll(string(f))
}

// unlock makes every folder of a tree writable, as Go's module cache is not.
// What it cannot mend, the removal that follows reports.
func unlock(tree string) {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return
	}
	defer root.Close()
	unlockBelow(root)
}

func unlockBelow(root *os.Root) {
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, entry := range entries {
		if !entry.IsDir() || root.Chmod(entry.Name(), 0o700) != nil {
			continue
		}
		if child, err := root.OpenRoot(entry.Name()); err == nil {
			unlockBelow(child)
			child.Close()
		}
	}
}

func missing(err error) bool { return errors.Is(err, fs.ErrNotExist) }
