package exedev

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"strings"

	"sandbar/providers"
)

// noFile is the exit code with which ReadFile's command reports a missing file.
const noFile = 44

// WriteFile renames a temporary file into place, so that an attempt that is
// still running after its reply was lost cannot spoil the next one.
func (a *adapter) WriteFile(ctx context.Context, name, path string, content []byte) error {
	return a.transfer(ctx, name, io.Discard, fmt.Sprintf(
		`f=%s; mkdir -p "${f%%/*}/" && t="${f%%/*}/.sandbar-$$" && printf %%s "%s" | base64 -d >"$t" && mv -fT "$t" "$f" || { rm -f "$t"; exit 1; }`,
		providers.ScriptWord(path), base64.StdEncoding.EncodeToString(content)))
}

func (a *adapter) ReadFile(ctx context.Context, name, path string, w io.Writer) error {
	return a.transfer(ctx, name, w, fmt.Sprintf(`f=%s; [ -e "$f" ] || exit %d; exec cat "$f"`, providers.ScriptWord(path), noFile))
}

func (a *adapter) transfer(ctx context.Context, name string, stdout io.Writer, line string) error {
	var stderr firstWords
	code, err := a.ssh(ctx, name, line, stdout, &stderr)
	switch {
	case err != nil:
		return a.explain(ctx, name, err)
	case code == noFile:
		return providers.ErrNoFile
	case code != 0:
		return providers.Errorf(providers.ErrRefused, "%s (exit %d)", a.api.Scrub(strings.TrimSpace(string(stderr))), code)
	}
	return nil
}

// firstWords keeps as much of a stream as an error message can use.
type firstWords []byte

func (f *firstWords) Write(p []byte) (int, error) {
	*f = append(*f, p[:min(len(p), 1<<10-len(*f))]...)
	return len(p), nil
}
