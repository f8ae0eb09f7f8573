package engine

import (
	"context"
	"path/filepath"

	"sandbar/engine/approval"
	"sandbar/engine/config"
	"sandbar/model"
	"sandbar/records"
)

// approve passes a guarded operation through the policy.
func (e *Engine) approve(ctx context.Context, cfg *config.Config, acct *account, request approval.Request) error {
	request.OnThisMachine = acct.caps.OnThisMachine
	grants := filepath.Join(e.paths.State, "approvals", model.HashText(e.checkout.Repository)[:16]+".json")
	return approval.Policy{
		Rules:    cfg.Permissions,
		Grants:   records.Document[[]approval.Grant](grants),
		Attended: e.caller.Origin != model.FromMCP,
		Ask:      e.caller.Ask,
	}.Check(ctx, request)
}

// approvePublic asks before anything of a sandbox is opened to the internet.
func (e *Engine) approvePublic(ctx context.Context, cfg *config.Config, acct *account) error {
	if cfg.PublicPreviews {
		return nil
	}
	return e.approve(ctx, cfg, acct, approval.Request{
		Action:    approval.Public,
		Resources: []string{acct.Name},
		Question:  "Make previews public?",
		Details:   []approval.Detail{{Label: "Warning", Value: "anyone who has a preview's address can open it, with no login"}},
	})
}

// Inbox holds the requests of callers that cannot ask anyone themselves.
func (e *Engine) Inbox() approval.Inbox {
	return approval.Inbox(filepath.Join(e.paths.State, "inbox"))
}
