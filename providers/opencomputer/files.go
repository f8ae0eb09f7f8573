package opencomputer

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"sandbar/providers"
	"sandbar/providers/wire"
)

func fileRequest(method, id, path string) wire.Request {
	req := at(method, id, "/files")
	req.Query = url.Values{"path": {path}}
	return req
}

func (a *adapter) WriteFile(ctx context.Context, id, path string, content []byte) error {
	if err := a.checkAwake(ctx, id); err != nil {
		return err
	}
	req := fileRequest(http.MethodPut, id, path)
	req.Body, req.ContentType = content, "application/octet-stream"
	if _, err := wire.Fetch[wire.None](ctx, a.api, req); err != nil {
		return a.explain(ctx, id, err)
	}
	a.sawAwake(id)
	return nil
}

func (a *adapter) ReadFile(ctx context.Context, id, path string, w io.Writer) error {
	if err := a.checkAwake(ctx, id); err != nil {
		return err
	}
	resp, err := a.api.Do(ctx, fileRequest(http.MethodGet, id, path))
	if err != nil {
		// Some servers report a missing file as a fault of their own.
		if err = a.explain(ctx, id, err); errors.Is(err, errMissing) || strings.Contains(err.Error(), "no such file") {
			return providers.ErrNoFile
		}
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(w, resp.Body)
	return err
}
