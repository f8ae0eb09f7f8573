package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbar/engine/approval"
	"sandbar/model"
)

// formPatience is longer than the inbox's, since a client that shows a form knows
// what its call is waiting for.
const formPatience = 5 * time.Minute

const decisionField = "decision"

// ask puts an approval to the user: in the client if it can show a form, and
// otherwise in any open panel or `sandbar approve`.
func (c *call) ask(ctx context.Context, request approval.Request) (approval.Decision, error) {
	defer c.doing("%s", c.first.Params.Name)
	if can := c.client.Elicitation; can != nil && (can.Form != nil || can.URL == nil) {
		if decision, shown, err := c.askInClient(ctx, request); shown {
			return decision, err
		}
	}
	c.doing("waiting for approval in the sandbar panel, or in `sandbar approve`: %s", request.Question)
	from := "an MCP client"
	if info := c.first.ClientInfo(); info != nil && info.Name != "" {
		from = fmt.Sprintf("%.40s", info.Name)
	}
	return c.eng.Inbox().Asker(from, c.eng.Checkout().Dir, cmp.Or(c.server.Patience, withinTimeout))(ctx, request)
}

// askInClient reports shown as false when the client failed to put the question.
func (c *call) askInClient(ctx context.Context, request approval.Request) (decision approval.Decision, shown bool, err error) {
	c.doing("waiting for approval: %s", request.Question)
	patience := cmp.Or(c.server.Patience, formPatience)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, approval.Unanswered(request, fmt.Sprintf(
		"Nobody answered within %s, so nothing was done. Call the tool again when the user can answer.", model.ShortDuration(patience))))
	defer cancel()

	choices := []any{string(approval.Once), string(approval.Deny)}
	meaning := "once allows only this request"
	if len(request.Always) > 0 {
		choices = slices.Insert(choices, 1, any(string(approval.Always)))
		meaning += "; always allows " + model.Printable(strings.Join(request.Always, ", ")) + " in this project from now on"
	}
	answer, err := input(ctx, c, &sdk.ElicitParams{
		Mode:    "form",
		Message: model.PrintableLines(strings.Join(append([]string{request.Question}, request.Lines()...), "\n")),
		RequestedSchema: &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{
			decisionField: {Type: "string", Title: "Allow", Description: meaning, Enum: choices},
		}},
	}, c.first.Session.Elicit)
	switch {
	case ctx.Err() != nil:
		return approval.Deny, true, context.Cause(ctx)
	case err != nil || answer == nil:
		return approval.Deny, false, err
	case answer.Action == "cancel":
		return approval.Deny, true, approval.Unanswered(request, "The question was dismissed, so nothing was done. Ask the user before trying again.")
	case answer.Action != "accept":
		return approval.Deny, true, nil
	}
	// Accepting the form without choosing is the narrowest yes.
	chosen, made := answer.Content[decisionField]
	if !made {
		return approval.Once, true, nil
	}
	if text, ok := chosen.(string); ok && slices.Contains(choices, chosen) {
		return approval.Decision(text), true, nil
	}
	return approval.Deny, true, nil
}
