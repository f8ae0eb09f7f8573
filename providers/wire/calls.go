package wire

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"sandbar/model"
	"sandbar/providers"
)

// Bearer returns the API of an account whose key is a bearer token. Setting names
// where the address came from, for the error.
func Bearer(account providers.Account, setting, address string, classify func(*http.Response, []byte, *providers.Error)) (API, error) {
	if account.Key == "" {
		return API{}, fmt.Errorf("account %s: apiKey is missing", account.Name)
	}
	base, err := ParseOrigin(address)
	if err != nil {
		return API{}, fmt.Errorf("account %s: %s: %w", account.Name, setting, err)
	}
	return API{
		Base:     base,
		Header:   http.Header{"Authorization": {"Bearer " + account.Key.Reveal()}},
		Secrets:  []model.Secret{account.Key},
		Classify: classify,
	}, nil
}

// Reveal returns variables as the JSON object in which most providers take them.
func Reveal(variables []model.Variable) map[string]string {
	revealed := make(map[string]string, len(variables))
	for _, variable := range variables {
		revealed[variable.Name] = variable.Value.Reveal()
	}
	return revealed
}

// Download copies the body of a reply to w.
func (a API) Download(ctx context.Context, req Request, w io.Writer) error {
	resp, err := a.Do(ctx, req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(w, resp.Body)
	return err
}

// PutSigned uploads to an address that is its own credential, exactly as it is written.
func PutSigned(ctx context.Context, address model.Secret, content []byte) error {
	signed, err := url.Parse(address.Reveal())
	if err != nil {
		return Malformed("a valid address")
	}
	origin, err := ParseOrigin(signed.Scheme + "://" + signed.Host)
	if err != nil {
		return err
	}
	_, err = Fetch[None](ctx, API{Base: origin}, Request{
		Method: http.MethodPut, Path: signed.RequestURI(), Body: content, ContentType: "application/octet-stream",
	})
	return err
}

// Malformed is the error for a reply that parses but lacks what it must hold.
func Malformed(lacks string) error {
	return providers.Errorf(providers.ErrUnavailable, "the reply is malformed: it lacks %s", lacks)
}
