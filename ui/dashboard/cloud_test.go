package dashboard

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/engine/enginetest"
	"sandbar/providers/emulate"
)

func onVendor(t *testing.T, vendor string) *enginetest.World {
	t.Parallel()
	w := enginetest.New(t)
	w.Use(vendor)
	w.WriteFile("note.txt", "one\n")
	return w
}

func anyRequest(*http.Request) bool { return true }

func TestApprovalsOnceAlwaysAndDeny(t *testing.T) {
	w := onVendor(t, "e2b")
	w.WriteFile(".env", "KEY=1\n")
	s := open(t, w, Options{}, 100, 30)
	s.see("billed by E2B", "0/2 live")
	s.idle()
	s.press("n", "enter")
	s.see("Charged to", "[n deny]")
	s.press("enter")
	s.see("not approved")
	if ids := w.Emulator.IDs(); len(ids) > 0 {
		t.Fatalf("a denied create made %v", ids)
	}
	s.press("n", "enter")
	s.see("[n deny]")
	s.press("y")
	s.see("Created shop", "1/2 live", "$0.01")
	s.press("s")
	s.see("[n deny]", "note.txt", ".env")
	s.sweep()
	s.press("a")
	s.see("Synced shop")
	s.idle()
	w.WriteFile("more.txt", "two\n")
	s.press("s")
	s.see("2 files, 8 B in all")

	s.press("e")
	s.see("59m left")
	s.idle()
	s.press("P")
	s.see("◐ shop")
	s.idle()
	s.press("P")
	s.see("Resumed shop")
}

func TestAnAgentsRequestAppearsAndCanWait(t *testing.T) {
	s, w := withRecords(t)
	decided := make(chan approval.Decision)
	ask := func(question string) {
		go func() {
			decision, _ := w.Open().Inbox().Asker("opencode", w.Dir, time.Minute)(t.Context(), approval.Request{Question: question})
			decided <- decision
		}()
	}
	s.press(":")
	ask("Run the tests?")
	s.see("1 to approve")
	s.ringsOnce()
	s.press("y")
	s.lacks("Run the tests?")
	s.press("esc")
	s.see("opencode asks", "Run the tests?")
	s.lacks("always")
	s.press("esc")
	s.see("1 to approve")
	s.press("i", "y")
	if decision := <-decided; decision != approval.Once {
		t.Errorf("the agent was told %q", decision)
	}

	ask("Answered elsewhere?")
	s.see("Answered elsewhere?")
	inbox := w.Open().Inbox()
	waiting, _ := inbox.Waiting()
	if err := inbox.Answer(waiting[0].ID, approval.Deny); err != nil {
		t.Fatal(err)
	}
	<-decided
	s.lose("Answered elsewhere?")
}

func TestTrustIsAskedForAndTheWorkGoesOn(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t)
	w.WriteFile(".sandbar/config.jsonc", `{"setup": "echo prepared"}`)
	s := open(t, w, Options{}, 100, 30)
	s.see("Trust shop?", "echo prepared")
	s.sweep()
	s.press("enter")
	s.see("not trusted")
	s.press("n", "enter")
	s.see("Trust shop?")
	s.press("y")
	s.see("Created shop")
	s.press("s")
	s.idle()
	s.press("1")
	s.see("✓ echo prepared")
}

func TestLeftoversAreClearedAndAFailingAccountIsShown(t *testing.T) {
	w := onVendor(t, "e2b")
	w.Create()
	w.Create()
	cloud := w.Emulator
	w.Use("daytona")
	w.Emulator.Inject(anyRequest, 1000, emulate.Status(http.StatusUnauthorized))
	s := open(t, w, Options{Sidebar: true}, 100, 30)
	s.press("L")
	s.see("shop-2", "1 not checked", "✗ daytona", "✓ e2b")
	s.press("*", "d")
	s.see("Destroy 2 sandboxes?")
	s.press("y")
	s.eventually("each has its result", func() bool { return strings.Count(s.screen(), "  destroyed") == 2 })
	if ids := cloud.IDs(); len(ids) > 0 {
		t.Errorf("%v are left", ids)
	}
	s.press("r")
	s.see("not all was checked")
}

func TestASidebarCallsNoProviderUnasked(t *testing.T) {
	w := onVendor(t, "e2b")
	eng, row := w.Create()
	if _, err := eng.StartJob(t.Context(), row.Ref, engine.JobOptions{Command: "echo begun; sleep 600"}); err != nil {
		t.Fatal(err)
	}
	before := w.Emulator.Count()
	s := open(t, w, Options{Sidebar: true}, 100, 20)
	s.press("j", "/", "sh", "enter", "?", "esc")
	s.wait(time.Minute)
	s.until("no refresh is planned", func(p *panel) bool { return !p.refresh.busy && p.refresh.timer == nil && p.pane == nil })
	if calls := w.Emulator.Count() - before; calls > 0 {
		t.Errorf("the sidebar made %d calls", calls)
	}
	s.press("enter")
	s.see("│ begun")
}

func TestAnUnattendedPanelLetsASandboxSleep(t *testing.T) {
	w := onVendor(t, "opencomputer")
	eng, row := w.Create()
	if _, err := eng.StartJob(t.Context(), row.Ref, engine.JobOptions{Command: "echo begun; sleep 600"}); err != nil {
		t.Fatal(err)
	}
	s := open(t, w, Options{}, 120, 20)
	s.see("Not following")
	s.press("4")
	s.see("Not looked yet")
	s.press("1", "enter")
	s.see("│ begun", "following")
	s.wait(attendedFor)
	s.see("Not following")
	s.until("nothing is followed", func(p *panel) bool { return len(p.mirrors) == 0 })
}

func TestKeysAnswerWhileTheProviderHangs(t *testing.T) {
	w := onVendor(t, "e2b")
	w.Create()
	w.Emulator.Inject(anyRequest, 1000, emulate.Hang)
	s := open(t, w, Options{}, 100, 20)
	s.press("e")
	s.see("extending shop")
	s.press("?")
	s.see("Create a sandbox")
	s.press("esc", "c")
	s.see("Stopped extending shop")
}

func TestAnAccountIsAddedByReferenceAndSwitchedTo(t *testing.T) {
	w := onVendor(t, "e2b")
	key := w.Emulator.Account(w.Emulator.URL).Key.Reveal()
	w.Use("local")
	w.Setenv("E2B_API_KEY", key)
	s := open(t, w, Options{}, 100, 30)
	s.press(":", "add an account", "enter", "e2b")
	s.see("key found")
	s.press("enter", "-work")
	s.see("{env:E2B_API_KEY}")
	s.sweep()
	s.press("enter")
	s.see("e2b-work, billed by E2B")
	s.press("a")
	s.see("in use")
	s.press("local", "enter")
	s.see("local, on this machine")
}

func TestSettingsAreSavedInTheirLayerOrRefused(t *testing.T) {
	s, w := withRecords(t)
	s.press(",")
	s.see("Web terminal")
	s.press("n", "ci", "enter")
	s.see("env:ci", "Web terminal")
	s.press("jjj", "enter", "0", "enter")
	s.see("65535")
	s.press("backspace", "backspace", "1", "enter")
	s.lose("enter save")
	s.see("8081")
	if saved, _ := os.ReadFile(filepath.Join(w.Dir, ".sandbar/config.jsonc")); !strings.Contains(string(saved), "8081") {
		t.Errorf("the file holds %s", saved)
	}
	s.press("]")
	s.see("8080")
	s.press("esc", "n")
	s.see("Environment")
}
