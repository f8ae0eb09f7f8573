package cli_test

import (
	"bufio"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"sandbar/engine/enginetest"
	"sandbar/providers/emulate"
	gitterm "sandbar/providers/managed/emulator"
	"sandbar/ui/uitest"
)

func TestLoginThenAManagedSandboxOnAWS(t *testing.T) {
	t.Parallel()
	w, server := enginetest.New(t), emulate.Start(t, gitterm.For("aws"))
	w.AddAccount("hosted", `{"provider":"aws"}`)
	w.Configure(`{"account":"hosted"}`)
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), uitest.Binary(t), args...)
		cmd.Dir, cmd.Env = w.Dir, w.Environ()
		return cmd
	}
	expect := func(want string, args ...string) {
		t.Helper()
		if output, _ := command(args...).CombinedOutput(); !regexp.MustCompile(want).Match(output) {
			t.Fatalf("sandbar %s printed %q, want %q", strings.Join(args, " "), output, want)
		}
	}
	expect("not logged in to Gitterm: run `sandbar login`", "create", "--yes")
	expect("use https", "login", "--server", "http://gitterm.invalid")

	var stdout strings.Builder
	login := command("login", "--server", server.URL)
	login.Stdout = &stdout
	stderr, err := login.StderrPipe()
	if err != nil || login.Start() != nil {
		t.Fatal("cannot start sandbar login")
	}
	prompt, _ := bufio.NewReader(stderr).ReadString('\n')
	shown := regexp.MustCompile(`open (\S+) and enter the code (\S+)`).FindStringSubmatch(prompt)
	if shown == nil {
		t.Fatalf("the prompt is %q", prompt)
	}
	resp, err := http.Get(shown[1] + "?code=" + shown[2])
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	if err := login.Wait(); err != nil || !strings.HasPrefix(stdout.String(), "Logged in to "+server.URL+" as dev@example.com\n") {
		t.Fatalf("login: %v, %q", err, &stdout)
	}

	expect(`"provider": "aws"`, "create", "--yes", "--json")
	expect("discards", "pause", "--yes")
	expect("paused", "list")
	expect("discarded", "resume", "--yes")
	if expect("destroyed|terminated", "destroy", "shop", "--yes"); len(server.IDs()) > 0 {
		t.Errorf("%v is left", server.IDs())
	}
}
