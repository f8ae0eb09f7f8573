package providers

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"sandbar/model"
)

// noFileCode is the exit code by which a script reports a missing file.
const noFileCode = 44

// WriteByScript is WriteFile for an adapter whose Run streams its input.
func WriteByScript(ctx context.Context, p Provider, id, file string, content io.Reader) error {
	script := "mkdir -p " + model.Quote(path.Dir(file)) + " && exec cat >" + model.Quote(file)
	return RunChecked(ctx, p, id, "write "+file, Command{Script: script, Stdin: content, Stdout: io.Discard})
}

// ReadByScript is ReadFile for an adapter whose Run streams binary output.
func ReadByScript(ctx context.Context, p Provider, id, file string, w io.Writer) error {
	script := fmt.Sprintf("[ -f %[1]s ] || exit %[2]d; exec cat %[1]s", model.Quote(file), noFileCode)
	return RunChecked(ctx, p, id, "read "+file, Command{Script: script, Stdout: w})
}

// RunChecked runs one of an adapter's own scripts, for which a non-zero exit is a
// failure of the action. It sets Stderr.
func RunChecked(ctx context.Context, p Provider, id, action string, cmd Command) error {
	var complaint firstLines
	cmd.Stderr = &complaint
	code, err := p.Run(ctx, id, cmd)
	switch {
	case err != nil || code == 0:
		return err
	case code == noFileCode:
		return Errorf(ErrNoFile, "%s", model.Printable(action))
	}
	return Errorf(ErrRefused, "%s: %s (exit %d)", model.Printable(action), model.Printable(strings.TrimSpace(string(complaint))), code)
}

// firstLines keeps the start of what is written to it.
type firstLines []byte

func (f *firstLines) Write(p []byte) (int, error) {
	*f = append(*f, p[:min(len(p), 1024-len(*f))]...)
	return len(p), nil
}
