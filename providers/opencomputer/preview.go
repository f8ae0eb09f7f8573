package opencomputer

import (
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// The service hands out a sandbox's preview token once. So that a later process can
// have it without a file, previewTag holds it encrypted under the account's key, or
// else holds publicPreviews.
const (
	previewTag     = "sandbar_preview"
	publicPreviews = "public"
)

type issuedToken struct {
	Token model.Secret `json:"previewAuthToken"`
}

func (a *adapter) Port(ctx context.Context, id string, port int, _ providers.Visibility) (endpoint providers.Endpoint, err error) {
	if err := a.checkRunning(ctx, id); err != nil {
		return endpoint, err
	}
	// Another process may have replaced the token since the tags were remembered.
	tags, err := a.fetchTags(ctx, id)
	if err != nil {
		return endpoint, a.explain(ctx, id, err)
	}
	if endpoint.Public = tags[previewTag] == publicPreviews; !endpoint.Public {
		token := a.unseal(id, tags[previewTag])
		if token == "" {
			if token, err = a.keepToken(ctx, id, tags, ""); err != nil {
				return endpoint, err
			}
		}
		// The service also takes Authorization, which is better left to the app.
		endpoint.Header = http.Header{"X-Oc-Preview-Token": {token.Reveal()}}
	}
	preview, err := wire.Send[struct {
		Hostname string `json:"hostname"`
		URL      string `json:"url"`
	}](ctx, a.api, at(http.MethodPost, id, "/preview"), struct {
		Port int `json:"port"`
	}{port})
	if err != nil {
		return endpoint, a.explain(ctx, id, err)
	}
	if endpoint.URL, err = wire.ParseOrigin(cmp.Or(preview.URL, a.api.Base.Scheme+"://"+preview.Hostname)); err != nil {
		return endpoint, err
	}
	if endpoint.Public {
		endpoint.BrowserURL = endpoint.URL.String()
	}
	return endpoint, nil
}

// keepToken stores a preview token beside the sandbox's tags. Given none, it has
// the service issue one, which also closes ports that were open.
func (a *adapter) keepToken(ctx context.Context, id string, tags providers.LabelSet, token model.Secret) (model.Secret, error) {
	if token == "" {
		issued, err := wire.Fetch[issuedToken](ctx, a.api, at(http.MethodPost, id, "/preview/rotate"))
		if token = issued.Token; err == nil && token == "" {
			err = wire.Malformed("the token")
		}
		if err != nil {
			return "", fmt.Errorf("make the ports private: %w", err)
		}
	}
	sealer, err := a.sealer()
	if err != nil {
		return "", err
	}
	sealed := base64.RawURLEncoding.EncodeToString(sealer.Seal(nil, nil, []byte(token), []byte(id)))
	return token, a.putTag(ctx, id, tags, previewTag, sealed)
}

// unseal returns "" for a tag that is missing, or was sealed under another key.
func (a *adapter) unseal(id, tag string) model.Secret {
	sealed, _ := base64.RawURLEncoding.DecodeString(tag)
	sealer, err := a.sealer()
	if err != nil {
		return ""
	}
	token, _ := sealer.Open(nil, nil, sealed, []byte(id))
	return model.Secret(token)
}

func (a *adapter) sealer() (cipher.AEAD, error) {
	key, err := hkdf.Key(sha256.New, []byte(a.key), nil, "sandbar preview token 1", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
