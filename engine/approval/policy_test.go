package approval

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"sandbar/records"
)

func TestWhoIsAsked(t *testing.T) {
	exec := Request{Action: Exec, Resources: []string{"e2b:abc"}}
	here := Request{Action: Upload, Resources: []string{"local:/a/b"}, OnThisMachine: true}
	secrets := Request{Action: Secret, Resources: []string{"A", "B"}, OnThisMachine: true}
	rule := func(resource string, effect Effect) Rule {
		return Rule{Action: "gitterm.sandbox.*", Resource: resource, Effect: effect}
	}
	for name, c := range map[string]struct {
		policy  Policy
		request Request
		want    error
	}{
		"nothing is allowed by default":     {Policy{}, exec, ErrNeeded},
		"a person's own command":            {Policy{Attended: true}, exec, nil},
		"a sync on this machine":            {Policy{}, here, nil},
		"secrets, even on this machine":     {Policy{Attended: true}, secrets, ErrNeeded},
		"an allowing rule":                  {Policy{Rules: []Rule{rule("e2b:*", Allow)}}, exec, nil},
		"another account's rule":            {Policy{Rules: []Rule{rule("e2:*", Allow)}}, exec, ErrNeeded},
		"a rule for one of two":             {Policy{Rules: []Rule{rule("A", Allow)}}, secrets, ErrNeeded},
		"denial beats allowance and --yes":  {Policy{Rules: []Rule{rule("*", Allow), rule("*:a*c", Forbid)}, Ask: Yes}, exec, ErrDenied},
		"denial reaches this machine":       {Policy{Rules: []Rule{rule("local:*", Forbid)}}, here, ErrDenied},
		"an asking rule beats an allowance": {Policy{Rules: []Rule{rule("*", Ask), rule("*", Allow)}}, here, ErrNeeded},
	} {
		c.policy.Grants = records.Document[[]Grant](filepath.Join(t.TempDir(), "grants.json"))
		if err := c.policy.Check(t.Context(), c.request); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestAlwaysCoversOnlyWhatWasOffered(t *testing.T) {
	policy := Policy{Grants: records.Document[[]Grant](filepath.Join(t.TempDir(), "grants.json"))}
	policy.Ask = func(context.Context, Request) (Decision, error) { return Always, nil }
	for _, request := range []Request{
		{Action: Exec, Resources: []string{"e2b:one"}, Always: []string{"e2b:*"}},
		{Action: Upload, Resources: []string{"e2b:/a*"}, Always: []string{"e2b:/a*"}},
		{Action: Public, Resources: []string{"e2b"}},
	} {
		if err := policy.Check(t.Context(), request); err != nil {
			t.Fatal(err)
		}
	}
	policy.Ask = nil
	for grant, want := range map[Grant]error{
		{Exec, "e2b:two"}: nil, {Exec, "work:two"}: ErrNeeded, {Browser, "e2b:two"}: ErrNeeded,
		{Upload, "e2b:/a*"}: nil, {Upload, "e2b:/ab"}: ErrNeeded, {Public, "e2b"}: ErrNeeded,
	} {
		if err := policy.Check(t.Context(), Request{Action: grant.Action, Resources: []string{grant.Resource}}); !errors.Is(err, want) {
			t.Errorf("%v: got %v, want %v", grant, err, want)
		}
	}
}

func TestInboxCarriesOneAnswer(t *testing.T) {
	inbox := Inbox(filepath.Join(t.TempDir(), "inbox"))
	decided := make(chan Decision)
	go func() {
		decision, _ := inbox.Asker("agent", "/shop", time.Minute)(t.Context(), Request{Question: "Run it?"})
		decided <- decision
	}()
	var open []Waiting
	for changes := inbox.Changes(t.Context()); len(open) == 0; open, _ = inbox.Waiting() {
		<-changes
	}
	if err := inbox.Answer(open[0].ID, Once); err != nil || open[0].Request.Question != "Run it?" {
		t.Fatalf("%+v: %v", open, err)
	}
	if err := inbox.Answer(open[0].ID, Always); !errors.Is(err, ErrWithdrawn) {
		t.Errorf("a second answer gave %v", err)
	}
	if decision := <-decided; decision != Once {
		t.Errorf("decided %s", decision)
	}
}

func TestInboxNeverApprovesByDefault(t *testing.T) {
	inbox := Inbox(t.TempDir())
	if decision, err := inbox.Asker("agent", "/shop", 20*time.Millisecond)(t.Context(), Request{}); decision != Deny || !errors.Is(err, ErrNeeded) {
		t.Errorf("got %s, %v", decision, err)
	}
	// A request whose asker died holds no lock.
	if err := inbox.request("dead").Write(Waiting{ID: "dead"}); err != nil {
		t.Fatal(err)
	}
	if open, err := inbox.Waiting(); len(open) != 0 || err != nil {
		t.Errorf("still waiting: %v, %v", open, err)
	}
}
