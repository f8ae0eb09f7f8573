package main

import (
	"os"
	"path/filepath"
	"time"

	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/records"
)

// demo is the first five minutes: create, sync, run, preview, destroy.
func demo(s *stage) {
	t := s.open(96, 22, "", "sandbar")
	defer t.Close()
	var film film
	step := func(hold time.Duration, until string, keys ...string) {
		t.press(until, keys...)
		film.record(t, hold)
	}
	step(1500*time.Millisecond, "live")
	step(time.Second, "New sandbox", "n")
	step(time.Second, "Created", "Enter")
	step(2*time.Second, "Left out", "s")
	step(time.Second, "package.json", "x")
	step(600*time.Millisecond, "as typed", "test")
	step(4*time.Second, "Jobs", "Down", "Enter")
	step(time.Second, "exit 1")
	step(1500*time.Millisecond, "▌  ✗", "E")
	step(600*time.Millisecond, "Preview a port", "p")
	step(time.Second, "npm run dev", "Tab", "npm run dev")
	step(2*time.Second, "ready", "Enter")
	step(1500*time.Millisecond, "Destroy shop?", "d")
	step(2*time.Second, "Destroyed", "y")
	save("demo.gif", film.encode())
}

// populate makes the sandboxes that the other scenes show.
func populate(s *stage) {
	sandbar := func(args ...string) { s.in("shop", append([]string{"sandbar", "--yes"}, args...)...) }
	s.in("blog", "sandbar", "--yes", "create", "--account", "e2b", "--name", "blog draft", "--lifetime", "20")
	s.in("blog", "sandbar", "--yes", "pause", "blog draft")
	sandbar("create", "--account", "e2b", "--name", "docs preview", "--purpose", "docs")
	sandbar("pause", "docs preview")
	sandbar("create", "--name", "scratch", "--purpose", "node 20 upgrade")
	sandbar("create", "--account", "e2b", "--name", "shop tests", "--purpose", "tests", "--lifetime", "19")
	sandbar("sync", "shop tests")
	sandbar("exec", "shop tests", "npm run lint")
	sandbar("preview", "shop tests", "3000", "--command", "npm run dev")
	s.in("shop", "sh", "-c", `sandbar --yes exec "shop tests" "npm test" || [ $? -eq 1 ]`)

	// Sandboxes that are seconds old would show no age and no cost.
	store := records.NewStore(filepath.Join(s.home, ".local/state/gitterm/sandboxes"))
	ages := map[string]time.Duration{"shop tests": 26 * time.Minute, "scratch": 31 * time.Minute, "docs preview": 38 * time.Minute, "blog draft": 7 * time.Hour}
	for _, record := range testenv.Must(store.All()).Records {
		testenv.Must(store.Update(record.Ref, func(record *model.Sandbox) error {
			record.CreatedAt = model.At(record.CreatedAt.Add(-ages[record.Name]))
			return nil
		}))
	}
}

func wide(s *stage) {
	t := s.open(108, 27, "", "sandbar --account e2b")
	defer t.Close()
	t.press("live")
	t.press("1 failed")
	t.photograph("wide")
}

func logSearch(s *stage) {
	t := s.open(100, 24, "", "sandbar --account e2b")
	defer t.Close()
	t.press("1 failed")
	t.press("next error", "z")
	t.press("/discount", "g", "/", "discount", "Enter", "n")
	t.photograph("log-search")
}

const tmuxLook = "set -g pane-border-style fg=brightblack\nset -g pane-active-border-style fg=brightblack\n"

// workingShell has something on its screen, as a user's would.
const workingShell = `printf '$ cat src/cart.js\n'; cat src/cart.js; printf '$ '; exec cat`

func (t terminal) attached() terminal {
	t.Tmux = testenv.Must(t.Attached(t.width, t.height))
	return t
}

func sidebar(s *stage) {
	inner := s.open(112, 22, tmuxLook, workingShell)
	defer inner.Close()
	t := inner.attached()
	defer t.Close()
	t.press("cart.js")
	testenv.Must(inner.Do("split-window", "-fh", "-l", "40", "-c", "#{pane_current_path}", "sandbar --sidebar --account e2b"))
	t.press("e2b")
	t.photograph("sidebar")
}

func popup(s *stage) {
	inner := s.open(112, 28, tmuxLook+`bind S display-popup -E -w 80% -h 70% -d "#{pane_current_path}" sandbar`+"\n", workingShell)
	defer inner.Close()
	t := inner.attached()
	defer t.Close()
	t.press("cart.js")
	t.press("shop tests", "C-b", "S")
	t.press("1 failed")
	t.photograph("popup")
}

func syncPlan(s *stage) {
	s.write("shop/src/cart.js", string(testenv.Must(shop.ReadFile("testdata/shop/src/cart.js")))+"\nexport const currency = 'EUR'\n")
	s.write("shop/src/shipping.js", "export const shipping = (total) => (total >= 5000 ? 0 : 490)\n")
	s.write("shop/test/shipping.test.js", "import test from 'node:test'\n\ntest.todo('ships free from 50 euros')\n")
	s.write("shop/deploy/server.pem", "example\n")
	check(os.Remove(filepath.Join(s.home, "shop/README.md")))
	t := s.open(100, 18, "", "sandbar --account e2b")
	defer t.Close()
	t.press("live")
	t.press("To sync", "2", "Enter")
	t.photograph("sync-plan")
}

func approval(s *stage) {
	t := s.open(100, 24, "", "sandbar --account e2b")
	defer t.Close()
	t.press("live")
	t.press("deny", "s")
	t.photograph("approval")
}

func leftovers(s *stage) {
	t := s.open(100, 18, "", "sandbar --account e2b")
	defer t.Close()
	t.press("live")
	t.press("Accounts", "L")
	t.press("2 marked", "Space", "Space")
	t.photograph("leftovers")
}
