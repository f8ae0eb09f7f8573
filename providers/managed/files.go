package managed

import (
	"context"
	"io"

	"sandbar/providers"
	"sandbar/providers/wire"
)

type fileRef struct {
	sandboxRef
	Path string `json:"path"`
}

func (a *adapter) WriteFile(ctx context.Context, id, path string, content []byte) error {
	_, err := mutate[done](ctx, a.api, "sandbox.writeFile", struct {
		fileRef
		Content []byte `json:"contentBase64"`
	}{fileRef{sandboxRef{id}, path}, content})
	return a.explain(ctx, id, err, err)
}

func (a *adapter) ReadFile(ctx context.Context, id, path string, w io.Writer) error {
	file, err := mutate[struct {
		Content *[]byte `json:"contentBase64"`
	}](ctx, a.api, "sandbox.readFile", fileRef{sandboxRef{id}, path})
	if err != nil {
		return a.explain(ctx, id, err, providers.ErrNoFile)
	}
	if file.Content == nil {
		return wire.Malformed("the content")
	}
	_, err = w.Write(*file.Content)
	return err
}
