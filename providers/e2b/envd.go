package e2b

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"sandbar/model"
	"sandbar/providers/wire"
)

// inside makes a call to the daemon in a sandbox.
func (a *adapter) inside(ctx context.Context, id string, call func(envd wire.API) error) error {
	return a.known.Use(ctx, a, id, func(h handle) error {
		base, err := a.envdOrigin(h)
		if err != nil {
			return err
		}
		header := http.Header{
			"E2b-Sandbox-Id":           {id},
			"E2b-Sandbox-Port":         {strconv.Itoa(envdPort)},
			"Connect-Protocol-Version": {"1"},
		}
		if h.EnvdToken != "" {
			header.Set("X-Access-Token", h.EnvdToken.Reveal())
		}
		if needsUser(h.EnvdVersion) {
			header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("user:")))
		}
		return call(wire.API{Base: base, Header: header, Secrets: []model.Secret{h.EnvdToken}, Classify: classifyEnvd})
	})
}

func (a *adapter) envdOrigin(h handle) (*url.URL, error) {
	switch {
	case a.envdURL != "":
		return wire.ParseOrigin(a.envdURL)
	case cmp.Or(h.Domain, a.domain) == defaultDomain:
		// One host for every sandbox shares its connection among them.
		return wire.ParseOrigin("https://sandbox." + defaultDomain)
	}
	return a.portOrigin(h, envdPort)
}

// needsUser reports an envd from before templates had a default user.
func needsUser(version string) bool {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	return err == nil && slices.Compare([]int{major, minor}, []int{0, 4}) < 0
}

func fileRequest(envd wire.API, method, path string) wire.Request {
	query := url.Values{"path": {path}}
	if envd.Header.Get("Authorization") != "" {
		query.Set("username", "user")
	}
	return wire.Request{Method: method, Path: "/files", Query: query}
}

// WriteFile sends a form, which every envd takes and which costs no encoding.
func (a *adapter) WriteFile(ctx context.Context, id, path string, content []byte) error {
	body := bytes.NewBuffer(make([]byte, 0, len(content)+512))
	form := multipart.NewWriter(body)
	file, _ := form.CreateFormFile("file", "file")
	_, _ = file.Write(content)
	_ = form.Close()
	return a.inside(ctx, id, func(envd wire.API) error {
		req := fileRequest(envd, http.MethodPost, path)
		req.Body, req.ContentType = body.Bytes(), form.FormDataContentType()
		written, err := wire.Fetch[[]struct{}](ctx, envd, req)
		if err == nil && len(written) == 0 {
			return wire.Malformed("the written file")
		}
		return err
	})
}

func (a *adapter) ReadFile(ctx context.Context, id, path string, w io.Writer) error {
	return a.inside(ctx, id, func(envd wire.API) error {
		return envd.Download(ctx, fileRequest(envd, http.MethodGet, path), w)
	})
}
