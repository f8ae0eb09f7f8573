package wire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"sandbar/model"
	"sandbar/providers"
)

const (
	// MaxReply bounds a reply that is read into memory.
	MaxReply        = 48 << 20
	maxErrorBody    = 64 << 10
	maxErrorMessage = 400
)

// API is one origin of a provider and the credentials that go with it.
type API struct {
	Base *url.URL
	// Header is sent with every request.
	Header http.Header
	// Secrets are removed from every error message.
	Secrets []model.Secret
	// Classify reads the vendor's error body. It is handed the failure that the
	// status alone suggests, and corrects its kind, message or wait.
	Classify func(resp *http.Response, body []byte, failure *providers.Error)
}

// Request is one call. Path follows API.Base and is already escaped.
type Request struct {
	Method string
	Path   string
	Query  url.Values
	Header http.Header
	// Body is sent as it is, as ContentType.
	Body        []byte
	ContentType string
}

// None is the reply type of a call whose reply is not needed.
type None struct{}

// Send makes a call with body as JSON and decodes the JSON reply.
func Send[Reply, Body any](ctx context.Context, api API, req Request, body Body) (reply Reply, err error) {
	if req.Body, err = json.Marshal(body, jsontext.AllowInvalidUTF8(true)); err != nil {
		return reply, err
	}
	req.ContentType = "application/json"
	return Fetch[Reply](ctx, api, req)
}

// Fetch makes a call and decodes the JSON reply.
func Fetch[Reply any](ctx context.Context, api API, req Request) (reply Reply, err error) {
	resp, err := api.Do(ctx, req)
	if err != nil {
		return reply, err
	}
	defer resp.Body.Close()
	return Decode[Reply](resp.Body)
}

// Decode reads a JSON reply. A malformed one is ErrUnavailable, and is never
// quoted, since replies hold tokens.
func Decode[Reply any](body io.Reader) (reply Reply, err error) {
	data, err := io.ReadAll(io.LimitReader(body, MaxReply))
	if err != nil {
		return reply, err
	}
	if _, unwanted := any(reply).(None); unwanted {
		return reply, nil
	}
	if json.Unmarshal(data, &reply, jsontext.AllowInvalidUTF8(true)) != nil {
		return reply, providers.Errorf(providers.ErrUnavailable, "the reply is malformed")
	}
	return reply, nil
}

// Do makes a call and returns a 2xx response for the caller to read and close.
// Any other status, and any failure to read the body, is a classified error.
func (a API) Do(ctx context.Context, req Request) (*http.Response, error) {
	address := a.Base.String() + req.Path
	if len(req.Query) > 0 {
		address += "?" + req.Query.Encode()
	}
	out, err := http.NewRequestWithContext(ctx, cmp.Or(req.Method, http.MethodGet), address, bytes.NewReader(req.Body))
	if err != nil {
		return nil, providers.Errorf(providers.ErrRefused, "cannot build a request for %s", a.Base.Host)
	}
	maps.Copy(out.Header, a.Header)
	maps.Copy(out.Header, req.Header)
	out.Header.Set("User-Agent", "sandbar")
	if req.ContentType != "" {
		out.Header.Set("Content-Type", req.ContentType)
	}
	resp, err := HTTP.Do(out)
	if err != nil {
		return nil, a.Broken(ctx, err)
	}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		return nil, a.Failure(resp)
	}
	resp.Body = classifiedBody{ReadCloser: resp.Body, broken: func(err error) error { return a.Broken(ctx, err) }}
	return resp, nil
}

type classifiedBody struct {
	io.ReadCloser
	broken func(error) error
}

func (b classifiedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.broken(err)
	}
	return n, err
}

// Broken classifies a connection that failed or was cut.
func (a API) Broken(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// The URL is dropped because its query may hold a token.
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return &providers.Error{Kind: providers.ErrUnavailable, Message: a.Scrub(a.Base.Host + ": " + err.Error())}
}

// Failure classifies a response whose status is not a success.
func (a API) Failure(resp *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	failure := &providers.Error{
		Kind:       KindOf(resp.StatusCode),
		Message:    "HTTP " + strconv.Itoa(resp.StatusCode) + " from " + a.Base.Host,
		RetryAfter: RetryAfter(resp.Header.Get("Retry-After")),
	}
	if a.Classify != nil {
		a.Classify(resp, body, failure)
	}
	failure.Message = a.Scrub(failure.Message)
	return failure
}

// Scrub makes a provider's message fit to show: no secret, no control, not long.
func (a API) Scrub(message string) string {
	for _, secret := range a.Secrets {
		if secret != "" {
			message = strings.ReplaceAll(message, secret.Reveal(), model.Redacted)
		}
	}
	if len(message) > maxErrorMessage {
		message = message[:maxErrorMessage] + "…"
	}
	return model.Printable(message)
}

// KindOf is what a status means when the body says nothing more. A 404 is only
// a refusal: it takes the vendor's own error body to show that a sandbox is
// gone, since any proxy or wrong address gives that status too.
func KindOf(status int) error {
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return providers.ErrAuth
	case status == http.StatusPaymentRequired:
		return providers.ErrQuota
	case status == http.StatusTooManyRequests:
		return providers.ErrRateLimited
	case status == http.StatusRequestTimeout || status >= http.StatusInternalServerError:
		return providers.ErrUnavailable
	}
	return providers.ErrRefused
}

// RetryAfter reads a Retry-After header, in seconds or as a date.
func RetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(0, time.Until(date))
	}
	return 0
}
