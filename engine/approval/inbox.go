package approval

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"sandbar/model"
	"sandbar/records"
)

// Inbox is the folder through which a process that cannot ask anyone puts a
// request to whichever panel or terminal is open.
type Inbox string

// Waiting is a request that has no answer yet.
type Waiting struct {
	ID      string  `json:"id"`
	Request Request `json:"request"`
	// From names who is asking, and Project the folder that they work in.
	From    string     `json:"from"`
	Project string     `json:"project"`
	AskedAt model.Time `json:"askedAt"`
	// Expires is when the asker gives up.
	Expires model.Time `json:"expires"`
}

// ErrWithdrawn means that a request was answered elsewhere, or is awaited no more.
var ErrWithdrawn = errors.New("the request is no longer waiting")

// The request is written once and its lock held by the asker, which keeps its own
// copy: an answer can therefore approve only what was shown.
func (in Inbox) request(id string) records.Document[Waiting] {
	return records.Document[Waiting](filepath.Join(string(in), records.Sanitize(id)+".json"))
}

func (in Inbox) answers() string { return filepath.Join(string(in), "answers") }

func (in Inbox) answer(id string) records.Document[Decision] {
	return records.Document[Decision](filepath.Join(in.answers(), records.Sanitize(id)+".json"))
}

// Asker returns an Asker that posts each request and waits up to patience for an
// answer. No answer is an error, never an approval.
func (in Inbox) Asker(from, project string, patience time.Duration) Asker {
	return func(ctx context.Context, request Request) (Decision, error) {
		now := time.Now()
		waiting := Waiting{model.RandomHex(12), request, from, project, model.At(now), model.At(now.Add(patience))}
		release, err := in.request(waiting.ID).Hold()
		if release == nil {
			return Deny, fmt.Errorf("post the request for approval: %w", err)
		}
		defer release()
		defer in.discard(waiting.ID)
		if err := in.request(waiting.ID).Write(waiting); err != nil {
			return Deny, fmt.Errorf("post the request for approval: %w", err)
		}

		ctx, cancel := context.WithTimeoutCause(ctx, patience, Unanswered(request, fmt.Sprintf(
			"Nobody answered within %s, so nothing was done. Ask the user to open the sandbar panel or run `sandbar approve`, then try again.",
			model.ShortDuration(patience))))
		defer cancel()
		for range records.WatchFolder(ctx, in.answers()) {
			if decision, found, err := in.answer(waiting.ID).Read(); found || err != nil {
				return decision, err
			}
		}
		return Deny, context.Cause(ctx)
	}
}

func (in Inbox) discard(id string) {
	_ = in.request(id).Remove()
	_ = in.answer(id).Remove()
}

// Waiting lists the open requests, oldest first, and drops those whose asker died.
func (in Inbox) Waiting() ([]Waiting, error) {
	documents, err := records.Documents[Waiting](string(in))
	var open []Waiting
	for _, document := range documents {
		waiting, found, _ := document.Read()
		if !found {
			continue
		}
		if release, _ := document.Hold(); release != nil {
			in.discard(waiting.ID)
			release()
		} else if _, answered, _ := in.answer(waiting.ID).Read(); !answered {
			open = append(open, waiting)
		}
	}
	slices.SortFunc(open, func(a, b Waiting) int { return a.AskedAt.Compare(b.AskedAt.Time) })
	return open, err
}

// Answer decides one request. Of several answers, the first stands.
func (in Inbox) Answer(id string, decision Decision) error {
	_, err := in.answer(id).Update(func(answer *Decision) error {
		open, err := in.Waiting()
		if err == nil && (*answer != "" || !slices.ContainsFunc(open, func(w Waiting) bool { return w.ID == id })) {
			err = ErrWithdrawn
		}
		*answer = decision
		return err
	})
	return err
}

// Changes signals whenever Waiting may give another result, until ctx ends.
func (in Inbox) Changes(ctx context.Context) <-chan struct{} {
	return records.WatchFolder(ctx, string(in))
}
