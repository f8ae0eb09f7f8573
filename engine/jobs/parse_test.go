package jobs

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"

	"sandbar/model"
	"sandbar/model/testenv"
	"sandbar/providers"
)

const someID = "job_0123456789abcdef0123"

func FuzzReply(f *testing.F) {
	opening, closing := someID+" - 1 1 0 0 0 2026-12-01T10:00:00.000Z -\n0\n", "\xff\x1emark"+someID+" 3 0 0 0 1 9 x y\nblocked\n"
	for i, log := range []string{"", "text\n", "\xff", "\xff\x1emar\xff\x1e", opening} {
		f.Add([]byte(log), []byte(opening+log+closing[:i*9]), uint8(i))
	}
	f.Fuzz(func(t *testing.T, log, noise []byte, size uint8) {
		feed := func(data []byte) (State, []byte, error) {
			got := &memoryLog{}
			answer := newReply(someID, "mark", Sink{Log: got})
			for chunk := range slices.Chunk(data, int(size)+1) {
				if _, err := answer.Write(chunk); err != nil {
					return State{}, nil, err
				}
			}
			state, err := answer.closingState()
			return state, got.data, err
		}
		if state, _, err := feed(noise); err == nil && (state.LogBytes < 0 || state.ID != someID) {
			t.Fatalf("%q gave %+v", noise, state)
		}
		if bytes.Contains(log, []byte("\xff\x1emark")) {
			return
		}
		state, got, err := feed(slices.Concat([]byte(opening), log, []byte(closing)))
		if err != nil || !bytes.Equal(got, log) || state.Status != model.JobTimedOut {
			t.Fatalf("%q came out as %q, %+v, %v", log, got, state, err)
		}
	})
}

// FuzzRedaction gives the filter its input in packets, so that each is one read.
func FuzzRedaction(f *testing.F) {
	testenv.Need(f, "perl")
	f.Add("abab\nababcd\ncdef", "abababcdef ababc\nabacde cdef", uint8(0))
	f.Add("aaaa\naaab", "aaaaaaabaaa", uint8(1))
	f.Add("\xff\xfe.*(\nüñí", "x\xff\xfe.*(üñí\x00", uint8(2))
	f.Fuzz(func(t *testing.T, secrets, text string, size uint8) {
		env := Environment{Secret(model.Variable{Name: "A", Value: model.Secret(secrets)})}
		ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET, 0)
		if err != nil {
			t.Skip(err)
		}
		syscall.CloseOnExec(ends[0])
		ours, theirs := os.NewFile(uintptr(ends[0]), ""), os.NewFile(uintptr(ends[1]), "")
		defer ours.Close()
		defer theirs.Close()
		if env.Check() != nil || len(env.Redactions()) == 0 {
			t.Skip()
		}
		go func() {
			defer ours.Close()
			for chunk := range slices.Chunk([]byte(text), int(size)+1) {
				_, _ = ours.Write(chunk)
			}
		}()
		filter := exec.Command("perl", "-e", script("redact.pl"))
		filter.Stdin, filter.Stderr, filter.Env = theirs, io.Discard, []string{"SANDBAR_REDACT=" + strings.Join(env.Redactions(), "\n")}
		if got, err := filter.Output(); err != nil || string(got) != env.Redact(text) {
			t.Fatalf("got %q, want %q (%v)", got, env.Redact(text), err)
		}
	})
}

const envSample = `# settings
PORT=3000
export DEBUG=true
NODE_ENV=development # why
EMPTY= # nothing
HASH=$2b$10$ABC
URL="postgres://app:${HASH}@db/shop"
DB_PASSWORD = shop
PIN=1234
PEM="-----BEGIN-----
line two"
RAW='${PORT} #1'
`

func TestEnvFiles(t *testing.T) {
	want := map[string]string{
		"PORT": "3000", "DEBUG": "true", "NODE_ENV": "development", "EMPTY": "", "HASH": "$2b$10$ABC", "DB_PASSWORD": "shop", "PIN": "1234",
		"URL": "postgres://app:$2b$10$ABC@db/shop", "PEM": "-----BEGIN-----\nline two", "RAW": "${PORT} #1",
	}
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(envSample)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, saved := range []string{envSample, "\ufeff" + strings.ReplaceAll(envSample, "\n", "\r\n"), strings.TrimSpace(envSample), string(wide)} {
		env, err := parseEnvFile([]byte(saved))
		got := map[string]string{}
		for _, v := range env {
			got[v.Name] = v.Value.Reveal()
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%.20q gave %q, %v", saved, got, err)
		}
		if log := env.Redact("3000 true development shop 1234 line two"); log != "3000 true development [redacted] [redacted] [redacted]" {
			t.Errorf("the log would be %q", log)
		}
	}
	for text, line := range map[string]string{
		"A=1\nB=\"s3cret\nC=2\n": "line 2 ", "A=\"1\n2\"\ns3cret\n": "line 3 ", "A=1\nB-C=s3cret": "line 2 ", "a.b=s3cret": "line 1 ", "A\x00=\x00": "as UTF-8", "A=Zo\xeb": "as UTF-8",
	} {
		if _, err := parseEnvFile([]byte(text)); err == nil || !strings.Contains(err.Error(), line) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func FuzzEnvFile(f *testing.F) {
	for _, seed := range []string{envSample, "A=#", "A='", "export", "=x", "A: b", `A="\"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if env, err := parseEnvFile(data); err == nil && len(data) < 1000 && env.Check() != nil {
			t.Fatalf("%q: %v", data, env.Check())
		}
	})
}

func TestExplanations(t *testing.T) {
	for _, c := range []struct {
		code      int
		log, want string
	}{
		{127, "sh: pnpm: not found", `"setup"`},
		{127, "command.sh: 1: source: not found", "not bash"},
		{127, "command.sh: 1: sudo: not found", "no root"},
		{127, "command.sh: 1: .venv/bin/pytest: not found\n", "Ignored files"},
		{137, "", "memoryMib"},
		{1, "compile: signal: killed", "memoryMib"},
		{134, "FATAL ERROR: JavaScript heap out of memory", "NODE_OPTIONS"},
		{128, "fatal: not a git repository (or any of the parent directories)", "gitBaseline"},
		{1, "3 tests failed", ""},
	} {
		state := State{Status: model.JobFailed, ExitCode: &c.code}
		hints := strings.Join(Explain(model.Job{SnapshotID: "snap_1"}, state, c.log, providers.Capabilities{Resources: true, BlockedLog: "/blocked"}), "\n")
		if !strings.Contains(hints, c.want) || (hints == "") != (c.want == "") {
			t.Errorf("exit %d after %q: %q", c.code, c.log, hints)
		}
	}
}

func TestARefusalOnLoopbackNamesHostPorts(t *testing.T) {
	explain := func(log string, caps providers.Capabilities, blocked ...string) string {
		state := State{Status: model.JobFailed, ExitCode: new(1), Blocked: blocked}
		return strings.Join(Explain(model.Job{SnapshotID: "snap_1"}, state, log, caps), "\n")
	}
	local := providers.Capabilities{BlockedLog: "/blocked"}
	for log, port := range map[string]string{
		"Error: connect ECONNREFUSED 127.0.0.1:5432":                                            "5432",
		"dial tcp [::1]:6379: connect: connection refused":                                      "6379",
		"curl: (7) Failed to connect to localhost port 8080 after 0 ms":                         "8080",
		`connection to server at "localhost" (127.0.0.1), port 5433 failed: Connection refused`: "5433",
		"HTTPConnectionPool(host='localhost', port=9200): [Errno 111] Connection refused":       "9200",
		"ConnectionRefusedError: [Errno 111] Connection refused":                                "PORT",
	} {
		if hint := explain(log, local); !strings.Contains(hint, `"hostPorts": [`+port+"]") {
			t.Errorf("after %q: %q", log, hint)
		}
		if hint := explain(log, local, "blocked") + explain(log, providers.Capabilities{}); strings.Contains(hint, "hostPorts") {
			t.Errorf("after %q, where the setting is no help: %q", log, hint)
		}
	}
}

func TestAnEnvFileThatDoublesOnEachLineIsRefused(t *testing.T) {
	_, err := parseEnvFile([]byte("A=x\n" + strings.Repeat("A=${A}${A}\n", 24)))
	if err == nil || !strings.Contains(err.Error(), "100 KiB") {
		t.Errorf("got %v", err)
	}
}
