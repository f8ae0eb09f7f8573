package jobs

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"sandbar/engine/remote"
	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/local/localtest"
)

// bare is a sandbox that lacks the programs that the scripts use only where present.
type bare struct{ providers.Provider }

func (b bare) Run(ctx context.Context, id string, cmd providers.Command) (int, error) {
	cmd.Script = `[ -d /tmp/bin ] || { mkdir /tmp/bin && ln -s /usr/bin/* /tmp/bin && rm -f /tmp/bin/perl /tmp/bin/setsid /tmp/bin/flock; }
		PATH=/tmp/bin:/sbin` + "\n" + cmd.Script
	return b.Provider.Run(ctx, id, cmd)
}

func eachBox(t *testing.T, test func(t *testing.T, box remote.Box)) {
	t.Parallel()
	for _, kind := range []string{"full", "bare"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			local := localtest.New(t)
			info, err := local.Create(t.Context(), providers.Spec{Lifetime: time.Hour})
			if err != nil {
				t.Fatal(err)
			}
			var adapter providers.Provider = local
			if kind == "bare" {
				adapter = bare{local}
			}
			box := remote.Box{Client: providers.NewClient(adapter, local.Capabilities()), ID: info.ID}
			sh(t, box, "true")
			test(t, box)
		})
	}
}

func sh(t *testing.T, box remote.Box, text string) string {
	t.Helper()
	output, err := box.Output(t.Context(), remote.Script{Text: text, Timeout: time.Minute}, 1<<20)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return string(output)
}

// memoryLog calls seen, if set, whenever it has grown.
type memoryLog struct {
	data []byte
	seen func(log string)
}

func (m *memoryLog) WriteAt(p []byte, _ int64) (int, error) {
	if m.data = append(m.data, p...); m.seen != nil {
		m.seen(string(m.data))
	}
	return len(p), nil
}

func run(t *testing.T, folder Folder, spec Spec, seen func(string)) (State, string) {
	t.Helper()
	if spec.Cwd == "" {
		spec.Cwd = folder.Box.Home()
	}
	log := &memoryLog{seen: seen}
	state, err := folder.Follow(t.Context(), &spec, 0, Sink{Log: log})
	if err != nil {
		t.Error(err)
	}
	return state, string(log.data)
}

func newFolder(box remote.Box) Folder { return Folder{Box: box, ID: model.NewJobID()} }

func TestEndings(t *testing.T) {
	eachBox(t, func(t *testing.T, box remote.Box) {
		long := "echo " + strings.Repeat("x", 200_000) + " | wc -c"
		for _, c := range []struct {
			spec         Spec
			outcome, log string
		}{
			{Spec{Command: `printf 'a\000\377\036%%s'; cat`}, "exit 0", "a\x00\xff\x1e%s"},
			{Spec{Command: "echo one; echo two >/dev/stderr; echo three >/dev/stdout; exit 124"}, "exit 124", "one\ntwo\nthree\n"},
			{Spec{Command: "trap 'kill 0' EXIT; echo bye"}, "exit 143", "bye\n"},
			{Spec{Command: "kill -INT $$; echo ignored"}, "exit 130", ""},
			{Spec{Command: "true", Cwd: "/no/such"}, "exit 127", "sandbar: the folder /no/such is not in the sandbox\n"},
			{Spec{Command: "sleep 600", Timeout: 200 * time.Millisecond}, "timed out", ""},
			{Spec{Command: "sleep 600 & echo left", Timeout: time.Hour}, "exit 0", "left\n"},
			{Spec{Command: long}, "exit 0", "200001\n"},
			{Spec{Command: `echo "$PATH $dir"`, Env: Environment{Plain("dir", "it's"), Secret(model.Variable{Name: "PATH", Value: "/"})}}, "exit 0", "/ it's\n"},
		} {
			state, log := run(t, newFolder(box), c.spec, nil)
			if state.Outcome() != c.outcome || log != c.log || state.LogBytes != int64(len(log)) || state.FinishedAt.IsZero() {
				t.Errorf("%.60s: %s with %q, and %+v", c.spec.Command, state.Outcome(), log, state)
			}
		}
		sh(t, box, `while cat /proc/[0-9]*/comm 2>/dev/null | grep -qx 'sleep\|tail'; do :; done`)
	})
}

func TestADaemonDoesNotHoldTheJobOpen(t *testing.T) {
	eachBox(t, func(t *testing.T, box remote.Box) {
		command := `/usr/bin/setsid sh -c 'touch up; until [ -e go ]; do sleep 0.05; done; echo later && touch lived' & until [ -e up ]; do sleep 0.01; done`
		if state, _ := run(t, newFolder(box), Spec{Command: command}, nil); state.Status != model.JobSucceeded {
			t.Fatal(state)
		}
		sh(t, box, "cd; touch go; until [ -e lived ]; do sleep 0.05; done")
	})
}

func TestCancelEndsTheWholeGroup(t *testing.T) {
	eachBox(t, func(t *testing.T, box remote.Box) {
		folder := newFolder(box)
		var cancelling sync.WaitGroup
		defer cancelling.Wait()
		state, log := run(t, folder, Spec{Command: `(trap '' TERM; echo up; exec sleep 600) & trap 'echo last words; exit 3' TERM; wait`}, func(log string) {
			if log == "up\n" {
				cancelling.Go(func() {
					state, err := folder.Cancel(t.Context(), Range{Limit: 10}, 0, Sink{Log: &memoryLog{}})
					if err != nil || state.Status != model.JobCancelled {
						t.Error(state, err)
					}
				})
			}
		})
		if state.Status != model.JobCancelled || !strings.HasPrefix(log, "up\nlast words\n") {
			t.Errorf("%s with %q", state.Outcome(), log)
		}
		if left := sh(t, box, folder.preamble()+"! group_lives || echo alive"); left != "" {
			t.Error("a process outlived the cancel")
		}
	})
}

func TestACancelOutlivesItsClient(t *testing.T) {
	eachBox(t, func(t *testing.T, box remote.Box) {
		folder := newFolder(box)
		var cancelling sync.WaitGroup
		defer cancelling.Wait()
		client, leave := context.WithCancel(t.Context())
		defer leave()
		state, log := run(t, folder, Spec{Command: `trap 'echo no' TERM; echo up; for _ in $(seq 60); do sleep 1 & wait; done; echo survived`}, func(log string) {
			if log == "up\n" {
				cancelling.Go(func() { _, _ = folder.Cancel(client, Range{Limit: 10}, 0, Sink{Log: &memoryLog{}}) })
			} else if strings.HasSuffix(log, "no\n") {
				leave()
			}
		})
		if state.Status != model.JobCancelled || strings.Contains(log, "survived") {
			t.Error(state.Outcome(), log)
		}
	})
}

func TestAJobRunsAtMostOnce(t *testing.T) {
	eachBox(t, func(t *testing.T, box remote.Box) {
		folder, spec := newFolder(box), Spec{Command: "echo ran >>count; echo done"}
		var twins sync.WaitGroup
		for range 6 {
			twins.Go(func() {
				if state, log := run(t, folder, spec, nil); state.Status != model.JobSucceeded || log != "done\n" {
					t.Errorf("%s with %q", state.Outcome(), log)
				}
			})
		}
		twins.Wait()

		early := newFolder(box)
		if _, err := early.Cancel(t.Context(), Range{Limit: 1}, 0, Sink{Log: &memoryLog{}}); err != nil {
			t.Fatal(err)
		}
		if state, _ := run(t, early, spec, nil); state.Status != model.JobCancelled {
			t.Errorf("a job that was cancelled before its start is %s", state.Outcome())
		}
		if count := sh(t, box, "cat ~/count"); count != "ran\n" {
			t.Errorf("count is %q", count)
		}
	})
}

func TestSecrets(t *testing.T) {
	eachBox(t, func(t *testing.T, box remote.Box) {
		env := Environment{
			Secret(model.Variable{Name: "SHORT", Value: `s3cr[e]t/.*\&$`}),
			Secret(model.Variable{Name: "LONG", Value: `s3cr[e]t/.*\&$ and 'more'`}),
			Secret(model.Variable{Name: "KEY", Value: "s3cr-first\r\n  s3cr-second\n}"}),
		}
		command := `echo "<$SHORT> $LONG"; printf '%s\n' "$KEY"; printf %s "$SHORT" | head -c 5; sleep 0.1; printf '%s\n' "$SHORT" | tail -c +6
			cat /proc/[0-9]*/cmdline >~/cmdlines 2>/dev/null; env | grep -c ^SANDBAR_`
		_, log := run(t, newFolder(box), Spec{Command: command, Env: env}, nil)
		if want := "<[redacted]> [redacted]\n[redacted]\r\n  [redacted]\n}\n[redacted]\n0\n"; log != want {
			t.Errorf("the log is %q, want %q", log, want)
		}
		if found := sh(t, box, "grep -rl -D skip s3cr ~ /tmp/ || true"); found != "" {
			t.Errorf("a secret is in %s", found)
		}
	})
}

func TestRedactionDoesNotDelayOutput(t *testing.T) {
	eachBox(t, func(t *testing.T, box remote.Box) {
		prompt := `waiting\n`
		if sh(t, box, "command -v perl || true") != "" {
			prompt = "waiting"
		}
		spec := Spec{Command: "printf '" + prompt + "'; until [ -e go ]; do sleep 0.01; done", Timeout: time.Minute, Env: Environment{Secret(model.Variable{Name: "A", Value: "hunter2"})}}
		if state, _ := run(t, newFolder(box), spec, func(string) { sh(t, box, "touch ~/go") }); state.Status != model.JobSucceeded {
			t.Error(state.Outcome())
		}
	})
}

// The folders here hold only what Gitterm's own runner promises its readers.
func TestGittermsFolders(t *testing.T) {
	eachBox(t, func(t *testing.T, box remote.Box) {
		live, lost, missing := newFolder(box), newFolder(box), newFolder(box)
		sh(t, box, live.preamble()+`mkdir -p "$dir"; now >"$dir/started"; echo early >"$dir/output.log"
			/usr/bin/setsid sh -c 'until [ -e ~/go ]; do sleep 0.01; done; echo late >>"$0/output.log"; echo 2 >"$0/exit"' "$dir" >/dev/null 2>&1 &
			echo $! >"$dir/runner.pid"; until runner_lives; do :; done`)
		sh(t, box, lost.preamble()+`mkdir -p "$dir"; now >"$dir/started"; echo 1 >"$dir/runner.pid"`)
		states, err := States(t.Context(), box, []string{live.ID, lost.ID, missing.ID})
		if err != nil || states[0].Status != model.JobRunning || states[1].Status != model.JobLost || !states[2].Missing {
			t.Fatal(states, err)
		}
		log := &memoryLog{seen: func(string) { sh(t, box, "touch ~/go") }}
		state, err := live.Follow(t.Context(), nil, 2, Sink{Log: log})
		if err != nil || state.Outcome() != "exit 2" || string(log.data) != "rly\nlate\n" {
			t.Errorf("%s with %q: %v", state.Outcome(), log.data, err)
		}

		ours := newFolder(box)
		run(t, ours, Spec{Command: "echo hi"}, nil)
		got := sh(t, box, ours.preamble()+`cd "$dir"; stat -c %a .; cat command.sh exit output.log; cat started finished | tr 0-9 n; cat pgid runner.pid | wc -l`)
		if want := "700\necho hi0\nhi\n" + strings.Repeat("nnnn-nn-nnTnn:nn:nn.nnnZ\n", 2) + "2\n"; got != want {
			t.Errorf("our folder holds %q", got)
		}
	})
}

func TestRefusalsDuringAJobAreReported(t *testing.T) {
	eachBox(t, func(t *testing.T, box remote.Box) {
		box.Client.Capabilities.BlockedLog = "/tmp/blocked"
		sh(t, box, "echo before >/tmp/blocked")
		state, _ := run(t, newFolder(box), Spec{Command: `printf 'one\033\ntwo\ntwo\n' >>/tmp/blocked`}, nil)
		if !slices.Equal(state.Blocked, []string{"one\ufffd", "two"}) {
			t.Errorf("%q", state.Blocked)
		}
	})
}

func TestRangesKeepCharactersWhole(t *testing.T) {
	local, err := OpenCopy(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer local.Close()
	const text = "añb€c😀d"
	piece := &Piece{Copy: local, LogBytes: int64(len(text))}
	_, _ = local.WriteAt([]byte(text[:4]), 0)
	_, _ = piece.WriteAt([]byte(text[4:]), 4)
	state := State{LogBytes: piece.LogBytes}
	paged := ""
	for log := (model.JobLog{}); log.NextOffset < state.LogBytes; paged += log.Text {
		log, _ = piece.Text(Range{Offset: log.NextOffset, Limit: 5}, state)
	}
	if tail, _ := piece.Text(Range{Offset: -1, Limit: 3}, state); paged != text || tail.Text != "d" || !tail.Truncated {
		t.Errorf("pages give %q, and the tail is %+v", paged, tail)
	}
	if _, _ = local.WriteAt([]byte("far"), 100); local.Size() != state.LogBytes {
		t.Error("the copy took a part that leaves a gap")
	}
}
