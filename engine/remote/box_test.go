package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/local/localtest"
)

// eachKind runs a test on every combination of fallbacks that a vendor needs.
func eachKind(t *testing.T, test func(t *testing.T, box Box)) {
	for name, limit := range map[string]func(*providers.Capabilities){
		"streams":      func(*providers.Capabilities) {},
		"no input":     func(c *providers.Capabilities) { c.StreamsInput, c.Secrets = false, providers.SecretsInFile },
		"text streams": func(c *providers.Capabilities) { c.StreamsInput, c.TextOutput = false, true },
		"short calls":  func(c *providers.Capabilities) { c.MaxCall, c.MaxOutput, c.MaxRead = 2*time.Second, 200<<10, 100<<10 },
		"restricted":   nil,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			provider := localtest.New(t)
			caps := provider.Capabilities()
			var adapter providers.Provider = provider
			if limit != nil {
				limit(&caps)
			} else {
				adapter, caps = localtest.Restricted(provider), localtest.Definition.Capabilities(providers.Account{})
			}
			client := providers.NewClient(adapter, caps)
			info, err := client.Create(t.Context(), providers.Spec{
				Token: model.RandomHex(12), Workload: providers.WorkloadJobs, Lifetime: 10 * time.Minute,
			})
			if err != nil {
				t.Fatal(err)
			}
			test(t, Box{Client: client, ID: info.ID})
		})
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestBytesArriveExactlyInBothDirections(t *testing.T) {
	eachKind(t, func(t *testing.T, box Box) {
		for _, size := range []int{0, 1, 20_000, smallestPart, 2*smallestPart + 7} {
			data := noise(size)
			echoed, err := box.Output(t.Context(), Script{Text: Call(`tee "$1"`, "/tmp/it's here"), Input: bytes.NewReader(data)}, size)
			if err != nil || !bytes.Equal(echoed, data) {
				t.Fatalf("%d bytes came back as %d: %v", size, len(echoed), err)
			}
			var downloaded bytes.Buffer
			if err := box.Download(t.Context(), "/tmp/it's here", int64(size), &downloaded); err != nil || !bytes.Equal(downloaded.Bytes(), data) {
				t.Fatalf("%d bytes downloaded as %d: %v", size, downloaded.Len(), err)
			}
		}
		for _, wrong := range []int64{2*smallestPart + 6, 2*smallestPart + 8} {
			if box.Download(t.Context(), "/tmp/it's here", wrong, io.Discard) == nil {
				t.Errorf("a download of the wrong size %d succeeded", wrong)
			}
		}
	})
}

func TestFailuresAreReportedAlike(t *testing.T) {
	eachKind(t, func(t *testing.T, box Box) {
		// The script also leaves most of its input unread.
		output, err := box.Output(t.Context(), Script{Text: `printf out; printf 'disk\033 full 7' >&2; exit 3`, Input: bytes.NewReader(noise(3 << 20))}, 100)
		exit, ok := errors.AsType[*ExitError](err)
		if !ok || exit.Code != 3 || exit.Stderr != "disk\ufffd full 7" || string(output) != "out" {
			t.Errorf("got %q, %v", output, err)
		}
		if err := box.Run(t.Context(), Script{Text: "sleep 60", Timeout: time.Second}); !errors.Is(err, providers.ErrTimeout) {
			t.Errorf("a slow script gave %v", err)
		}
		if _, err := box.Output(t.Context(), Script{Text: "head -c 50000000 /dev/zero"}, 1000); err == nil || !strings.Contains(err.Error(), "over the limit") {
			t.Errorf("a flood gave %v", err)
		}
		if !box.Client.Capabilities.StreamsInput {
			broken := errors.New("the file vanished")
			input := io.MultiReader(bytes.NewReader(noise(1<<20)), iotest.ErrReader(broken))
			if err := box.Run(t.Context(), Script{Text: "cat >/dev/null", Input: input}); !errors.Is(err, broken) {
				t.Errorf("a failed input gave %v", err)
			}
		}
	})
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func TestLiveOutputArrivesBeforeTheEndAndCancelEndsTheScript(t *testing.T) {
	eachKind(t, func(t *testing.T, box Box) {
		ctx, cancel := context.WithCancel(t.Context())
		var pid string
		err := box.Run(ctx, Script{Text: "sleep 1.5; printf $$; sleep 600", Live: true, Stdout: writerFunc(func(p []byte) {
			pid = string(p)
			cancel()
		})})
		if !errors.Is(err, context.Canceled) || pid == "" {
			t.Fatalf("got %q, %v", pid, err)
		}
		if err := box.Run(t.Context(), Script{Text: Call(`while [ -e "/proc/$1" ]; do sleep 0.05; done`, pid), Timeout: 30 * time.Second}); err != nil {
			t.Errorf("the script lives on: %v", err)
		}
	})
}

func TestSecretsReachTheScriptAndNothingElse(t *testing.T) {
	eachKind(t, func(t *testing.T, box Box) {
		const value = "hunter2-'$(x)\nsecond line"
		output, err := box.Output(t.Context(), Script{
			Text:    `printf %s "$TOKEN" | sha256sum | cut -c1-64; cat /proc/[0-9]*/cmdline 2>/dev/null | grep -ac 'hunter[2]'; grep -rl 'hunter[2]' "$HOME" /tmp; true`,
			Secrets: []model.Variable{{Name: "TOKEN", Value: value}},
		}, 1000)
		if box.Client.Capabilities.Secrets == providers.SecretsRefused {
			if !errors.Is(err, ErrNoSecrets) {
				t.Errorf("got %v", err)
			}
		} else if err != nil || string(output) != model.HashText(value)+"\n0\n" {
			t.Errorf("got %q, %v", output, err)
		}
	})
}

func TestLargeSecretsArriveExactly(t *testing.T) {
	eachKind(t, func(t *testing.T, box Box) {
		if box.Client.Capabilities.Secrets != providers.SecretsInFile {
			return
		}
		value := strings.ReplaceAll(string(noise(20_000)), "\x00", "") + "\n"
		got, err := box.Output(t.Context(), Script{Text: `printf %s "$BIG"`, Secrets: []model.Variable{{Name: "BIG", Value: model.Secret(value)}}}, len(value))
		if err != nil || string(got) != value {
			t.Errorf("%d bytes came back as %d: %v", len(value), len(got), err)
		}
	})
}

func FuzzFramesDecodeAlikeHoweverTheyAreSplit(f *testing.F) {
	f.Add([]byte("@o aGk=\nsh: oops\n@e YQ==\n@m\n@x 3\n"), 3)
	f.Add([]byte("@o !!\n@x x\n"), 1)
	f.Fuzz(func(t *testing.T, reply []byte, step int) {
		var whole, split bytes.Buffer
		atOnce, inSteps := &frameReader{stdout: &whole}, &frameReader{stdout: &split}
		wholeLines, splitLines := &lineWriter{each: atOnce.decode}, &lineWriter{each: inSteps.decode}
		_, _ = wholeLines.Write(reply)
		for step = max(1, step); len(reply) > 0; reply = reply[min(step, len(reply)):] {
			_, _ = splitLines.Write(reply[:min(step, len(reply))])
		}
		if !bytes.Equal(whole.Bytes(), split.Bytes()) || atOnce.code != inSteps.code || (wholeLines.err == nil) != (splitLines.err == nil) {
			t.Errorf("at once %q, in steps %q", whole.Bytes(), split.Bytes())
		}
	})
}
