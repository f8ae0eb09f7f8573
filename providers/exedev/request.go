package exedev

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"strings"

	"sandbar/providers"
	"sandbar/providers/wire"
)

// quote is for exe.dev's own shell, which is known to read this form of ' and
// not known to read model.Quote's.
func quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'"'"'`) + "'"
}

// post sends one command, named as a token's cmds would name it.
func (a *adapter) post(ctx context.Context, command, arguments, accept string) (*http.Response, error) {
	line := command + " " + arguments
	if len(line) > maxRequest {
		return nil, providers.Errorf(providers.ErrRefused, "exe.dev takes %d bytes a request, and this one has %d", maxRequest, len(line))
	}
	api := a.api
	api.Classify = func(resp *http.Response, body []byte, failure *providers.Error) {
		classify(resp, body, failure)
		if resp.StatusCode == http.StatusForbidden {
			failure.Message = "the token's cmds must include \"" + command + "\": " + failure.Message
		}
	}
	return api.Do(ctx, wire.Request{
		Method: http.MethodPost, Path: "/exec", Header: http.Header{"Accept": {accept}},
		Body: []byte(line), ContentType: "text/plain",
	})
}

// complaint is how exe.dev reports a failure, under any status, 200 included.
type complaint struct {
	Error string `json:"error"`
	Code  string `json:"code"`
}

// kind returns what the code means, or otherwise when it means nothing to us.
func (c complaint) kind(otherwise error) error {
	switch c.Code {
	case "vm_not_found":
		return providers.ErrNotFound
	case "vm_not_running":
		return providers.ErrNotRunning
	}
	return otherwise
}

func classify(_ *http.Response, body []byte, failure *providers.Error) {
	var c complaint
	if json.Unmarshal(body, &c) == nil && c.Error != "" {
		failure.Kind, failure.Message = c.kind(failure.Kind), c.Error
	}
}

// call runs a command of exe.dev's shell. The reply may be several documents,
// which are merged. What they held is returned even beside an error.
func call[Reply any](ctx context.Context, a *adapter, command, arguments string) (reply Reply, err error) {
	resp, err := a.post(ctx, command, arguments, "application/json")
	if err != nil {
		return reply, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, wire.MaxReply))
	if err != nil {
		return reply, err
	}
	err = a.merge(body, func(document jsontext.Value) error {
		return json.Unmarshal(document, &reply, jsontext.AllowInvalidUTF8(true))
	})
	if _, unwanted := any(reply).(wire.None); unwanted && errors.Is(err, errMalformed) {
		return reply, nil
	}
	return reply, err
}

var errMalformed error = &providers.Error{Kind: providers.ErrUnavailable, Message: "the reply is malformed"}

// merge hands each document to decode, and returns the last complaint among them.
func (a *adapter) merge(body []byte, decode func(jsontext.Value) error) (failure error) {
	documents := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowInvalidUTF8(true))
	for {
		document, err := documents.ReadValue()
		if errors.Is(err, io.EOF) {
			return failure
		}
		var c complaint
		if err == nil && json.Unmarshal(document, &c, jsontext.AllowInvalidUTF8(true)) == nil && c.Error != "" {
			failure = providers.Errorf(c.kind(providers.ErrRefused), "%s", a.api.Scrub(c.Error))
		}
		if err != nil || decode(document) != nil {
			return cmp.Or(failure, errMalformed)
		}
	}
}

// explain finds out whether a refusal means that the VM is gone or stopped.
func (a *adapter) explain(ctx context.Context, name string, err error) error {
	if errors.Is(err, providers.ErrRefused) {
		return providers.Explain(ctx, a, name, err)
	}
	return err
}
