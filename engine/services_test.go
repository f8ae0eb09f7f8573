package engine_test

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/engine/enginetest"
	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
	"sandbar/providers/providertest"
)

// installStandIn installs a ttyd that answers with its process id and the request.
const installStandIn = `mkdir -p ~/.local/bin && cat >~/.local/bin/ttyd <<'END' && chmod +x ~/.local/bin/ttyd
#!/usr/bin/perl
use IO::Socket::UNIX;
exit if $ARGV[0] eq '--help';
$s = IO::Socket::UNIX->new(Local => $ARGV[1], Listen => 9) or die;
while ($c = $s->accept) {
	$body = "$$\n";
	$body .= $_ while ($_ = <$c>) =~ /\S/;
	print $c "HTTP/1.1 200 OK\r\nContent-Length: " . length($body) . "\r\n\r\n$body";
	close $c;
}
END`

func (b workbench) openTerminal() (pid string) {
	b.t.Helper()
	result, link := b.preview(engine.PreviewOptions{Port: 7680})
	if result.Public || !result.NeedsProxy {
		b.t.Errorf("the terminal is not private: %+v", result)
	}
	page := pageAt(b.t, previewBrowser(), link.URL)
	if !strings.Contains(page, "GET / HTTP") || !strings.Contains(page, "Connection: close") || strings.Contains(page, "X-Sandbar") {
		b.t.Fatalf("the service was sent %q", page)
	}
	pid, _, _ = strings.Cut(page, "\n")
	return pid
}

func awaitTrue(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for !holds() {
		if providers.Sleep(ctx, 50*time.Millisecond) != nil {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func noticed(w *enginetest.World, text string) int {
	return len(slices.DeleteFunc(w.Notices(), func(notice string) bool { return !strings.Contains(notice, text) }))
}

func TestServiceIsPrivateOnEveryProvider(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "perl")
	if _, err := exec.LookPath("ttyd"); err == nil {
		t.Skip("needs a machine whose sandboxes lack ttyd")
	}
	enginetest.Each(t, append(enginetest.Vendors(), "local"), func(t *testing.T, w *enginetest.World) {
		w.Configure(`{"settings":{"terminalEnabled":true}}`)
		b := newWorkbench(t, w)
		if row, _ := b.eng.Row(b.ref); len(row.Previews) > 0 || noticed(w, "lacks ttyd. To install it, run: sandbar exec "+row.ID) != 1 {
			t.Fatalf("without ttyd: previews %v, notices %q", row.Previews, w.Notices())
		}
		b.exec(installStandIn)
		pid := b.openTerminal()
		b.eng = w.Open()
		if again := b.openTerminal(); again != pid {
			t.Errorf("another process got the terminal %s, want %s", again, pid)
		}
		stranger := b.exec(`perl -MIO::Socket::INET -e 'for ("", "X-Sandbar-Service: $ARGV[0]\r\n") { $s = IO::Socket::INET->new("localhost:7680");
			print $s "GET / HTTP/1.1\r\n$_\r\n"; print scalar <$s> }' "$(tr '\0' '\n' </proc/$(cat ~/.sandbar/services/terminal/pid)/cmdline | grep -E '^[0-9a-f]{64}$')"`)
		if strings.Count(stranger.Log.Text, "401") != 2 {
			t.Errorf("with no secret, and with its hash, the gate said %q", stranger.Log.Text)
		}
	})
}

func TestServiceComesBack(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "perl")
	w := enginetest.New(t)
	w.Configure(`{"settings":{"terminalEnabled":true}}`)
	b := newWorkbench(t, w)
	b.exec(installStandIn)
	if row, _ := b.eng.Row(b.ref); len(row.Previews) > 0 {
		// The machine has a ttyd of its own, which the stand-in is to replace.
		_ = b.eng.ClosePreview(t.Context(), b.ref, 7680)
	}
	pid := b.openTerminal()
	_, link := b.preview(engine.PreviewOptions{Port: 7680})
	browser := previewBrowser()
	pageAt(t, browser, link.URL)
	served := func() bool {
		line, _ := bufio.NewReader(strings.NewReader(pageAt(t, browser, link.Address))).ReadString('\n')
		return line != pid+"\n" && !strings.HasPrefix(line, "sandbar")
	}
	b.exec("kill -KILL " + pid + ` $(grep -ls 'gate[.]pl' /proc/[0-9]*/cmdline | tr -cd '0-9\n')`)
	awaitTrue(t, "the terminal and its gate are restarted", served)

	if _, err := b.eng.Pause(t.Context(), b.ref); err != nil {
		t.Fatal(err)
	}
	if _, err := b.eng.Resume(t.Context(), b.ref); err != nil {
		t.Fatal(err)
	}
	awaitTrue(t, "the terminal runs after a resume", func() bool {
		health, _ := b.eng.PreviewHealth(t.Context(), b.ref, 7680, true)
		return health.State == model.Healthy
	})

	if err := b.eng.ClosePreview(t.Context(), b.ref, 7680); err != nil {
		t.Fatal(err)
	}
	b.start(strings.Replace(helloServer, "3000", "7680", 1))
	awaitTrue(t, "the port is taken", func() bool {
		listeners, _ := b.eng.ListeningPorts(t.Context(), b.ref, true)
		return len(listeners) == 1
	})
	if _, err := b.eng.Preview(t.Context(), b.ref, engine.PreviewOptions{Port: 7680}); err == nil || !strings.Contains(err.Error(), "port 7680: Address already in use") {
		t.Errorf("with its port taken: %v", err)
	}
}

func TestTunnelsArePublicOnlyWhenApproved(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		provider        string
		approve, public bool
		ports           int
	}{{"local", false, false, 2}, {"e2b", true, false, 2}, {"vercel", false, false, 0}, {"vercel", true, true, 2}} {
		w := enginetest.New(t)
		w.Use(c.provider)
		w.Configure(`{"settings":{"tunnelPorts":[3000,5173]}}`)
		caller := w.Caller()
		caller.Ask = func(_ context.Context, request approval.Request) (approval.Decision, error) {
			if request.Action == approval.Public && !c.approve {
				return approval.Deny, nil
			}
			return approval.Once, nil
		}
		row, err := w.Open().As(caller).Create(t.Context(), engine.CreateOptions{})
		if err != nil || len(row.Previews) != c.ports || slices.ContainsFunc(row.Previews, func(p model.Preview) bool { return p.Public != c.public }) {
			t.Errorf("%+v: %v, %+v", c, err, row.Sandbox)
		}
	}
}

func TestRealTerminalAndDesktopInABrowser(t *testing.T) {
	t.Parallel()
	ttyd := testenv.Variable(t, "SANDBAR_TTYD")
	testenv.Need(t, "chromium", "Xvfb", "x11vnc", "fluxbox", "xterm")
	if !providertest.Isolate(t) {
		return
	}
	w := enginetest.New(t)
	w.Setenv("PATH", w.Getenv("PATH")+":"+ttyd)
	w.Configure(`{"settings":{"terminalEnabled":true,"vncEnabled":true}}`)
	b := newWorkbench(t, w)
	if row, _ := b.eng.Row(b.ref); len(row.Previews) != 2 {
		t.Fatalf("previews %v, notices %q", row.Previews, w.Notices())
	}
	_, terminal := b.preview(engine.PreviewOptions{Port: 7680})
	_, desktop := b.preview(engine.PreviewOptions{Port: 6080})
	chromium, _ := exec.LookPath("chromium")
	providertest.Node(t, "browser", "testdata/services.mjs", "CHROMIUM="+chromium, "TERMINAL="+terminal.URL, "DESKTOP="+desktop.URL, "SHOTS="+os.Getenv("SANDBAR_SHOTS"))
	if typed := b.exec("cat typed-in-terminal typed-in-desktop").Log.Text; !strings.HasPrefix(typed, "sum=42\nsandbar-") {
		t.Errorf("the typed commands wrote %q", typed)
	}
	if listeners, err := b.eng.ListeningPorts(t.Context(), b.ref, true); err != nil || len(listeners) != 2 {
		t.Errorf("only the gates may listen: %v, %v", listeners, err)
	}
}
