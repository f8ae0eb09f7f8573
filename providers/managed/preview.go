package managed

import (
	"context"
	"net/http"

	"sandbar/providers"
	"sandbar/providers/wire"
)

type previewInput struct {
	sandboxRef
	Port   int  `json:"port"`
	Public bool `json:"public"`
}

type previewOutput struct {
	URL        string            `json:"url"`
	Headers    map[string]string `json:"headers"`
	GittermURL string            `json:"gittermUrl"`
}

func (a *adapter) Port(ctx context.Context, id string, port int, wanted providers.Visibility) (endpoint providers.Endpoint, err error) {
	found, err := a.running(ctx, id)
	if err != nil {
		return endpoint, err
	}
	kind := capabilities(a.describe(found).Provider).Previews
	approved := kind != providers.PreviewsPrivate && (wanted == providers.Public || found.Metadata[publicLabel] == "true")
	preview, err := mutate[previewOutput](ctx, a.api, "sandbox.preview", previewInput{sandboxRef{id}, port, approved})
	if err != nil {
		return endpoint, a.explain(ctx, id, err, err)
	}
	if endpoint.URL, err = wire.ParseOrigin(preview.URL); err != nil {
		return endpoint, err
	}
	endpoint.Header = http.Header{}
	for name, value := range preview.Headers {
		endpoint.Header.Set(name, value)
	}
	// Boat's access is a cookie, which must join the app's own and not replace them.
	if cookies, _ := http.ParseCookie(endpoint.Header.Get("Cookie")); len(cookies) == 1 {
		endpoint.Cookie = cookies[0]
		endpoint.Header.Del("Cookie")
	}
	endpoint.Public = approved || kind == providers.PreviewsPublic
	if browser, err := wire.ParseOrigin(preview.GittermURL); err == nil {
		endpoint.BrowserURL = browser.String()
	} else if endpoint.Public && len(preview.Headers) == 0 {
		endpoint.BrowserURL = endpoint.URL.String()
	}
	return endpoint, nil
}
