package exedev

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"

	"sandbar/providers"
)

// WriteFile renames a temporary file into place, so that an attempt that is
// still running after its reply was lost cannot spoil the next one.
func (a *adapter) WriteFile(ctx context.Context, name, path string, content []byte) error {
	script := fmt.Sprintf(`f=%s; t="${f%%/*}/.sandbar-$$"
mkdir -p "${f%%/*}/" && printf %%s "%s" | base64 -d >"$t" && mv -fT "$t" "$f" || { rm -f "$t"; exit 1; }`,
		providers.ScriptWord(path), base64.StdEncoding.EncodeToString(content))
	return providers.RunChecked(ctx, a, name, "write "+path, providers.Command{Script: script, Stdout: io.Discard})
}

func (a *adapter) ReadFile(ctx context.Context, name, path string, w io.Writer) error {
	return providers.ReadByScript(ctx, a, name, path, w)
}
