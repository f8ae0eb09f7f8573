package daytona

import (
	"context"
	"net/http"
	"strconv"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

func (a *adapter) Port(ctx context.Context, id string, port int, _ providers.Visibility) (providers.Endpoint, error) {
	found, err := a.running(ctx, id)
	if err != nil {
		return providers.Endpoint{}, err
	}
	preview, err := wire.Fetch[struct {
		URL   string       `json:"url"`
		Token model.Secret `json:"token"`
	}](ctx, a.api, at(http.MethodGet, id, "/ports/"+strconv.Itoa(port)+"/preview-url"))
	if err != nil {
		return providers.Endpoint{}, err
	}
	origin, err := wire.ParseOrigin(preview.URL)
	if err != nil {
		return providers.Endpoint{}, err
	}
	endpoint := providers.Endpoint{URL: origin, Public: found.Public, Header: http.Header{"X-Daytona-Skip-Preview-Warning": {"true"}}}
	if found.Public {
		endpoint.BrowserURL = origin.String()
	} else {
		endpoint.Header.Set("X-Daytona-Preview-Token", preview.Token.Reveal())
	}
	return endpoint, nil
}
