package dashboard

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sandbar/engine"
	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/model/testenv"
)

// withSandbox opens a wide panel on a real local sandbox.
func withSandbox(t *testing.T) (*session, *enginetest.World, model.Row) {
	t.Parallel()
	w := enginetest.New(t)
	w.WriteFile("note.txt", "one\n")
	_, row := w.Create()
	return open(t, w, Options{}, 120, 30), w, row
}

func TestCreateSyncRunAndDestroy(t *testing.T) {
	t.Parallel()
	enginetest.Each(t, enginetest.Extremes(), func(t *testing.T, w *enginetest.World) {
		w.Configure(`{"permissions": [{"action": "*", "resource": "*", "effect": "allow"}]}`)
		w.WriteFile("note.txt", "from the checkout\n")
		s := open(t, w, Options{}, 40, 16)
		s.press("n", "enter")
		s.see("● shop")
		s.idle()
		s.press("s")
		s.see("Synced shop: 1 file")
		s.press("x", "cat note.txt; sleep 600", "enter")
		s.see("from the checkout", "following")
		s.press("d")
		s.see("ends 1 running job")
		s.press("enter")
		s.see("following")
		s.press("d", "y")
		s.see("Destroyed shop", "No sandboxes yet")
	})
}

func TestRunMakesASandboxAndRerunSeesEdits(t *testing.T) {
	t.Parallel()
	w := enginetest.New(t)
	w.WriteFile("note.txt", "first words\n")
	s := open(t, w, Options{}, 120, 30)
	s.press("x", "cat note.txt", "enter")
	s.see("first words", "exit 0")
	s.ringsOnce()
	w.WriteFile("note.txt", "second words\n")
	s.press("R")
	s.see("second words")
	s.idle()
	s.press("x")
	s.see("history")
	s.press("sleep 600", "enter")
	s.see("following")
	s.idle()
	s.press("c")
	s.see("cancelled")
}

func TestQuitLetsACommandJustTypedStart(t *testing.T) {
	s, w, row := withSandbox(t)
	s.press("x", "sleep 600", "enter", "q")
	<-s.ended
	if after, err := w.Open().Row(row.Ref); err != nil || after.RunningJobs() != 1 {
		t.Errorf("the job is not running: %+v, %v", after.Jobs, err)
	}
}

func TestWatchRerunsOnSave(t *testing.T) {
	s, w, _ := withSandbox(t)
	s.press("w", "cat note.txt; sleep 600", "enter")
	s.see("↻ watching", "│ one")
	w.WriteFile("note.txt", "two\n")
	s.see("│ two", "cancelled")
	s.press("w")
	s.lose("↻ watching")
	s.see("following")
}

func TestADetectedPortOpensInTheBrowser(t *testing.T) {
	testenv.Need(t, "perl")
	s, w, _ := withSandbox(t)
	w.WriteFile("server.pl", `use IO::Socket; my $s = IO::Socket::INET->new(LocalPort => 4321, Listen => 9); $| = 1; print "up\n";
		while (my $c = $s->accept) { while (<$c>) { last if /^\r$/ } print $c "HTTP/1.0 200 OK\r\n\r\nhello"; close $c }`)
	s.press("x", "perl server.pl", "enter")
	s.see("│ up")
	s.press("p")
	s.see("Listening: 4321")
	s.press("enter")
	s.see("ready", ".localhost:")

	jar, _ := cookiejar.New(nil)
	client := http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
	}}}
	opened := s.latest(&s.opened)
	response, err := client.Get(opened)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); string(body) != "hello" {
		t.Errorf("the preview answered %q", body)
	}

	s.press("enter", "y")
	if copied := s.latest(&s.copied); copied == opened || !strings.Contains(copied, ".localhost:") {
		t.Errorf("copied %q, not a fresh link", copied)
	}
	s.see("lets one browser in")
	s.press("1", "c")
	s.see("cancelled")
	s.press("3")
	s.see("nothing listening")
}

func TestFilesAppliesOnlyWhatIsChosen(t *testing.T) {
	s, w, _ := withSandbox(t)
	s.press("x", "echo made >a.txt; echo two >note.txt", "enter")
	s.see("exit 0")
	s.press("4", "enter")
	s.see("+made")
	s.press("j")
	s.see("-one", "+two")
	s.press(" ", "u")
	s.see("deny")
	s.press("y")
	s.see("Applied 1 change")
	if got, _ := os.ReadFile(filepath.Join(w.Dir, "note.txt")); string(got) != "two\n" {
		t.Errorf("note.txt holds %q", got)
	}
	if _, err := os.Stat(filepath.Join(w.Dir, "a.txt")); err == nil {
		t.Error("a file that was not chosen was applied")
	}
	s.press("D", "a.txt", "enter")
	s.see("artifact, 5 B")
}

func TestTheLogCanBeSearchedCopiedAndSaved(t *testing.T) {
	s, w, row := withSandbox(t)
	job, err := w.Open().StartJob(t.Context(), row.Ref, engine.JobOptions{
		Command: `seq -f 'line %.0f.' 40000; printf '\033[31merror\033[m: at last\n'; seq -f 'more %.0f.' 40000`,
	})
	if err != nil {
		t.Fatal(err)
	}
	s.see("more 40000.", "exit 0")
	s.press("E")
	s.see("▌error: at last")
	s.press("y")
	if copied := s.latest(&s.copied); !strings.Contains(copied, "line 40000.\nerror: at last\nmore 1.\n") {
		t.Errorf("copied %q", copied)
	}
	s.press("/", "line 777.", "enter")
	s.see("▌line 777.", "1/1")
	s.press("esc", "f", " 31000.", "enter")
	s.see("line 31000.", "more 31000.")
	s.press("esc", "g")
	s.see("line 1.")
	s.press("S", "enter")
	s.see("Saved ~/")
	if saved, _ := os.ReadFile(filepath.Join(w.Home, job.ID+".log")); strings.Count(string(saved), "\n") != 80001 || strings.Contains(string(saved), "\x1b") {
		t.Errorf("the saved log has %d bytes", len(saved))
	}
	s.press("S", "enter")
	s.see("file exists")
}

func TestASnapshotIsSavedAndOffered(t *testing.T) {
	s, w, _ := withSandbox(t)
	s.press("K")
	s.see("setup snapshots are off")
	w.Configure(`{"snapshots": true}`)
	s.press("esc", "K", "-deps", "enter")
	s.see("Saved the snapshot setup-deps")
	s.press("n")
	s.see("Snapshot  newest")
	s.press("up", "h")
	s.see("‹ setup-deps ›")
}

func TestInfoShowsUsage(t *testing.T) {
	s, _, row := withSandbox(t)
	s.press("5")
	s.see(row.ID, "Memory")
	s.sweep()
}
