package daytona

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"net/http"
	"strings"

	"sandbar/providers"
	"sandbar/providers/wire"
)

var (
	errNoSnapshot = fmt.Errorf("%w: no such snapshot", providers.ErrRefused)
	// errUnclear404 is a missing file, unless a lookup shows that the sandbox is what is missing.
	errUnclear404 = fmt.Errorf("%w: not found", providers.ErrRefused)
)

// readFailure takes what both planes say alike. It returns the error's code, and
// whether the body is Daytona's own.
func readFailure(resp *http.Response, body []byte, failure *providers.Error) (code string, own bool) {
	for name := range resp.Header {
		if strings.HasPrefix(name, "Retry-After-") {
			failure.RetryAfter = max(failure.RetryAfter, wire.RetryAfter(resp.Header.Get(name)))
		}
	}
	var reply struct {
		StatusCode int    `json:"statusCode"`
		Code       string `json:"code"`
		// Message is a list when validation failed.
		Message jsontext.Value `json:"message"`
		Errors  []string       `json:"errors"`
	}
	if json.Unmarshal(body, &reply) != nil {
		return "", false
	}
	var text string
	if json.Unmarshal(reply.Message, &text) != nil {
		_ = json.Unmarshal(reply.Message, &reply.Errors)
	}
	failure.Message = cmp.Or(text, strings.Join(reply.Errors, "; "), failure.Message)
	return reply.Code, reply.StatusCode == resp.StatusCode
}

func classifyAPI(resp *http.Response, body []byte, failure *providers.Error) {
	if _, own := readFailure(resp, body, failure); !own {
		return
	}
	message, path := strings.ToLower(failure.Message), resp.Request.URL.Path
	// An unknown route is a 404 too, but says "Cannot GET".
	missing := resp.StatusCode == http.StatusNotFound && strings.Contains(message, "not found")
	switch status := resp.StatusCode; {
	case missing && strings.Contains(path, "/snapshots/"):
		failure.Kind = errNoSnapshot
	case missing && strings.Contains(path, "/sandbox/") && strings.Contains(message, "sandbox"):
		failure.Kind = providers.ErrNotFound
	case status == http.StatusConflict && !strings.Contains(message, "already exists"):
		failure.Kind = providers.ErrBusy
	case (status == http.StatusBadRequest || status == http.StatusForbidden) &&
		(strings.Contains(message, "limit exceeded") || strings.Contains(message, "quota") || strings.Contains(message, "credits")):
		failure.Kind = providers.ErrQuota
	}
}

func classifyToolbox(resp *http.Response, body []byte, failure *providers.Error) {
	code, own := readFailure(resp, body, failure)
	onFiles := strings.Contains(resp.Request.URL.Path, "/files/")
	switch status := resp.StatusCode; {
	case !own:
	case code == "FILE_NOT_FOUND":
		failure.Kind = providers.ErrNoFile
	case status == http.StatusNotFound:
		failure.Kind = errUnclear404
	case status == http.StatusRequestTimeout && !onFiles:
		failure.Kind = providers.ErrTimeout
	case status == http.StatusForbidden && onFiles:
		failure.Kind = providers.ErrRefused
	}
}
