package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"sandbar/engine/mirror"
	"sandbar/engine/receive"
	"sandbar/model"
)

// Beyond these sizes a diff only names a file.
const largestDiffed, largestDiff = 1 << 20, 16 << 20

// Diff returns, as a unified diff, what pulling the paths would do; no paths
// means all. It is the sandbox's text: a face makes it printable.
func (e *Engine) Diff(ctx context.Context, ref model.Ref, paths ...string) (string, error) {
	c, err := e.compare(ctx, ref, looking, paths)
	if err != nil {
		return "", err
	}
	defer c.tree.Close()
	files, room := make([]mirror.Remote, len(c.changes)), int64(largestDiff)
	for i, change := range c.changes {
		if change.Size <= min(largestDiffed, room) {
			files[i], room = change.edit.Remote, room-change.Size
		}
	}
	copies, cleanUp, err := e.fetch(ctx, c.sandbox, files, 0, nil)
	if err != nil {
		return "", err
	}
	defer cleanUp()
	var diff strings.Builder
	for i, change := range c.changes {
		ours, theirs := &head{limit: largestDiffed + 1}, []byte(change.edit.Link)
		if _, err = c.tree.Version(change.Path, ours); errors.Is(err, receive.ErrBlocked) {
			err = nil
		}
		if err == nil && copies[i] != "" {
			theirs, err = os.ReadFile(copies[i])
		}
		if err != nil {
			return "", err
		}
		tooLarge := files[i].Path == "" || len(ours.data) > largestDiffed || diff.Len() > largestDiff
		diff.WriteString(change.diff(ours.data, theirs, tooLarge))
	}
	return diff.String(), nil
}

func (c incoming) diff(ours, theirs []byte, tooLarge bool) string {
	from, to := "a/"+c.Path, "b/"+c.Path
	header := fmt.Sprintf("diff --git %s %s\n", from, to)
	modes := map[model.FileKind]string{model.RegularFile: "100644", model.ExecutableFile: "100755", model.Symlink: "120000", receive.Irregular().Kind: "040000"}
	switch {
	case c.Kind == model.Added:
		from, header = "/dev/null", header+"new file mode "+modes[c.edit.Kind]+"\n"
	case c.Kind == model.Removed:
		to, header = "/dev/null", header+"deleted file mode "+modes[c.local.Kind]+"\n"
	case c.local.Kind != c.edit.Kind:
		header += "old mode " + modes[c.local.Kind] + "\nnew mode " + modes[c.edit.Kind] + "\n"
	}
	switch {
	case c.local.SHA256 == c.edit.SHA256:
		return header
	case tooLarge:
		return header + fmt.Sprintf("Large files %s and %s differ\n", from, to)
	case bytes.IndexByte(ours, 0) >= 0 || bytes.IndexByte(theirs, 0) >= 0:
		return header + fmt.Sprintf("Binary files %s and %s differ\n", from, to)
	}
	return header + udiff.Unified(from, to, string(ours), string(theirs))
}

// head keeps the start of what is written to it.
type head struct {
	data  []byte
	limit int
}

func (h *head) Write(p []byte) (int, error) {
	h.data = append(h.data, p[:min(len(p), h.limit-len(h.data))]...)
	return len(p), nil
}
