package wire

import (
	"context"
	"io"

	"sandbar/model"
	"sandbar/providers"
)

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

// Malformed is the error for a reply that parses but lacks what it must hold.
func Malformed(lacks string) error {
	return providers.Errorf(providers.ErrUnavailable, "the reply is malformed: it lacks %s", lacks)
}
