package railway

import (
	"context"
	"encoding/json/v2"
	"errors"
	"net/http"
	"slices"
	"strings"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

type graphQLError struct {
	Message string `json:"message"`
}

// kind reads the message, which is all that Railway's errors have. ErrNotFound
// is only a suspicion here: settle confirms it.
func (e graphQLError) kind(otherwise error) error {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(strings.ToLower(e.Message), p) })
	}
	switch {
	case says("not authorized"):
		return providers.ErrAuth
	case says("project not found", "environment not found"):
		return providers.ErrRefused
	case says("not found", "does not exist", "no such"):
		return providers.ErrNotFound
	case says("rate limit", "too many requests"):
		return providers.ErrRateLimited
	case says("limit exceeded", "upgrade"):
		return providers.ErrQuota
	case says("problem processing request", "internal server error"):
		return providers.ErrUnavailable
	}
	return otherwise
}

func classify(resp *http.Response, body []byte, failure *providers.Error) {
	var reply struct {
		Errors []graphQLError `json:"errors"`
	}
	if json.Unmarshal(body, &reply) == nil && len(reply.Errors) > 0 {
		failure.Message = reply.Errors[0].Message
		if errors.Is(failure, providers.ErrRefused) && resp.StatusCode/100 == 4 {
			failure.Kind = reply.Errors[0].kind(failure.Kind)
		}
	}
}

var errIncomplete error = &providers.Error{Kind: providers.ErrUnavailable, Message: "the reply is incomplete"}

// ask sends one document. Failures may arrive with status 200.
func ask[Data any](ctx context.Context, a *adapter, document string, args arguments) (data Data, err error) {
	type request struct {
		Query     string    `json:"query"`
		Variables arguments `json:"variables"`
	}
	type response struct {
		Data   *Data          `json:"data"`
		Errors []graphQLError `json:"errors"`
	}
	api := a.api
	api.Secrets = []model.Secret{a.key, model.Secret(args.Variables.Token)}
	reply, err := wire.Send[response](ctx, api, wire.Request{Method: http.MethodPost}, request{document, args})
	switch {
	case err != nil:
		return data, err
	case len(reply.Errors) > 0:
		return data, providers.Errorf(reply.Errors[0].kind(providers.ErrRefused), "%s", api.Scrub(reply.Errors[0].Message))
	case reply.Data == nil:
		return data, errIncomplete
	}
	return *reply.Data, nil
}

// askPages reads every page of a list.
func askPages[Node any](ctx context.Context, a *adapter, document string, args arguments) ([]Node, error) {
	type data struct {
		Parent struct {
			Page struct {
				Edges []struct {
					Node Node `json:"node"`
				} `json:"edges"`
				PageInfo struct {
					HasNextPage bool   `json:"hasNextPage"`
					EndCursor   string `json:"endCursor"`
				} `json:"pageInfo"`
			} `json:"page"`
		} `json:"parent"`
	}
	var nodes []Node
	for {
		reply, err := ask[data](ctx, a, document, args)
		if err != nil {
			return nil, blameSettings(err)
		}
		page := reply.Parent.Page
		if page.Edges == nil || page.PageInfo.HasNextPage && page.PageInfo.EndCursor == args.After {
			return nil, errIncomplete
		}
		for _, edge := range page.Edges {
			nodes = append(nodes, edge.Node)
		}
		if !page.PageInfo.HasNextPage {
			return nodes, nil
		}
		args.After = page.PageInfo.EndCursor
	}
}

// blameSettings rewords a "not found" from a call that names no sandbox.
func blameSettings(err error) error {
	failure, ok := errors.AsType[*providers.Error](err)
	if ok && (errors.Is(err, providers.ErrNotFound) || strings.Contains(strings.ToLower(failure.Message), "not found")) {
		return providers.Errorf(providers.ErrRefused, "%s: check the account's projectId and environmentId", failure.Message)
	}
	return err
}

// settle decides whether a failure means that the service is gone. Railway may
// say "Not Authorized" of a deleted service, and "not found" of a live one that
// was sought in the wrong environment, so only the project's list can tell.
func (a *adapter) settle(ctx context.Context, id string, failure error) error {
	if !errors.Is(failure, providers.ErrNotFound) && !errors.Is(failure, providers.ErrAuth) {
		return blameSettings(failure)
	}
	services, err := askPages[serviceNode](ctx, a, listServices, arguments{Project: a.ProjectID})
	if err != nil {
		return err
	}
	if slices.ContainsFunc(services, func(s serviceNode) bool { return s.ID == id && s.DeletedAt.IsZero() }) {
		return blameSettings(failure)
	}
	a.services.Forget(id)
	return providers.ErrNotFound
}
