package agenttest_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"

	"sandbar/engine"
	"sandbar/engine/approval"
	"sandbar/model"
	"sandbar/model/testenv"
)

const auth = ".local/share/opencode/auth.json"

func TestProvisioningIsAnOverlay(t *testing.T) {
	each(t, "local daytona", func(t *testing.T, w *world) {
		w.agent = "opencode"
		w.home(".config/opencode/opencode.json", "host")
		w.home(".config/opencode/tui.json", "host ")
		w.home(auth, "first ")
		equal(t, w.sh("cd ~/.config/opencode; stat -c %a ~/"+auth+"; cat tui.json opencode.json; printf 'refreshed ' >~/"+auth), "600\nhost host")

		w.setup("opencode/opencode-a.json", `{"a":1}`)
		w.setup("opencode/tui.json", "mirror ")
		w.setup("opencode/agents/old.md", "stale ")
		equal(t, w.sh("cd ~/.config/opencode; test ! -e opencode.json; cat tui.json ~/"+auth+" opencode.jsonc; echo '{}' >opencode.jsonc"), "mirror refreshed {\n  \"a\": 1\n}")

		testenv.Check(t, os.Remove(w.Home+"/.config/agents-sandbox/opencode/agents/old.md"))
		equal(t, w.sh("cd ~/.config/opencode; cat agents/old.md ~/"+auth+" opencode.jsonc"), "stale refreshed {\n  \"a\": 1\n}")
		const stamps = "find ~/.config ~/.local/share ~/.sandbar/sync-* ~/.sandbar/agent/kit -printf '%p %C@\\n' | sort"
		equal(t, w.sh(stamps), w.sh(stamps))

		w.home(auth, "second-login")
		equal(t, w.sh("cat ~/"+auth), "second-login")
		w.setup("config.yaml", "provision-host-config: false\n")
		testenv.Check(t, os.Remove(w.Home+"/.config/agents-sandbox/opencode/opencode-a.json"))
		equal(t, w.sh("! grep -rs -e refreshed -e second-login ~/.local ~/.sandbar/sync-*; ls ~/.config/opencode"), "agents\ntui.json")
		w.setup("config.yaml", "")
		equal(t, w.sh("cat ~/"+auth), "second-login")
	})
}

func TestHooksRunOnceForEachStartOfTheSandbox(t *testing.T) {
	each(t, "local e2b", func(t *testing.T, w *world) {
		w.setup("config.yaml", "home:\n  bin/my hook: {source: hook.sh, hook: startup}\n")
		w.setup("env", "GREETING=it's $not expanded\n")
		w.setup("hook.sh", `echo "$GREETING" >>~/log`)
		w.sh("true")
		equal(t, w.sh("cat ~/log"), "it's $not expanded")
		w.stop(false)
		equal(t, w.sh("wc -l <~/log"), "2")
		w.stop(true)
		w.setup("hook.sh", "#!/bin/sh\nexit 3\n")
		if output, code, _ := w.try(shell("echo started")); output != "" || code != 125 {
			t.Fatalf("exit %d: %s", code, output)
		}
		holds(t, w.told(), "hook bin/my hook ended with code 3")
	})
}

func TestCredentialsLeaveOnlyAfterAnApproval(t *testing.T) {
	each(t, "e2b", func(t *testing.T, w *world) {
		w.agent = "opencode"
		w.home(auth, "login-2718281828")
		w.setup("env.secret", "TOKEN=tok-3141592653@api.example.com\n")
		w.answer = approval.Deny
		if _, _, err := w.try(shell("true")); !errors.Is(err, approval.ErrDenied) {
			t.Fatal(err)
		}
		asked := w.questions(approval.Credentials)
		holds(t, asked, w.Home+"/"+auth, "TOKEN, meant for api.example.com")
		if listing, _ := w.Open().List(engine.Scope{Gone: true}); len(listing.Rows) > 0 || strings.Contains(asked, "3141592653") {
			t.Fatal(listing.Rows, asked)
		}

		w.answer = approval.Once
		equal(t, w.sh(`cat ~/`+auth+`; echo " $TOKEN"; ! grep -rsa "tok-314159265[3]" ~ /tmp /proc/[0-9]*/cmdline`), "login-2718281828 tok-3141592653")
		w.questions(approval.Credentials)
		w.sh("true")
		if asked := w.questions(approval.Credentials); strings.Contains(asked, auth) || !strings.Contains(asked, "TOKEN") {
			t.Fatal(asked)
		}
		_, _, _ = w.try(shell(`echo "refused $TOKEN" >&2; exit 1`))
		holds(t, w.told(), "refused "+model.Redacted)
		if found := w.filesHolding("3141592653"); found != nil {
			t.Fatal(found)
		}
	})
}

// get is a command that prints the status of a request through the sandbox's proxy.
func get(url string) string {
	return `node -e 'require("http").get(process.env.HTTP_PROXY, { path: process.argv[1], agent: new (require("http").Agent), ` +
		`headers: { host: new URL(process.argv[1]).host, "x-key": process.env.TOKEN ?? "" } }, (r) => console.log(r.resume().statusCode))' ` + url + "\n"
}

func (w *world) reach(servers ...*httptest.Server) (ports []int) {
	for _, server := range servers {
		w.t.Cleanup(server.Close)
		ports = append(ports, server.Listener.Addr().(*net.TCPAddr).Port)
	}
	w.AddAccount("local", `{"provider":"local","network":"none","hostPorts":`+strings.ReplaceAll(fmt.Sprint(ports), " ", ",")+`}`)
	return ports
}

func TestLocalSandboxHoldsOnlyAPlaceholder(t *testing.T) {
	each(t, "local", func(t *testing.T, w *world) {
		received := make(chan string, 8)
		port := w.reach(httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { received <- r.Header.Get("X-Key") })))[0]
		api := fmt.Sprintf("http://host.sandbar.internal:%d/", port)
		w.setup("env.secret", "TOKEN=tok-3141592653@host.sandbar.internal\n")
		const nowhere = `! grep -rsa "tok-314159265[3]" ~ /tmp /run /proc/[0-9]*/environ /proc/[0-9]*/cmdline`
		equal(t, w.sh("echo $TOKEN; grep -c -m 1 BEGIN $NODE_EXTRA_CA_CERTS; "+get(api)+nowhere), "$MSB_TOKEN\n1\n200")
		equal(t, <-received, "tok-3141592653")

		w.stop(false)
		w.setup("env.secret", "TOKEN=tok-3141592653@api.example.com\n")
		equal(t, w.sh(get(api)+"cut -d : -f 3 /run/sandbar/blocked"), "403\n TOKEN is a secret for api.example.com only")
		if found := w.filesHolding("3141592653"); found != nil || len(received) > 0 || w.questions(approval.Credentials) != "" {
			t.Fatal(found, len(received))
		}
	})
}

func TestChangedMountsMoveTheHomeToANewSandbox(t *testing.T) {
	each(t, "local", func(t *testing.T, w *world) {
		w.home("notes/a", "read me\n")
		w.home("outbox/b", "")
		testenv.Check(t, os.Chmod(w.Home+"/outbox", 0o777))
		w.sh("echo kept >~/memory; echo edit >>README.md")
		first := w.row()
		_, err := w.engine().SetAgentLimit(t.Context(), first.Ref, 7, false)
		testenv.Check(t, err)

		w.setup("config.yaml", "mounts:\n  /srv/notes: {source: ~/notes, readonly: true}\n  /home/dev/outbox: ~/outbox\n")
		equal(t, w.sh("cat /srv/notes/a ~/memory; ! touch /srv/notes/new 2>/dev/null; echo back >~/outbox/reply"), "read me\nkept")
		equal(t, w.read("../home/outbox/reply"), "back\n")

		w.setup("config.yaml", "network: {egress-allow: [api.example.com]}\n")
		equal(t, w.sh("test ! -e ~/outbox/reply; test -n $HTTPS_PROXY; cat ~/memory"), "kept")
		listing, _ := w.Open().List(engine.Scope{})
		if len(listing.Rows) != 1 || w.row().ID == first.ID || w.row().Note.Agent.LimitUSD != 7 {
			t.Fatalf("%+v", listing.Rows)
		}
		equal(t, w.pull(w.row().Ref), "README.md")
	})
}

func TestNothingIsWrittenThroughAMount(t *testing.T) {
	each(t, "local", func(t *testing.T, w *world) {
		w.agent = "opencode"
		mine := []string{"a [b],c/settings.xml", ".config/opencode/opencode.json"}
		for _, name := range mine {
			w.home(name, "mine\n")
			testenv.Check(t, errors.Join(os.Chmod(w.Home+"/"+name, 0o666), os.Chmod(path.Dir(w.Home+"/"+name), 0o777)))
		}
		w.sh("mkdir ~/'a [b],c'; echo theirs | tee ~/'a [b],c'/settings.xml >~/.config/opencode/opencode.json")

		const mounts = "mounts: {'/home/dev/a [b],c': '~/a [b],c', /home/dev/.config/opencode: ~/.config/opencode}\n"
		w.setup("config.yaml", mounts)
		equal(t, w.sh("cat ~/'a [b],c'/settings.xml ~/'a [b],c.covered'/settings.xml"), "mine\ntheirs")
		w.setup("config.yaml", mounts+"provision-host-config: false\n")
		w.sh("true")
		w.setup("opencode/opencode-a.json", `{"a":1}`)
		_, _, err := w.try(shell("true"))
		fails(t, err, "opencode.jsonc lies in a mount")
		for _, name := range mine {
			equal(t, w.read("../home/"+name), "mine\n")
		}
		w.setup("config.yaml", "mounts: {/home/user/project: ~/.config}\n")
		_, _, err = w.try(shell("true"))
		fails(t, err, "would hide")
	})
}
