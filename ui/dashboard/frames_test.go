package dashboard

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/ui/dashboard/look"
)

var update = flag.Bool("update", false, "rewrite the golden frames and the manual's key tables")

var colours = regexp.MustCompile(`\x1b\[[0-9;:]*m`)

// sweep draws the present state at many sizes. Every line must fill its width
// exactly, and hold no control but colour.
func (s *session) sweep() {
	s.t.Helper()
	s.inspect(func(p *panel) {
		width, height := p.width, p.height
		defer func() { p.width, p.height = width, height }()
		for _, p.width = range []int{0, 1, 15, 16, 17, 23, 30, 41, 79, 80, 161} {
			for _, p.height = range []int{0, 1, 5, 6, 7, 10, 31} {
				lines := p.frame()
				if len(lines) != p.height {
					s.t.Errorf("%dx%d has %d lines", p.width, p.height, len(lines))
				}
				for _, line := range lines {
					text := colours.ReplaceAllString(line, "")
					if look.Width(line) != p.width || strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
						s.t.Errorf("%dx%d has the line %q", p.width, p.height, line)
						return
					}
				}
			}
		}
	})
}

// matches compares the screen with a golden file at four sizes, once it shows ready.
func (s *session) matches(scene, ready string) {
	s.t.Helper()
	s.idle()
	s.inspect(func(p *panel) { p.messages.current = message{} })
	path := filepath.Join("testdata", scene+".golden")
	golden, _ := os.ReadFile(path)
	var frames strings.Builder
	for _, size := range []tea.WindowSizeMsg{{Width: 30, Height: 10}, {Width: 40, Height: 14}, {Width: 80, Height: 14}, {Width: 160, Height: 14}} {
		s.program.Send(size)
		if size.Width >= wideFrom {
			s.see(ready)
		}
		frame := func() string { return fmt.Sprintf("%dx%d\n%s\n\n", size.Width, size.Height, trimLines(s.screen())) }
		if *update {
			time.Sleep(time.Second)
		} else {
			s.eventually("the frame is in "+path+"; -update rewrites it", func() bool { return strings.Contains(string(golden), frame()) })
		}
		frames.WriteString(frame())
	}
	if *update {
		if err := os.WriteFile(path, []byte(frames.String()), 0o644); err != nil {
			s.t.Fatal(err)
		}
	}
	s.sweep()
}

func trimLines(text string) string { return regexp.MustCompile(`(?m) +$`).ReplaceAllString(text, "") }

// atHome moves the checkout to ~/shop, so that no frame shows a temporary path.
func atHome(t *testing.T) *enginetest.World {
	w := enginetest.New(t)
	moved := filepath.Join(w.Home, "shop")
	if err := os.Rename(w.Dir, moved); err != nil {
		t.Fatal(err)
	}
	w.Dir = moved
	return w
}

// freeze stops the clock some minutes before a real sandbox's end, and gives its
// jobs fixed durations.
func (s *session) freeze(w *enginetest.World) {
	var row model.Row
	s.inspect(func(p *panel) { row, _ = p.list.selected() })
	now := row.Deadline().Add(-18*time.Minute - time.Second)
	if _, err := store(w).Update(row.Ref, func(record *model.Sandbox) error {
		for i := range record.Jobs {
			record.Jobs[i].FinishedAt = model.At(record.Jobs[i].StartedAt.Add(41 * time.Second))
		}
		if record.Snapshot != nil {
			record.Snapshot.SyncedAt = model.At(now.Add(-2 * time.Minute))
		}
		return nil
	}); err != nil {
		s.t.Fatal(err)
	}
	s.inspect(func(p *panel) { p.now, p.lastKey = func() time.Time { return now }, now })
}

func TestFramesOfARealSandbox(t *testing.T) {
	t.Parallel()
	w := atHome(t)
	w.WriteFile("Makefile", "test:\n\ttrue\n")
	w.WriteFile("check", `printf '\033[32mPASS\033[m cart\n10%%\r100%%\n\033[31mFAIL\033[m checkout: the total of the basket is a cent short\n'; echo more >>Makefile; exit 1`)
	w.WriteFile(".env", "KEY=1\n")
	s := open(t, w, Options{}, 80, 14)
	s.matches("empty", "No sandboxes yet")
	s.press("n", "shop tests", "tab", "tests", "tab", "30")
	s.matches("create", "New sandbox on local")
	s.press("enter")
	s.see("1/20 live")
	s.idle()
	s.freeze(w)
	s.press("2")
	s.press("enter")
	s.matches("plan", "Left out")
	s.press("x", "sh check")
	s.matches("run", "as typed")
	s.press("enter")
	s.see("exit 1")
	s.freeze(w)
	s.see("41s")
	s.matches("jobs", "FAIL checkout")
	s.press("/", "cent", "enter")
	s.matches("search", "/cent")
	s.press("4")
	s.matches("files", "+more")
	s.press("esc", "1")
	s.matches("list", "FAIL checkout")
	s.press("d")
	s.matches("destroy", "Destroy shop tests?")
	s.press("n", "?")
	s.matches("help", "Create a sandbox")
	s.press("esc", ",")
	s.matches("settings", "Web terminal")
}

func TestTheListMirrorsGittermsSidebar(t *testing.T) {
	t.Parallel()
	w := atHome(t)
	now := time.Now()
	add := func(name string, age, left time.Duration, change func(*model.Sandbox)) {
		plant(t, w, name, func(r *model.Sandbox) {
			r.CreatedAt, r.ExpiresAt = model.At(now.Add(-age)), model.At(now.Add(left))
			change(r)
		})
	}
	add("shop tests", time.Minute, 18*time.Minute, func(r *model.Sandbox) {
		r.Purpose, r.Jobs = "tests", model.Table[model.Job]{{ID: "job_1", Status: model.JobRunning}}
		r.PutPreview(model.Preview{Port: 3000})
	})
	add("docs preview", time.Hour, time.Hour, func(r *model.Sandbox) { r.State = model.Paused })
	add("Überlange Staging-Umgebung für 商店", 2*time.Hour, -time.Hour, func(r *model.Sandbox) { r.ExpiresAt, r.State = model.Time{}, model.Deleting })
	add("expired", 3*time.Hour, -time.Hour, func(*model.Sandbox) {})
	add("of another project", time.Hour, time.Hour, func(r *model.Sandbox) { r.Project = "/elsewhere" })
	s := open(t, w, Options{Sidebar: true}, 40, 14)
	s.inspect(func(p *panel) { p.now = func() time.Time { return now.Add(-time.Second) } })
	s.matches("sidebar", "shop tests")
	s.press("A")
	s.see("of another project")
}

func TestAStrangersTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile = "a\x1b]0;title\a\x1b[2J\x00\r\n\u202e\u009b31m商👩‍👩‍👧\xff"
	w := enginetest.New(t)
	ref := plant(t, w, hostile, func(r *model.Sandbox) {
		r.Purpose = hostile
		r.Jobs = model.Table[model.Job]{{ID: "job_1", Command: hostile, Status: hostile}}
		r.Artifacts = model.Table[model.Artifact]{{LocalPath: hostile, RemotePath: hostile}}
		r.PutPreview(model.Preview{Port: 80, URL: hostile, JobID: "job_1"})
	})
	w.WriteFile(w.Open().JobLogPath(ref, "job_1"), strings.Repeat(hostile+"\t\x1b[31m"+strings.Repeat("商", 90)+"\n", 20))
	w.WriteFile(filepath.Join(w.Open().Paths().Records, "\x1b[2J.json"), "{")
	w.WriteFile("\x1b[2Jfile", "")
	s := open(t, w, Options{}, 100, 30)
	s.see("商商商")
	for _, keys := range [][]string{
		{"enter", "enter", "/", "商", "enter"}, {"W", "l"}, {"z"}, {"2"}, {"3"}, {"4"}, {"u"}, {"esc", "5"}, {"y"}, {"d"}, {"esc", "x"}, {"esc", "w"},
		{"esc", "p"}, {"esc", ":", "go"}, {"esc", "!"}, {"esc", "a"}, {"esc", "/", "title"}, {"esc", "L"},
	} {
		s.press(keys...)
		s.idle()
		s.sweep()
	}
	s.see("not checked")
	s.sweep()
}

func TestATerminalWithoutUTF8GetsASCII(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t)
	plant(t, w, "für 商", nil)
	s := open(t, w, Options{Sidebar: true}, 40, 10)
	s.inspect(func(p *panel) { p.desktop.ascii = true })
	s.see("|>* f?r ??")
	for line := range strings.SplitSeq(ansi.Strip(*s.frame.Load()), "\n") {
		if len(line) != 40 {
			t.Errorf("%q is not 40 bytes", line)
		}
	}
}
