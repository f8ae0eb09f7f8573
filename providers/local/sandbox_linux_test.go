package local_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/sync/errgroup"

	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
	"sandbar/providers/local"
	"sandbar/providers/local/localtest"
	"sandbar/providers/providertest"
)

type sandbox struct {
	*local.Provider
	t       *testing.T
	id, dir string
}

// start puts the state at a path that is too long for a socket's address.
func start(t *testing.T, options local.Options, spec providers.Spec) sandbox {
	t.Helper()
	options.Dir = filepath.Join(t.TempDir(), strings.Repeat("long ", 30))
	t.Cleanup(func() { localtest.DestroyAll(options.Dir) })
	provider := local.New(options)
	info, err := provider.Create(t.Context(), spec)
	testenv.Check(t, err)
	return sandbox{Provider: provider, t: t, id: info.ID, dir: options.Dir}
}

func (s sandbox) try(script string) (string, int) {
	s.t.Helper()
	var out bytes.Buffer
	code, err := s.Run(s.t.Context(), s.id, providers.Command{Script: script, Stdout: &out, Stderr: &out})
	testenv.Check(s.t, err)
	return out.String(), code
}

func (s sandbox) sh(script string) string {
	s.t.Helper()
	out, code := s.try(script)
	if code != 0 {
		s.t.Fatalf("%s: exit %d: %s", script, code, out)
	}
	return out
}

func (s sandbox) refuses(scripts ...string) {
	s.t.Helper()
	for _, script := range scripts {
		if out, code := s.try(script); code == 0 {
			s.t.Errorf("%s succeeded: %s", script, out)
		}
	}
}

// processesWith lists the host's processes whose command line holds text.
func processesWith(text string) (pids []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		var pid int
		if line, _ := os.ReadFile(path); bytes.Contains(line, []byte(text)) {
			_, _ = fmt.Sscanf(path, "/proc/%d/", &pid)
			pids = append(pids, pid)
		}
	}
	return pids
}

// linger leaves a detached process behind, and returns a word of its command line.
func (s sandbox) linger() string {
	marker := model.RandomHex(16)
	s.sh(fmt.Sprintf(`setsid sh -c 'trap "" TERM; sleep 600; : %s' >/dev/null 2>&1 &`, marker))
	return marker
}

func (s sandbox) leftovers(marker string) []string {
	left, _ := filepath.Glob(filepath.Join(s.dir, "*", "*"))
	for _, pid := range append(processesWith(marker), processesWith(s.id)...) {
		left = append(left, fmt.Sprint("process ", pid))
	}
	return left
}

func TestConformance(t *testing.T) {
	for _, definition := range []providers.Definition{local.Definition, localtest.Definition} {
		t.Run(definition.Name, func(t *testing.T) {
			t.Parallel()
			state := t.TempDir()
			t.Cleanup(func() { localtest.DestroyAll(state) })
			providertest.Run(t, providertest.Target{Definition: definition, Account: providers.Account{
				Name: "test", Mode: model.Direct, Provider: definition.Name, Host: providers.Host{StateDir: state},
			}})
		})
	}
}

// Root and other users get different mappings, so root repeats the tests as another.
func TestOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests already run as one")
	}
	t.Parallel()
	child := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run=^(TestSandbox|TestConformance$)")
	child.Dir, child.Env = "/", []string{"PATH=" + os.Getenv("PATH"), "CI=" + os.Getenv("CI")}
	child.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 60998, Gid: 60998}}
	if out, err := child.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("--- PASS: TestSandboxCannotReachTheHost")) {
		t.Fatalf("%v\n%s", err, out)
	}
}

func writeTree(t *testing.T, root string, files map[string]string) {
	for name, content := range files {
		testenv.Check(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		testenv.Check(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o755))
	}
}

func TestSandboxCannotReachTheHost(t *testing.T) {
	home := t.TempDir()
	writeTree(t, home, map[string]string{
		".ssh/id_ed25519":                 "private",
		".cargo/credentials.toml":         "private",
		".cargo/bin/greet":                "#!/bin/sh\necho hello",
		".nvm/versions/v1/bin/node":       "",
		".nvm/versions/v1/checkout/notes": "private",
		"bin/deploy":                      "#!/bin/sh\necho private",
	})
	tools := filepath.Join(home, ".cargo/bin")
	testenv.Check(t, os.Chmod(tools, 0o777))
	t.Setenv("HOST_SECRET", "private")
	t.Setenv("PATH", tools+":"+home+"/bin:"+os.Getenv("PATH"))
	s := start(t, local.Options{Host: providers.Host{Home: home, Getenv: os.Getenv}},
		providers.Spec{Checkout: filepath.Join(home, ".nvm/versions/v1/checkout")})

	if got := s.sh("greet; whoami; echo $HOME"); got != "hello\nuser\n/home/user\n" {
		t.Errorf("the toolchain, user and home are %q", got)
	}
	want := home + "/.cargo/bin/greet\n" + home + "/.nvm/versions/v1/bin/node\n"
	if got := s.sh("find " + model.Quote(home) + " -type f | sort"); got != want {
		t.Errorf("of the user's home it sees:\n%s", got)
	}
	s.refuses(
		"env | grep private", "deploy", "ls "+model.Quote(s.dir), "cat /etc/shadow",
		"touch "+model.Quote(tools+"/new"), "echo >>"+model.Quote(tools+"/greet"), "touch /usr/new", "touch /new",
		"mount -o remount,rw,bind "+model.Quote(tools),
		"ls /proc/1/fd/", "cat /proc/1/exe >/dev/null", "grep -E '^Cap.*[1-9a-f]$' /proc/self/status", "grep 'NoNewPrivs:.0' /proc/self/status",
	)
	s.sh("touch ~/new /tmp/new /var/tmp/new /dev/shm/new && echo reopened >/dev/stderr")
	if got := s.sh("ls /proc/self/fd"); got != "0\n1\n2\n3\n" {
		t.Errorf("a script inherits descriptors: %q", got)
	}

	// File calls resolve links inside the sandbox.
	s.sh("ln -s " + model.Quote(home+"/.ssh/id_ed25519") + " ~/link")
	if err := s.ReadFile(t.Context(), s.id, "/home/user/link", io.Discard); !errors.Is(err, providers.ErrNoFile) {
		t.Errorf("reading through a link gave %v", err)
	}
	if s.WriteFile(t.Context(), s.id, "/home/user/link", nil) == nil {
		t.Error("wrote through a link")
	}
}

func TestSandboxHomeAtTheUsersOwnPath(t *testing.T) {
	home := t.TempDir()
	writeTree(t, home, map[string]string{".cargo/bin/tool": "", "notes": ""})
	s := start(t, local.Options{Home: home, Host: providers.Host{Home: home}}, providers.Spec{})
	s.sh("test -f ~/.cargo/bin/tool && test ! -e ~/notes && mkdir ~/.cargo/registry")
	snapshot, err := s.SaveSnapshot(t.Context(), s.id, "home")
	testenv.Check(t, err)
	info, err := s.Create(t.Context(), providers.Spec{Snapshot: snapshot})
	testenv.Check(t, err)
	s.id = info.ID
	s.sh("test -f ~/.cargo/bin/tool && test -d ~/.cargo/registry")
}

func TestSandboxesAndHostShareAPort(t *testing.T) {
	testenv.Need(t, "perl")
	host, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Check(t, err)
	defer host.Close()
	port := host.Addr().(*net.TCPAddr).Port
	dialers := map[string]func(context.Context) (net.Conn, error){}
	for _, address := range []string{"127.0.0.1", "::1"} {
		s := start(t, local.Options{}, providers.Spec{})
		if _, code := s.try("grep -q . /proc/net/if_inet6"); code != 0 && address == "::1" {
			address = "0.0.0.0"
		}
		endpoint, err := s.Port(t.Context(), s.id, port, providers.Private)
		testenv.Check(t, err)
		if _, err := endpoint.Dial(t.Context()); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Fatalf("with only the host listening, dialling gave %v", err)
		}
		s.sh(fmt.Sprintf(`perl -MIO::Socket::IP -e '$l = IO::Socket::IP->new(LocalHost => "%s", LocalPort => %d, Listen => 1, GetAddrInfoFlags => 0) or die $@;
fork and exit; print {$l->accept} "%[1]s"'`, address, port))
		dialers[address] = endpoint.Dial
	}
	for address, dial := range dialers {
		conn, err := dial(t.Context())
		testenv.Check(t, err)
		if got, _ := io.ReadAll(conn); string(got) != address {
			t.Errorf("the server on %s answered %q", address, got)
		}
		conn.Close()
	}
}

func TestSandboxLeavesNothingAfterDestroy(t *testing.T) {
	s := start(t, local.Options{}, providers.Spec{})
	marker := s.linger()
	s.sh("mkdir -p ~/mod/a/b /tmp/shut/in && touch ~/mod/a/b/f && chmod -R a-w ~/mod && chmod 0 /tmp/shut ~")
	if len(s.leftovers(marker)) < 3 {
		t.Fatalf("expected a folder, a supervisor and a job: %q", s.leftovers(marker))
	}
	testenv.Check(t, s.Destroy(t.Context(), s.id))
	if left := s.leftovers(marker); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestSandboxEndsWithNoClient(t *testing.T) {
	const stateVariable = "SANDBAR_TEST_STATE"
	if dir := os.Getenv(stateVariable); dir != "" {
		_, err := local.New(local.Options{Dir: dir}).Create(t.Context(), providers.Spec{Lifetime: time.Hour})
		testenv.Check(t, err)
		return
	}
	s := sandbox{t: t, dir: t.TempDir()}
	t.Cleanup(func() { localtest.DestroyAll(s.dir) })
	client := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	client.Env = append(os.Environ(), stateVariable+"="+s.dir, "GORACE=atexit_sleep_ms=0")
	if out, err := client.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	s.Provider = local.New(local.Options{Dir: s.dir})
	listed, err := s.List(t.Context())
	if err != nil || len(listed) != 1 {
		t.Fatalf("after its client has exited: %v, %v", listed, err)
	}
	s.id = listed[0].ID
	marker := s.linger()
	testenv.Check(t, s.Extend(t.Context(), s.id, time.Now().Add(200*time.Millisecond)))
	testenv.Eventually(t, "the sandbox removes itself", func() bool { return len(s.leftovers(marker)) == 0 })
}

func TestSandboxResumesAfterARestart(t *testing.T) {
	s := start(t, local.Options{}, providers.Spec{})
	marker := s.linger()
	s.sh("echo kept >~/work")
	for _, pid := range processesWith(s.dir) {
		testenv.Check(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	testenv.Eventually(t, "its processes end", func() bool { return len(processesWith(marker)) == 0 })
	testenv.Eventually(t, "it is listed as paused", func() bool {
		info, err := s.Get(t.Context(), s.id)
		return err == nil && info.State == model.Paused
	})
	if err := s.WriteFile(t.Context(), s.id, "/tmp/x", nil); !errors.Is(err, providers.ErrNotRunning) {
		t.Errorf("using it gave %v", err)
	}
	var clients errgroup.Group
	for range 4 {
		clients.Go(func() error { return s.Resume(t.Context(), s.id, time.Hour) })
	}
	testenv.Check(t, clients.Wait())
	if info, _ := s.Get(t.Context(), s.id); s.sh("cat ~/work") != "kept\n" || !info.ExpiresAt.IsZero() || len(processesWith(s.dir)) != 1 {
		t.Errorf("resumed as %+v, with the supervisors %v", info, processesWith(s.dir))
	}
	testenv.Check(t, s.Destroy(t.Context(), s.id))
	if left := s.leftovers(marker); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestSandboxSurvivesItsJobs(t *testing.T) {
	s := start(t, local.Options{}, providers.Spec{})
	s.sh("for s in TERM INT QUIT ABRT SEGV HUP KILL STOP; do kill -$s 1 2>/dev/null; done; (true &); (true &)")
	testenv.Eventually(t, "orphans are reaped", func() bool { return strings.Count(s.sh("echo /proc/[0-9]*"), "/proc/") == 2 })
	// A child that keeps the output open does not hold up the result.
	if got := s.sh("sleep 600 & echo done"); got != "done\n" {
		t.Errorf("got %q", got)
	}
}

func TestSandboxEndsAnAbandonedScript(t *testing.T) {
	s := start(t, local.Options{}, providers.Spec{})
	broken := errors.New("input broke off")
	input, feed := io.Pipe()
	go func() {
		// More than a pipe holds, so that the script has got as far as cat.
		_, _ = feed.Write(make([]byte, 1<<20))
		feed.Close()
	}()
	_, err := s.Run(t.Context(), s.id, providers.Command{
		Script: "sleep 601 & setsid sh -c 'touch ~/detached; exec sleep 602' & until [ -e ~/detached ]; do sleep 0.01; done; cat >/dev/null; touch ~/complete",
		Stdin:  io.MultiReader(input, iotest.ErrReader(broken)), Stdout: io.Discard, Stderr: io.Discard,
	})
	if !errors.Is(err, broken) {
		t.Fatalf("run gave %v", err)
	}
	testenv.Eventually(t, "only the detached child is left", func() bool {
		running := s.sh(`cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' ' '`)
		return !strings.Contains(running, "sleep 601") && strings.Contains(running, "sleep 602")
	})
	s.refuses("test -e ~/complete")
}

func TestSandboxWhoseCreatorDiedIsBroken(t *testing.T) {
	s := start(t, local.Options{Network: local.NetworkNone}, providers.Spec{})
	path := filepath.Join(s.dir, "sandboxes", s.id, "sandbox.json")
	described, err := os.ReadFile(path)
	testenv.Check(t, err)
	testenv.Check(t, os.WriteFile(path, bytes.Replace(described, []byte(`"ready":true`), []byte(`"ready":false`), 1), 0o600))
	if info, err := s.Get(t.Context(), s.id); err != nil || !info.Broken {
		t.Errorf("got %+v, %v", info, err)
	}
}
