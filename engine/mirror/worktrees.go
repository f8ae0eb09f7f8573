package mirror

import (
	"context"
	_ "embed"
	"maps"
	"path"
	"slices"
	"strings"

	"sandbar/engine/remote"
	"sandbar/model"
)

//go:embed worktrees.sh
var worktreesScript string

// Versions holds a version for each path.
type Versions map[string]model.Version

// WorktreeEdits lists what was changed in the linked worktrees of the target's
// repository. Received holds, by worktree, the versions that the checkout has taken,
// and keep is as in Enquiry.
func (t Target) WorktreeEdits(ctx context.Context, received map[string]Versions, keep func([]string) ([]string, error)) ([]Edit, error) {
	output, err := t.box.Output(ctx, remote.Script{Text: t.script(worktreesScript)}, maxReplyBytes)
	if err != nil {
		return nil, err
	}
	r, err := parseReply(string(output))
	if err != nil || !r.has("end") {
		return nil, errMalformed
	}
	var edits []Edit
	bases, names := r.worktreeBases(), pathSet{}
	for _, folder := range slices.Sorted(maps.Keys(bases)) {
		name := path.Base(folder)
		if names.has(name) {
			name += "-" + model.HashText(folder)[:6]
		}
		names[name] = struct{}{}
		maps.Copy(bases[folder], received[name])
		found, err := t.editsIn(ctx, folder, name, bases[folder], keep)
		if err != nil {
			return nil, err
		}
		edits = append(edits, found...)
	}
	return edits, nil
}

func (r reply) worktreeBases() map[string]Versions {
	kinds := map[string]model.FileKind{"100644": model.RegularFile, "100755": model.ExecutableFile, "120000": model.Symlink}
	bases := map[string]Versions{}
	for _, line := range r["worktrees"] {
		fields := strings.Split(line, "\x00")
		if len(fields) != 4 || !path.IsAbs(fields[0]) {
			continue
		}
		if bases[fields[0]] == nil {
			bases[fields[0]] = Versions{}
		}
		if model.IsTreePath(fields[3]) {
			bases[fields[0]][fields[3]] = model.Version{Kind: kinds[fields[1]], SHA256: fields[2]}
		}
	}
	return bases
}

func (t Target) editsIn(ctx context.Context, folder, worktree string, bases Versions, keep func([]string) ([]string, error)) (edits []Edit, err error) {
	var known, added []string
	for name, base := range bases {
		if base.Kind == "" {
			added = append(added, name)
		} else {
			known = append(known, name)
		}
	}
	if added, err = keep(union(added)); err != nil {
		return nil, err
	}
	names := union(known, added)
	places := make([]string, len(names))
	for i, name := range names {
		places[i] = path.Join(folder, name)
	}
	seen, err := t.describe(ctx, places)
	for i, name := range names {
		if s := seen[places[i]]; (s.Kind == "" || s.SHA256 != "") && s.Version() != bases[name] {
			edits = append(edits, Edit{Remote: remoteAt(name, s), Base: bases[name], Worktree: worktree})
		}
	}
	return edits, err
}
