package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/local/localtest"
)

// repeating delivers each script twice, and answers with the second reply.
type repeating struct{ providers.Provider }

func (r repeating) Run(ctx context.Context, id string, cmd providers.Command) (int, error) {
	first := cmd
	first.Stdout, first.Stderr = io.Discard, io.Discard
	_, _ = r.Provider.Run(ctx, id, first)
	return r.Provider.Run(ctx, id, cmd)
}

func TestARepeatedRequestHasAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	provider := localtest.New(t)
	info, err := provider.Create(t.Context(), providers.Spec{})
	if err != nil {
		t.Fatal(err)
	}
	caps := provider.Capabilities()
	caps.StreamsInput, caps.Secrets = false, providers.SecretsInFile
	box := Box{Client: providers.NewClient(repeating{provider}, caps), ID: info.ID}
	for name, script := range map[string]Script{
		"input in parts":    {Text: "cat", Input: bytes.NewReader(noise(smallestPart))},
		"secrets in a file": {Text: "true", Secrets: []model.Variable{{Name: "TOKEN", Value: "hunter2"}}},
	} {
		if err := box.Run(t.Context(), script); !errors.Is(err, providers.ErrUnavailable) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// forgetful confirms the second part of an upload without writing it.
type forgetful struct{ providers.Provider }

func (f forgetful) WriteFile(ctx context.Context, id, name string, content []byte) error {
	if strings.HasPrefix(path.Base(name), "1.") {
		return nil
	}
	return f.Provider.WriteFile(ctx, id, name, content)
}

func TestOnlyALostPartEndsAnUploadEarly(t *testing.T) {
	t.Parallel()
	provider := localtest.New(t)
	info, err := provider.Create(t.Context(), providers.Spec{})
	if err != nil {
		t.Fatal(err)
	}
	caps := provider.Capabilities()
	caps.StreamsInput = false
	input := noise(3 * smallestPart)
	run := func(t *testing.T, through providers.Provider, text string) ([]byte, error) {
		t.Parallel()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		box := Box{Client: providers.NewClient(through, caps), ID: info.ID}
		return box.Output(ctx, Script{Text: text, Input: bytes.NewReader(input)}, 1<<30)
	}
	t.Run("a lost part", func(t *testing.T) {
		if _, err := run(t, forgetful{provider}, "wc -c"); err == nil || !strings.Contains(err.Error(), "never arrived") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("a slow reader", func(t *testing.T) {
		if got, err := run(t, provider, fmt.Sprint("sleep ", arrivalLimit.Seconds()+2, "; cat")); err != nil || !bytes.Equal(got, input) {
			t.Errorf("got %d bytes of %d, %v", len(got), len(input), err)
		}
	})
}

func TestAPauseDuringAScriptIsLeftAlone(t *testing.T) {
	eachKind(t, func(t *testing.T, box Box) {
		if box.Client.Capabilities.Pause == providers.PauseNone {
			return
		}
		box.Recover = func(_ context.Context, passive bool) error {
			if !passive {
				t.Error("the sandbox would have been resumed")
			}
			return providers.ErrNotRunning
		}
		pause := sync.OnceFunc(func() { _ = box.Client.Pause(t.Context(), box.ID) })
		err := box.Run(t.Context(), Script{Text: "echo begun; sleep 600", Live: true, Stdout: writerFunc(func([]byte) { pause() })})
		if err == nil {
			t.Error("the script succeeded")
		}
	})
}

// pausedMeanwhile loses the end of its first reply to a pause.
type pausedMeanwhile struct {
	providers.Provider
	paused bool
}

func (p *pausedMeanwhile) Run(context.Context, string, providers.Command) (int, error) {
	if p.paused {
		return 0, providers.ErrNotRunning
	}
	p.paused = true
	return 0, providers.Errorf(providers.ErrUnavailable, "no exit status")
}

func TestRepeatingAStartDoesNotUndoAPause(t *testing.T) {
	t.Parallel()
	box := Box{Client: providers.NewClient(&pausedMeanwhile{}, providers.Capabilities{MaxCall: time.Minute}), ID: "id"}
	box.Recover = func(_ context.Context, passive bool) error {
		if !passive {
			t.Error("the sandbox would have been resumed")
		}
		return providers.ErrNotRunning
	}
	if err := box.Run(t.Context(), Script{Text: "true"}); !errors.Is(err, providers.ErrNotRunning) {
		t.Errorf("got %v", err)
	}
}

// dying is a client that is killed once it has written a file.
type dying struct{ providers.Provider }

func (dying) Run(context.Context, string, providers.Command) (int, error) { return 0, context.Canceled }

func TestWhatAKilledClientLeavesHoldsNoSecretAndIsSwept(t *testing.T) {
	t.Parallel()
	provider := localtest.New(t)
	info, err := provider.Create(t.Context(), providers.Spec{})
	if err != nil {
		t.Fatal(err)
	}
	caps := provider.Capabilities()
	caps.Secrets = providers.SecretsInFile
	secrets := []model.Variable{{Name: "TOKEN", Value: "hunter2"}}
	for range 2 {
		killed := Box{Client: providers.NewClient(dying{provider}, caps), ID: info.ID}
		if err := killed.Run(t.Context(), Script{Text: "true", Secrets: secrets}); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
	}
	box := Box{Client: providers.NewClient(provider, caps), ID: info.ID}
	left, err := box.Output(t.Context(), Script{Text: Call(`cd "$1" && touch -d '-6 minutes' ./* && for f in *; do head -n1 "$f"; done`, box.scratchRoot())}, 1000)
	// Even gzip's fixed header differs, so no two files share a key.
	if files := bytes.Split(bytes.TrimSpace(left), []byte("\n")); err != nil || len(files) != 2 || bytes.Equal(files[0][:24], files[1][:24]) {
		t.Errorf("left %q, %v", left, err)
	}
	if left, err = box.Output(t.Context(), Script{Text: Call(`ls "$1"`, box.scratchRoot()), Secrets: secrets}, 1000); err != nil || len(left) > 0 {
		t.Errorf("the next script left %q, %v", left, err)
	}
}

func TestPollingEndsWhenWhatWaitsForTheScriptIsKilled(t *testing.T) {
	eachKind(t, func(t *testing.T, box Box) {
		if box.Client.Capabilities.MaxCall == 0 || box.Client.Capabilities.Secrets == providers.SecretsRefused {
			return
		}
		err := box.Run(t.Context(), Script{Text: `until [ -s "$HOME"/.sandbar/tmp/*/pid ]; do sleep 0.01; done
			read -r _ _ _ waiter _ <"/proc/$PPID/stat"; kill -9 "$waiter"`})
		if exit, ok := errors.AsType[*ExitError](err); !ok || exit.Code != 137 {
			t.Errorf("got %v", err)
		}
	})
}
