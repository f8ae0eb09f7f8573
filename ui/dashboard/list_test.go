package dashboard

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/records"
	"sandbar/ui/dashboard/keys"
)

// withRecords opens a sidebar on planted records, the last of them at the top.
func withRecords(t *testing.T, names ...string) (*session, *enginetest.World) {
	t.Parallel()
	w := enginetest.New(t)
	for i, name := range names {
		plant(t, w, name, func(r *model.Sandbox) { r.CreatedAt = model.At(time.Now().Add(time.Duration(i-100) * time.Minute)) })
	}
	return open(t, w, Options{Sidebar: true}, 60, 20), w
}

func TestTheCursorAndADialogHoldTheirSandbox(t *testing.T) {
	s, w := withRecords(t, "old", "middle")
	s.press("j")
	s.see("▌● old")
	plant(t, w, "new", nil)
	s.see("● new", "▌● old")
	s.press("d")
	plant(t, w, "old", func(r *model.Sandbox) { r.State = model.Terminated })
	s.until("the record has gone", func(p *panel) bool { return len(p.list.Rows) == 2 })
	s.see("Destroy old?")
}

func TestMarksDieWithTheirRows(t *testing.T) {
	s, w := withRecords(t, "a", "b", "c")
	s.press("  ")
	s.see("2 marked")
	plant(t, w, "c", func(r *model.Sandbox) { r.State = model.Terminated })
	s.see("1 marked")
	s.press("d")
	s.see("Destroy b?")
}

func TestLettersTypedIntoTheFilterFireNoAction(t *testing.T) {
	s, _ := withRecords(t, "quad", "docs preview", "shop tests")
	s.press("/", "qd")
	s.see("1 of 3", "▌● quad")
	s.press("x")
	s.see("Nothing matches qdx")
	s.press("esc")
	s.see("shop tests")
}

func TestThePaletteRunsCommandsAndFindsSandboxes(t *testing.T) {
	s, _ := withRecords(t, "docs", "shop")
	s.press(":", "go to docs", "enter")
	s.see("▌● docs")
	s.press(":", "destroy", "enter")
	s.see("Destroy docs?")
}

func TestTheMouseSelects(t *testing.T) {
	s, _ := withRecords(t, "a", "b", "c")
	s.press("M")
	s.program.Send(tea.MouseClickMsg{X: 5, Y: 6, Button: tea.MouseLeft})
	s.see("▌● a")
	s.program.Send(tea.MouseWheelMsg{X: 5, Y: 6, Button: tea.MouseWheelUp})
	s.see("▌● b")
}

func TestACorruptRecordIsNamedOnceAndHidesNothing(t *testing.T) {
	s, w := withRecords(t, "sound")
	// Written in place it could be seen while empty, which is another error.
	testenv.Check(t, records.WriteFile(filepath.Join(w.Open().Paths().Records, "broken.json"), []byte("{")))
	s.see("1 error")
	plant(t, w, "another", nil)
	s.see("another", "sound", "1 error")
	s.press("!")
	s.see("Messages")
	s.lacks("1 error")
	s.inspect(func(p *panel) {
		if past := p.messages.past; len(past) != 1 || !strings.Contains(past[0].text, "broken.json") {
			t.Errorf("the history holds %v", past)
		}
	})
}

func TestTheEndOfALifetimeIsAnnouncedOnce(t *testing.T) {
	s, w := withRecords(t)
	plant(t, w, "brief", func(r *model.Sandbox) { r.ExpiresAt = model.At(time.Now().Add(30 * time.Minute)) })
	s.see("brief")
	s.wait(25*time.Minute + time.Second)
	s.see("; e extends it")
	s.wait(time.Minute)
	s.lacks("; e extends it")
	s.ringsOnce()
}

func TestAnotherProgramsJobIsAnnounced(t *testing.T) {
	s, w := withRecords(t)
	job := model.Job{ID: "job_1", Command: "npm test", Status: model.JobRunning}
	plant(t, w, "shop", func(r *model.Sandbox) { r.Jobs.Put(job) })
	s.see("1 running")
	job.Status, job.ExitCode = model.JobFailed, new(2)
	plant(t, w, "shop", func(r *model.Sandbox) { r.Jobs.Put(job) })
	s.see("shop, exit 2: npm test")
	s.ringsOnce()
}

func TestALongJobListDrawsOnlyItsEnd(t *testing.T) {
	s, w := withRecords(t)
	plant(t, w, "busy", func(r *model.Sandbox) {
		for i := range 2000 {
			r.Jobs = append(r.Jobs, model.Job{ID: fmt.Sprint("job_", i), Command: fmt.Sprint("step ", i), Status: model.JobSucceeded})
		}
	})
	s.see("busy")
	s.press("enter")
	s.see("▌✓ step 1999", "2000 of 2000")
	s.press("g")
	s.see("▌✓ step 0")
}

func TestKeysCanBeRemapped(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t)
	w.Configure(`{"keys": {"new": "x", "run": ["N"]}}`)
	s := open(t, w, Options{}, 80, 20)
	s.see("x new  N run")
	s.press("x")
	s.see("New sandbox")
}

func TestEscapeQuitsOnlyAPopup(t *testing.T) {
	s, w := withRecords(t, "shop")
	w.Setenv("TMUX", "socket")
	w.Setenv("TMUX_PANE", "%1")
	s.press("esc")
	s.until("the panel has stayed", func(p *panel) bool { return !p.quitting })
	w.Setenv("TMUX_PANE", "")
	s.press("enter", "esc")
	s.see("Sandboxes")
	s.press("esc")
	<-s.ended
}

func TestAPanicInTheBackgroundEndsTheProgramInOrder(t *testing.T) {
	s, _ := withRecords(t)
	s.panel.background(func() func() { panic("on purpose, for a test") })
	if <-s.ended; !errors.Is(s.err, tea.ErrProgramPanic) {
		t.Errorf("the program ended with %v, so Bubble Tea did not restore the terminal", s.err)
	}
}

func TestTheManualListsTheKeys(t *testing.T) {
	const path, begin, end = "../../docs/panel.md", "<!-- keys -->\n", "\n<!-- end of keys -->"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(page), begin)
	_, after, _ := strings.Cut(rest, end)
	if fresh := before + begin + keyReference(keys.Default()) + end + after; *update {
		err = os.WriteFile(path, []byte(fresh), 0o644)
	} else if fresh != string(page) {
		err = errors.New("docs/panel.md is stale: run go test ./ui/dashboard -run Manual -update")
	}
	if err != nil {
		t.Error(err)
	}
}

// keyReference is the key reference of the manual.
func keyReference(m keys.Map) string {
	var out strings.Builder
	for _, group := range m.Groups() {
		fmt.Fprintf(&out, "\n| %s | Keys | Action name |\n|---|---|---|\n", group[0].Scope)
		for _, b := range group {
			keys := "palette only"
			if len(b.Keys) > 0 {
				keys = "`" + strings.Join(b.Keys, "` `") + "`"
			}
			fmt.Fprintf(&out, "| %s | %s | `%s` |\n", b.Help, keys, b.Action)
		}
	}
	return out.String()
}
