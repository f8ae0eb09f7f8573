package main

import (
	"bytes"
	"embed"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sandbar/engine/enginetest"
	"sandbar/model/testenv"
	"sandbar/providers/all/emulated"
	"sandbar/providers/emulate"
	"sandbar/providers/local/localtest"
	"sandbar/ui/uitest"
)

//go:embed all:testdata/shop
var shop embed.FS

// stage is a user's machine, with a project and two accounts.
type stage struct {
	painter       *painter
	scratch, home string
	env           []string
	cloud         *emulate.Server
}

func (s *stage) build() {
	s.scratch = testenv.Must(os.MkdirTemp("", "sandbar-pictures"))
	s.home = filepath.Join(s.scratch, "home")
	bin := filepath.Join(s.scratch, "bin")
	output(exec.Command("go", "build", "-o", filepath.Join(bin, "sandbar"), "sandbar"))

	emulator, _ := emulated.Find("e2b")
	s.cloud = testenv.Must(emulate.Listen(emulator, "127.0.0.1:0"))
	account := s.cloud.Account(s.cloud.URL)
	env := enginetest.Environment(s.home)
	env["PATH"], env["PS1"] = bin+":"+env["PATH"], "$ "
	s.env = append(emulate.Account{Env: env}.Environ(), account.Environ()...)
	// Opening a preview must start no real browser.
	check(os.WriteFile(filepath.Join(bin, "xdg-open"), []byte("#!/bin/sh\n"), 0o755))

	s.write(".gitconfig", enginetest.GitConfig)
	s.write(".config/sandbar/config.jsonc", fmt.Sprintf(
		`{"account": "local", "theme": "dark", "include": [".npmrc"], "limits": {"maxSandboxes": 5, "defaultLifetimeMinutes": 45}, "accounts": {"local": {"provider": "local", "network": "none"}, "e2b": %s}}`,
		account.Config()))
	for _, project := range []string{"shop", "blog"} {
		check(os.CopyFS(filepath.Join(s.home, project), testenv.Must(fs.Sub(shop, "testdata/shop"))))
		// The sandboxes have no network in which npm could look for its own updates.
		s.write(project+"/.npmrc", "update-notifier=false\n")
		s.in(project, "git", "init", "-q")
		s.in(project, "git", "add", ".")
		s.in(project, "git", "commit", "-qm", "Open the shop")
	}
	s.write("shop/.env", "PAYMENT_KEY=example\n")
}

func (s *stage) strike() {
	if s.cloud != nil {
		_ = s.cloud.Close()
	}
	if s.scratch != "" {
		localtest.DestroyAll(s.home)
		_ = os.RemoveAll(s.scratch)
	}
}

func (s *stage) write(path, content string) {
	path = filepath.Join(s.home, path)
	check(os.MkdirAll(filepath.Dir(path), 0o755))
	check(os.WriteFile(path, []byte(content), 0o644))
}

// in runs a program in a project.
func (s *stage) in(project string, argv ...string) {
	cmd := exec.Command("env", argv...)
	cmd.Dir, cmd.Env = filepath.Join(s.home, project), s.env
	output(cmd)
}

func output(cmd *exec.Cmd) string {
	printed, err := cmd.CombinedOutput()
	if err != nil {
		check(fmt.Errorf("%s: %w\n%s", cmd, err, printed))
	}
	return string(printed)
}

// terminal is a window that can be typed into and photographed.
type terminal struct {
	*uitest.Tmux
	stage         *stage
	width, height int
}

func (s *stage) open(width, height int, config, command string) terminal {
	env := append(slices.Clone(s.env), "COLORTERM=truecolor")
	config = "set -g default-terminal tmux-256color\nset -as terminal-features ',*:RGB'\n" + config
	return terminal{testenv.Must(uitest.StartTmux(filepath.Join(s.home, "shop"), env, width, height, config, command)), s, width, height}
}

// press sends keys in tmux's notation, and waits for a text.
func (t terminal) press(until string, keys ...string) {
	for _, key := range keys {
		testenv.Must(t.Do("send-keys", key))
		// An escape that is followed at once reads as Alt.
		time.Sleep(80 * time.Millisecond)
	}
	check(t.Await(until, true))
}

func (t terminal) look() *image.RGBA {
	screen := testenv.Must(t.Do("capture-pane", "-p", "-e", "-N"))
	if strings.Contains(screen, filepath.Base(t.stage.scratch)) {
		check(fmt.Errorf("the screen shows a scratch folder:\n%s", screen))
	}
	return t.stage.painter.paint(screen, t.width, t.height)
}

func (t terminal) photograph(name string) {
	time.Sleep(400 * time.Millisecond)
	var encoded bytes.Buffer
	check((&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&encoded, t.look()))
	save(name+".png", encoded.Bytes())
}

func save(name string, data []byte) {
	check(os.WriteFile(filepath.Join("screenshots", name), data, 0o644))
	fmt.Printf("%-16s %4d KiB\n", name, len(data)>>10)
}
