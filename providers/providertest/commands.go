package providertest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

func (s *suite) exitCodes(t *testing.T, b *sandbox) {
	for _, code := range []int{0, 3, 124, 137, 255} {
		got := b.run(t, s.command(fmt.Sprintf("printf out; printf err >&2; exit %d", code)))
		merged := s.can.TextOutput && got == result{code, "outerr", ""}
		unasked := code == 0 && got == result{stdout: "out"}
		if !merged && !unasked && got != (result{code, "out", "err"}) {
			t.Errorf("exit %d gave %+v", code, got)
		}
	}
	if got := b.run(t, s.command("kill -KILL $$")); got.code == 0 {
		t.Error("a script that was killed reported success")
	}
}

func (s *suite) awkwardScript(t *testing.T, b *sandbox) {
	const text = "it's \"$HOME\" `id` $(id) \\n !! %s ; & | <é>\n\ttwo"
	// cat shows that input is empty, and that it is not the script itself.
	if got, want := b.sh(t, "cat\nprintf %s "+model.Quote(text)+" | sha256sum"), sum([]byte(text)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := b.sh(t, `printf '\n  a\r\n\n'`); got != "\n  a\r\n\n" {
		t.Errorf("white space arrived as %q", got)
	}
}

func (s *suite) longestScript(t *testing.T, b *sandbox) {
	const end = "\necho whole"
	script := "#" + strings.Repeat("'", limitOr(s.can.MaxScript, 100_000)-1-len(end)) + end
	if got := b.run(t, s.command(script)); got != (result{stdout: "whole\n"}) {
		t.Errorf("got %+v", got)
	}
}

func (s *suite) largestOutput(t *testing.T, b *sandbox) {
	source := "cat /dev/urandom"
	if s.can.TextOutput {
		source = "seq 9999999"
	}
	size := limitOr(s.can.MaxOutput, 2<<20)
	want := b.sh(t, fmt.Sprintf("%s 2>/dev/null | head -c %d | tee %s | sha256sum", source, size, b.word("output")))
	if got := b.sh(t, "cat "+b.word("output")); sum([]byte(got)) != want {
		t.Errorf("%d bytes of output arrived as %d others", size, len(got))
	}
}

func (s *suite) streamedOutput(t *testing.T, b *sandbox) {
	onlyIf(t, s.can.StreamsOutput)
	var out output
	cmd := s.command("printf first; " + b.untilExists("seen") + "; printf second")
	cmd.Stdout = &out
	wait := background(func() (int, error) { return s.client.Run(t.Context(), b.id, cmd) })
	out.await(t, "first")
	b.write(t, "seen", nil)
	if code, err := wait(); code != 0 || err != nil || out.String() != "firstsecond" {
		t.Errorf("exit %d, error %v, output %q", code, err, out.String())
	}
}

func (s *suite) input(t *testing.T, b *sandbox) {
	onlyIf(t, s.can.StreamsInput)
	content := noise(2 << 20)
	cmd := s.command("sha256sum")
	cmd.Stdin = bytes.NewReader(content)
	if got := b.run(t, cmd); got != (result{stdout: sum(content)}) {
		t.Errorf("binary input gave %+v", got)
	}

	cmd = s.command("exit 4")
	cmd.Stdin = bytes.NewReader(content)
	if got := b.run(t, cmd); got.code != 4 {
		t.Errorf("a script that ignores its input gave %+v", got)
	}

	reader, writer := io.Pipe()
	defer writer.Close()
	cmd = s.command("read -r line; touch " + b.word("heard") + "; cat >/dev/null")
	cmd.Stdin = reader
	wait := background(func() (int, error) { return s.client.Run(t.Context(), b.id, cmd) })
	go func() { _, _ = io.WriteString(writer, "line\n") }()
	b.sh(t, b.untilExists("heard"))
	writer.Close()
	if code, err := wait(); code != 0 || err != nil {
		t.Errorf("input that arrives bit by bit: exit %d, error %v", code, err)
	}
}

func (s *suite) environment(t *testing.T, b *sandbox) {
	onlyIf(t, s.can.Secrets == providers.SecretsInEnv)
	marker := model.RandomHex(24)
	value := marker + " 'a' \"b\" $c\nsecond=line"
	cmd := s.command(`printf '%s\n' "$TOP_SECRET"; cat /proc/[0-9]*/cmdline 2>/dev/null | tr -cd ' -~'`)
	cmd.Env = []model.Variable{{Name: "TOP_SECRET", Value: model.Secret(value)}}
	commandLines, arrived := strings.CutPrefix(b.run(t, cmd).stdout, value+"\n")
	if !arrived || commandLines == "" || strings.Contains(commandLines, marker) {
		t.Errorf("the value must arrive whole (%t) and be on no command line: %q", arrived, commandLines)
	}
	if got := b.sh(t, "env"); strings.Contains(got, marker) {
		t.Error("the value reached a later command")
	}
	if key := s.Account.Key.Reveal(); key != "" && strings.Contains(b.sh(t, "env"), key) {
		t.Error("the account's key reached the sandbox")
	}
}

func (s *suite) timeout(t *testing.T, b *sandbox) {
	cmd := s.command("exec sleep 86399")
	cmd.Timeout = time.Second
	_, err := b.try(t.Context(), cmd)
	wantKind(t, "run", err, providers.ErrTimeout)
	eventually(t, "the script is killed", func() bool {
		return !strings.Contains(b.sh(t, `cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\0' ' ' | tr -cd ' -~'`), "sleep 86399")
	})
}

func (s *suite) cancel(t *testing.T, b *sandbox) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := s.command("touch " + b.word("started") + "; " + b.untilExists("released"))
	wait := background(func() (int, error) { return s.client.Run(ctx, b.id, cmd) })
	b.sh(t, b.untilExists("started"))
	cancel()
	_, err := wait()
	wantKind(t, "run", err, context.Canceled)
	b.write(t, "released", nil)
}

func (s *suite) detachedChild(t *testing.T, b *sandbox) {
	b.detach(t, b.untilExists("go")+"; touch "+b.word("survived"))
	b.write(t, "go", nil)
	b.sh(t, b.untilExists("survived"))
}

func (s *suite) parallelRuns(t *testing.T, b *sandbox) {
	var runs sync.WaitGroup
	for i := range 6 {
		runs.Go(func() {
			got, err := b.try(t.Context(), s.command(fmt.Sprintf("printf %d; exit %d", i, i)))
			if err != nil || got != (result{code: i, stdout: fmt.Sprint(i)}) {
				t.Errorf("run %d: %+v, %v", i, got, err)
			}
		})
	}
	runs.Wait()
}

func (s *suite) requestCounts(t *testing.T, b *sandbox) {
	onlyIf(t, s.Server != nil)
	cost := func(client *providers.Client) int {
		before := s.Server.Count()
		_, err := client.Run(t.Context(), b.id, s.command("true"))
		must(t, "run", err)
		return s.Server.Count() - before
	}
	client := s.newClient(t)
	cold, warm, allowed := cost(client), cost(client), max(s.WarmRunRequests, 1)
	t.Logf("a run costs %d requests in a new process, then %d", cold, warm)
	if warm > allowed {
		t.Errorf("a warm run cost %d requests, want at most %d", warm, allowed)
	}
	if s.WarmRunRequests == 0 && cold > 2 {
		t.Errorf("a new process made %d lookups before its first run, want at most 1", cold-1)
	}
}

func (s *suite) terminal(t *testing.T, b *sandbox) {
	onlyIf(t, s.can.Terminal)
	var out output
	keys, keyboard := io.Pipe()
	defer keyboard.Close()
	resize := make(chan providers.TerminalSize, 1)
	session := providers.Terminal{
		Script: `[ -t 0 ] && echo "size=$(stty size)."; read -r line; echo "got=$line."; echo "env=$GREETING."
until [ "$(stty size)" = "40 120" ]; do sleep 0.05; done; echo "size=$(stty size)."; exit 7`,
		Input: keys, Output: &out, Size: providers.TerminalSize{Cols: 100, Rows: 30}, Resize: resize,
	}
	if s.can.Secrets == providers.SecretsInEnv {
		session.Env = []model.Variable{{Name: "GREETING", Value: "hi there"}}
	}
	wait := background(func() (int, error) { return s.client.Terminal(t.Context(), b.id, session) })
	out.await(t, "size=30 100.")
	go func() { _, _ = io.WriteString(keyboard, "typed é\r") }()
	out.await(t, "got=typed é.")
	if session.Env != nil {
		out.await(t, "env=hi there.")
	}
	resize <- providers.TerminalSize{Cols: 120, Rows: 40}
	out.await(t, "size=40 120.")
	// Input is still open, which must not keep the session from ending.
	if code, err := wait(); err != nil || (code != 7 && code != 0) {
		t.Errorf("exit %d, error %v", code, err)
	}
}

func (s *suite) usage(t *testing.T, b *sandbox) {
	onlyIf(t, s.can.Usage)
	eventually(t, "memory is in use", func() bool {
		usage, err := s.client.Usage(t.Context(), b.id)
		must(t, "usage", err)
		return usage.MemoryBytes > 0
	})
}
