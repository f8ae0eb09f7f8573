package boat

import (
	"encoding/json/v2"
	"errors"
	"net/http"
	"strings"

	"sandbar/providers"
)

func classify(resp *http.Response, body []byte, failure *providers.Error) {
	var reply struct {
		Code    string `json:"code"`
		Message string `json:"message"`
		Error   struct {
			Details struct {
				Retryable bool `json:"retryable"`
			} `json:"details"`
		} `json:"error"`
	}
	if json.Unmarshal(body, &reply) != nil || reply.Code == "" {
		return
	}
	failure.Message = strings.TrimSpace(reply.Message + " (" + reply.Code + ")")
	switch reply.Code {
	case "not_found":
		// Of the sandbox, a file or a snapshot: the caller knows which it can be.
		if resp.StatusCode == http.StatusNotFound {
			failure.Kind = providers.ErrNotFound
		}
	case "machine_class_plan_required", "trial_auto_stop_required", "named_snapshot_limit",
		"limit_reached", "daily_limit_reached", "member_limit_reached":
		failure.Kind = providers.ErrQuota
	case "sandbox_starting", "boat_starting", "sandbox_stopping", "idempotency_in_progress", "save_in_progress",
		"no_ready_machine", "out_of_capacity":
		failure.Kind = providers.ErrBusy
	case "sandbox_direct_failed":
		if reply.Error.Details.Retryable || reply.Message == "sandbox_restoring" {
			failure.Kind = providers.ErrBusy
		}
	}
}

// missingAs corrects a "not found" that is about something other than a sandbox.
func missingAs(kind, err error) error {
	if failure, ok := errors.AsType[*providers.Error](err); ok && errors.Is(err, providers.ErrNotFound) {
		return &providers.Error{Kind: kind, Message: failure.Message}
	}
	return err
}

func incomplete(what string) error {
	return providers.Errorf(providers.ErrUnavailable, "the reply holds no %s", what)
}
