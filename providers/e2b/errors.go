package e2b

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"sandbar/providers"
)

var errNoTemplate = fmt.Errorf("%w: no such template or snapshot", providers.ErrRefused)

// readFailure reports whether the body is one of E2B's errors, and takes its message.
func readFailure(resp *http.Response, body []byte, failure *providers.Error) bool {
	var reply struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	if json.Unmarshal(body, &reply) != nil || reply.Code != resp.StatusCode {
		return false
	}
	failure.Message = reply.Message
	return true
}

func classifyControl(resp *http.Response, body []byte, failure *providers.Error) {
	if !readFailure(resp, body, failure) {
		return
	}
	says := func(word string) bool { return strings.Contains(strings.ToLower(failure.Message), word) }
	creating := resp.Request.Method == http.MethodPost && strings.HasSuffix(resp.Request.URL.Path, "/sandboxes")
	switch status := resp.StatusCode; {
	case status == http.StatusNotFound && (says("template") || says("snapshot")) && !strings.Contains(resp.Request.URL.Path, "/sandboxes/"):
		failure.Kind = errNoTemplate
	case status == http.StatusNotFound && says("sandbox") && strings.Contains(resp.Request.URL.Path, "/sandboxes/"):
		failure.Kind = providers.ErrNotFound
	case status == http.StatusConflict:
		failure.Kind = providers.ErrBusy
	case status == http.StatusTooManyRequests && says("concurrent"):
		failure.Kind = providers.ErrQuota
	case status == http.StatusForbidden && creating:
		// The key was accepted, but not for this template.
		failure.Kind = providers.ErrRefused
	}
}

func classifyEnvd(resp *http.Response, body []byte, failure *providers.Error) {
	own := readFailure(resp, body, failure)
	switch {
	case own && resp.StatusCode == http.StatusNotFound && resp.Request.Method == http.MethodGet:
		failure.Kind = providers.ErrNoFile
	case own && resp.StatusCode == http.StatusConflict:
		failure.Kind = providers.ErrBusy
	case own && (resp.StatusCode == http.StatusInternalServerError || resp.StatusCode == http.StatusInsufficientStorage):
		// envd itself failed to open or fill a file, and would again.
		failure.Kind = providers.ErrRefused
	case errors.Is(failure.Kind, providers.ErrAuth):
		failure.Kind, failure.Message = providers.ErrRefused, "the sandbox rejected its access token"
	}
}
