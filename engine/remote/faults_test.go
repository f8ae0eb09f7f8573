package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"testing"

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
