package boat

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"sandbar/model"
	"sandbar/providers"
	"sandbar/providers/wire"
)

// file is a file on the wire. JSON carries its Content as base64.
type file struct {
	Path     string `json:"path"`
	Content  []byte `json:"content"`
	Encoding string `json:"encoding"`
	Size     *int   `json:"size,omitzero"`
}

func (a *adapter) WriteFile(ctx context.Context, id, path string, content []byte) error {
	if err := a.running(ctx, id); err != nil {
		return err
	}
	// Whatever is wrong with a signed address, the inline call mends or explains.
	if len(content) >= rawFrom && a.upload(ctx, id, path, content) == nil {
		return nil
	}
	reply, err := wire.Send[file](ctx, a.api, wire.Request{Method: http.MethodPut, Path: pathOf(id) + "/files"},
		file{Path: path, Content: content, Encoding: "base64"})
	if err == nil && (reply.Size == nil || *reply.Size != len(content)) {
		return incomplete("sign that the whole file was written")
	}
	return a.explain(ctx, id, err)
}

// rawFrom is the size from which base64 costs more than asking for a signed address.
const rawFrom = 256 << 10

// upload sends the bytes as they are. The address is its own credential, and gets no key.
func (a *adapter) upload(ctx context.Context, id, path string, content []byte) error {
	signed, err := wire.Send[struct {
		URL model.Secret `json:"url"`
	}](ctx, a.api, wire.Request{Method: http.MethodPost, Path: pathOf(id) + "/files/upload-url"}, struct {
		Path string `json:"path"`
	}{path})
	if err != nil {
		return err
	}
	return wire.PutSigned(ctx, signed.URL, content)
}

func (a *adapter) ReadFile(ctx context.Context, id, path string, w io.Writer) error {
	if err := a.running(ctx, id); err != nil {
		return err
	}
	reply, err := wire.Fetch[file](ctx, a.api, wire.Request{
		Path: pathOf(id) + "/files", Query: url.Values{"path": {path}, "encoding": {"base64"}},
	})
	switch {
	case errors.Is(err, providers.ErrNotFound), errors.Is(err, providers.ErrRefused) && strings.Contains(err.Error(), "ENOENT"):
		return providers.Explain(ctx, a, id, providers.ErrNoFile)
	case err != nil:
		return a.explain(ctx, id, err)
	case reply.Size == nil || *reply.Size != len(reply.Content):
		return incomplete("whole file")
	}
	_, err = w.Write(reply.Content)
	return err
}
