package providertest

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"strings"
	"testing"

	"sandbar/providers"
	"sandbar/providers/emulate"
)

// WithFields adds the members of a JSON object to a Fixture's account.
func WithFields(fields string) func(*providers.Account) {
	return func(account *providers.Account) {
		merged := map[string]jsontext.Value{}
		_ = providers.Decode(*account, &merged)
		if err := json.Unmarshal([]byte(fields), &merged); err != nil {
			panic(err)
		}
		account.Options = emulate.Fields(merged)
	}
}

// WantRefused checks that an account with these fields and variables does not
// open, and that the error names the culprit.
func WantRefused(t *testing.T, definition providers.Definition, fields string, env map[string]string, culprit string) {
	t.Helper()
	account := emulate.Account{Provider: definition.Name, Key: "key", Fields: jsontext.Value(fields), Env: env}
	if _, err := definition.Open(account.Named("work", t.TempDir())); err == nil || !strings.Contains(err.Error(), culprit) {
		t.Errorf("%s %v: got %v, want an error that names %s", fields, env, err, culprit)
	}
}

// AnswerAt gives the next request whose path contains that text this reply.
func (f *Fixture) AnswerAt(path string, status int, body string) {
	f.Inject(emulate.Path(path), 1, emulate.Answer(status, body))
}

// Client returns the adapter with retries, as the engine has it.
func (f *Fixture) Client() *providers.Client { return providers.NewClient(f.Adapter, f.suite.can) }

// Want fails the test unless err is of that kind, or nil if the kind is.
func (f *Fixture) Want(err, kind error) {
	f.t.Helper()
	if !errors.Is(err, kind) {
		f.t.Fatalf("got %v, want %v", err, kind)
	}
}

// WantSent fails the test unless a recorded request's body holds each text.
func (f *Fixture) WantSent(texts ...string) {
	f.t.Helper()
	var sent strings.Builder
	for _, exchange := range f.Recorded() {
		sent.Write(exchange.Body)
	}
	for _, text := range texts {
		if !strings.Contains(sent.String(), text) {
			f.t.Errorf("no request holds %s: %s", text, sent.String())
		}
	}
}

// WantAbandonedScriptEnded fails the test if a script runs on after its caller left.
func (f *Fixture) WantAbandonedScriptEnded() {
	f.t.Helper()
	id := f.Create(f.Spec())
	ctx, leave := context.WithCancel(f.t.Context())
	defer leave()
	output := emulate.WriterFunc(func(p []byte) (int, error) {
		leave()
		return len(p), nil
	})
	_, err := f.Adapter.Run(ctx, id, providers.Command{Script: "echo $$ >/tmp/pid; echo started; exec sleep 600", Stdout: output, Stderr: output})
	f.Want(err, context.Canceled)
	f.Sh(id, `while kill -0 "$(cat /tmp/pid)" 2>/dev/null; do sleep 0.05; done`)
}
