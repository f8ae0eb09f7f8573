// Package approval is the one policy that decides whether a guarded operation
// may go ahead. The faces supply only the asking.
package approval

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// Action is a kind of guarded operation, named as in Gitterm's permission rules.
type Action string

// The guarded operations. Credentials and Discard are sandbar's own.
const (
	Provision Action = "gitterm.sandbox.provision"
	Public    Action = "gitterm.sandbox.public"
	Upload    Action = "gitterm.sandbox.upload"
	Exec      Action = "gitterm.sandbox.exec"
	Secret    Action = "gitterm.sandbox.secret"
	Browser   Action = "gitterm.sandbox.browser"
	Apply     Action = "gitterm.sandbox.apply"
	Snapshot  Action = "gitterm.sandbox.snapshot"
	// Credentials is copying an agent's credentials to a remote provider.
	Credentials Action = "sandbar.credentials"
	// Discard is losing an agent's changes that have not been pulled.
	Discard Action = "sandbar.discard"
)

// Request is one operation, described fully enough to be approved. Its text may
// come from a stranger: a face makes it printable.
type Request struct {
	Action Action `json:"action"`
	// Resources are what rules are matched against. All must be allowed.
	Resources []string `json:"resources"`
	// Always are the patterns that answering Always saves for the project. Without
	// any, that answer is not offered.
	Always []string `json:"always"`
	// Question is one line, such as "Create a sandbox on e2b?".
	Question string `json:"question"`
	// Details say what would be sent, run or charged.
	Details []Detail `json:"details"`
	// Irreversible marks a loss of work, which no blanket answer such as --yes covers.
	Irreversible bool `json:"-"`
	// OnThisMachine marks an operation on a sandbox that bills nothing and from
	// which nothing leaves the machine.
	OnThisMachine bool `json:"-"`
}

// Detail is a labelled fact, with the items behind it if it has any.
type Detail struct {
	Label string   `json:"label"`
	Value string   `json:"value"`
	Items []string `json:"items,omitempty"`
}

// Lines lays the details out as plain text.
func (r Request) Lines() []string {
	var lines []string
	for _, detail := range r.Details {
		lines = append(lines, strings.TrimSpace(detail.Label+": "+detail.Value))
		for _, item := range detail.Items {
			lines = append(lines, "  "+item)
		}
	}
	return lines
}

// Decision is an answer to a Request.
type Decision string

// The answers. Anything else denies.
const (
	Deny   Decision = "deny"
	Once   Decision = "once"
	Always Decision = "always"
)

// Asker puts a request to a person and waits for the answer.
type Asker func(ctx context.Context, request Request) (Decision, error)

// Yes is the Asker behind --yes.
func Yes(context.Context, Request) (Decision, error) { return Once, nil }

var (
	// ErrDenied means that a rule or a person said no.
	ErrDenied = errors.New("not approved")
	// ErrNeeded means that nobody could be asked, or that nobody answered.
	ErrNeeded = errors.New("approval needed")
)

// Unanswered is the error for a request that could not be put to anyone. The
// advice says how to approve it.
func Unanswered(request Request, advice string) error {
	return fmt.Errorf("%w: %s %s", ErrNeeded, request.Question, advice)
}
