package modal

import (
	"bytes"
	"context"
	"io"

	"sandbar/providers"
)

// The SDK's file calls are commands too, and hold a whole file in memory.

func (a *adapter) WriteFile(ctx context.Context, id, path string, content []byte) error {
	return providers.WriteByScript(ctx, a, id, path, bytes.NewReader(content))
}

func (a *adapter) ReadFile(ctx context.Context, id, path string, w io.Writer) error {
	return providers.ReadByScript(ctx, a, id, path, w)
}
