package setup

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandbar/engine/approval"
	"sandbar/engine/config"
	"sandbar/engine/config/jsonc"
	"sandbar/model"
)

// The most that is hashed of a folder that is not yet trusted.
const (
	maxGatedFiles = 50_000
	maxGatedBytes = 256 << 20
)

// Gated describes the project's folder, if it has one. All of it needs trust, since
// any file there may be a plugin that runs beside the user's credentials.
func (s Sources) Gated() ([]config.GatedFile, error) {
	folder := s.projectFolder()
	if s.Checkout.Root == "" || !exists(folder) {
		return nil, nil
	}
	g := &gate{Sources: s, buffer: make([]byte, 32<<10)}
	if err := g.walk(folder, ".", false); err != nil {
		return nil, fmt.Errorf("read %s: %w", folder, err)
	}
	own := &Setup{given: map[string]jsonc.Node{}}
	if err := own.readFolder(s, folder); err != nil {
		return nil, err
	}
	if err := own.readVariables([]string{folder}); err != nil {
		return nil, err
	}
	// A hook or a plugin may be copied from elsewhere in the checkout.
	for _, m := range own.home {
		if name, inside := g.place(m.source); inside && !model.Within(name, projectFolderName) {
			if err := g.walk(filepath.Join(s.Checkout.Root, name), filepath.Join("..", name), false); err != nil {
				return nil, fmt.Errorf("%s: home: read %s: %w", m.position, m.source, err)
			}
		}
	}
	details := g.describe(own)
	return []config.GatedFile{{Path: folder, Content: model.Secret(g.content.String()), Details: details}}, nil
}

// gate gathers what trust is given to.
type gate struct {
	Sources
	content        strings.Builder
	files, outside []string
	visited        int
	bytes          int64
	buffer         []byte
}

// place names where a path really leads, the same in every worktree.
func (g *gate) place(path string) (name string, inside bool) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if path == g.Checkout.Root {
		return ".", true
	}
	if relative, inside := strings.CutPrefix(path, g.Checkout.Root+"/"); inside && model.IsTreePath(relative) {
		return relative, true
	}
	return path, false
}

// walk reads nothing outside the checkout: of a link that leaves it, it takes the target.
func (g *gate) walk(path, name string, plainFile bool) error {
	if g.visited++; g.visited > maxGatedFiles || strings.Count(name, "/") > 32 {
		return fmt.Errorf("it holds more than %d files, or a loop of links", maxGatedFiles)
	}
	if plainFile {
		return g.hash(path, name)
	}
	place, inside := g.place(path)
	if _, notLink := os.Readlink(path); !inside || notLink == nil && !model.Within(place, projectFolderName) {
		// In the checkout too it may lead to what no sync would send, such as .env.
		g.outside = append(g.outside, name+" → "+place)
	}
	if !inside {
		return nil
	}
	info, err := os.Stat(path)
	if err != nil || !info.IsDir() {
		if err == nil && info.Mode().IsRegular() {
			return g.hash(path, name)
		}
		return nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err == nil && entry.Name() != ".git" {
			err = g.walk(filepath.Join(path, entry.Name()), filepath.Join(name, entry.Name()), entry.Type().IsRegular())
		}
	}
	return err
}

func (g *gate) hash(path, name string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	n, err := io.CopyBuffer(sum, io.LimitReader(file, maxGatedBytes+1), g.buffer)
	if g.bytes += n; g.bytes > maxGatedBytes {
		return fmt.Errorf("it holds more than %d MiB", maxGatedBytes>>20)
	}
	g.files = append(g.files, name)
	fmt.Fprintf(&g.content, "%q %x\n", name, sum.Sum(nil))
	return err
}

func (g *gate) describe(own *Setup) (details []approval.Detail) {
	add := func(label, value string, items []string) {
		if len(items) > 0 {
			details = append(details, approval.Detail{Label: label, Value: value, Items: items})
		}
	}
	var keys, copies, mounts, variables []string
	for _, name := range slices.Sorted(maps.Keys(own.given)) {
		keys = append(keys, name+": "+string(own.given[name].JSON()))
	}
	for _, m := range own.home {
		place, _ := g.place(m.source)
		line := place + " → ~/" + m.Target
		if m.startup && m.Root {
			line += ", run as root at start"
		} else if m.startup {
			line += ", run at start"
		}
		copies = append(copies, line)
	}
	for _, mount := range own.Mounts {
		place, _ := g.place(mount.Source)
		mounts = append(mounts, place+map[bool]string{true: ", read-only", false: ", WRITABLE"}[mount.ReadOnly])
	}
	for _, variable := range own.Env {
		variables = append(variables, variable.Name)
	}
	for _, secret := range own.Secrets {
		variables = append(variables, secret.Name+", a secret for "+strings.Join(secret.Hosts, ", "))
	}
	// A source may become a link to somewhere else while the files stay the same.
	fmt.Fprintf(&g.content, "%q %q %q\n", copies, mounts, g.outside)
	add("Sets", "", keys)
	add("Copies", "from this machine into an agent's sandbox", copies)
	add("Mounts", "from this machine in an agent's sandbox", mounts)
	add("Reads", "through links that leave the folder", g.outside)
	add("Variables", "", variables)
	add("Configures", "the agent, its permissions and plugins included, with "+model.Count(len(g.files), "file"), model.Shorten(g.files, 30))
	return details
}
