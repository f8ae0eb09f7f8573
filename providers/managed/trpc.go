package managed

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"sandbar/providers"
	"sandbar/providers/wire"
)

// errMissing is the server's NOT_FOUND, which it says of a sandbox, a file, a
// snapshot and a provider's stopped machine alike. Each caller finds out which.
var errMissing = providers.Errorf(providers.ErrRefused, "not found")

// errProviderLimit is a rate limit of the provider behind the server.
var errProviderLimit = providers.Errorf(providers.ErrRateLimited, "behind Gitterm")

func query[Output, Input any](ctx context.Context, api wire.API, procedure string, input Input) (output Output, err error) {
	encoded, err := json.Marshal(input, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return output, err
	}
	return call[Output](ctx, api, wire.Request{Path: "/" + procedure, Query: url.Values{"input": {string(encoded)}}})
}

func mutate[Output, Input any](ctx context.Context, api wire.API, procedure string, input Input) (output Output, err error) {
	encoded, err := json.Marshal(input, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return output, err
	}
	return call[Output](ctx, api, wire.Request{Method: http.MethodPost, Path: "/" + procedure, Body: encoded, ContentType: "application/json"})
}

// call makes one unbatched tRPC call and unwraps its result.
func call[Output any](ctx context.Context, api wire.API, req wire.Request) (output Output, err error) {
	reply, err := wire.Fetch[struct {
		Result struct {
			Data *Output `json:"data"`
		} `json:"result"`
	}](ctx, api, req)
	if err != nil {
		return output, err
	}
	if reply.Result.Data == nil {
		return output, wire.Malformed("the result")
	}
	return *reply.Result.Data, nil
}

// done is the output of a procedure whose success is all that matters.
type done struct{}

// classify leaves alone a reply without tRPC's envelope, which came from a proxy.
func classify(_ *http.Response, body []byte, failure *providers.Error) {
	var reply struct {
		Error struct {
			Message string `json:"message"`
			Data    struct {
				Code string `json:"code"`
			} `json:"data"`
		} `json:"error"`
	}
	if json.Unmarshal(body, &reply) != nil || reply.Error.Data.Code == "" {
		return
	}
	failure.Message = describeIssues(reply.Error.Message)
	switch code, text := reply.Error.Data.Code, strings.ToLower(reply.Error.Message); {
	case code == "UNAUTHORIZED":
		failure.Message += " (run `sandbar login`)"
	case code == "FORBIDDEN" && !strings.Contains(text, "scope"):
		failure.Kind = providers.ErrQuota
	case code == "NOT_FOUND" && strings.Contains(text, "procedure"):
		failure.Kind, failure.Message = providers.ErrUnsupported, "this Gitterm server is too old: "+failure.Message
	case code == "NOT_FOUND":
		failure.Kind = errMissing
	case code == "CONFLICT":
		failure.Kind = providers.ErrNotRunning
	case code == "TOO_MANY_REQUESTS":
		failure.Kind = errProviderLimit
	}
}

// describeIssues turns the JSON list that reports invalid input into a sentence.
func describeIssues(message string) string {
	var issues []struct {
		Path    []jsontext.Value `json:"path"`
		Message string           `json:"message"`
	}
	if json.Unmarshal([]byte(message), &issues) != nil || len(issues) == 0 {
		return message
	}
	var parts []string
	for _, issue := range issues {
		if len(issue.Path) > 0 {
			issue.Message = strings.Trim(issue.Path[0].String(), `"`) + ": " + issue.Message
		}
		parts = append(parts, issue.Message)
	}
	return strings.Join(parts, "; ")
}

// explain looks the sandbox up to learn what a NOT_FOUND or CONFLICT was about.
// A NOT_FOUND on a running sandbox becomes whileRunning.
func (a *adapter) explain(ctx context.Context, id string, err, whileRunning error) error {
	missing := errors.Is(err, errMissing)
	if !missing && !errors.Is(err, providers.ErrNotRunning) {
		return err
	}
	if _, stateErr := a.running(ctx, id); stateErr != nil {
		return stateErr
	}
	if missing {
		return whileRunning
	}
	return err
}
