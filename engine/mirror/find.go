package mirror

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sandbar/engine/source"
	"sandbar/model"
	"sandbar/providers"
)

// Find describes the regular files that a path, a folder or a glob stands for, of
// which there may be at most limit. Their paths are absolute.
func (t Target) Find(ctx context.Context, pattern string, limit int) ([]Remote, error) {
	if strings.ContainsAny(pattern, "\x00\r\n") {
		return nil, fmt.Errorf("%q cannot be downloaded: its name has a line break", pattern)
	}
	literal := t.box.Resolve(pattern)
	// A name such as [id].js is a glob only when no file has it.
	starts, depth := []string{literal}, 4096
	folder, glob := doublestar.SplitPattern(literal)
	if plain, rest := doublestar.SplitPattern(literal + "/x"); rest == "x" {
		starts, folder = append(starts, plain), ""
	} else if starts = append(starts, folder); !strings.Contains(glob, "**") {
		depth = strings.Count(glob, "/") + 1
	}
	r, err := t.inspect(ctx, starts, "expand", fmt.Sprint(source.MaxFiles), folder, fmt.Sprint(depth))
	if err != nil {
		return nil, err
	}
	names := map[string]string{}
	if start := r["start"]; len(start) == 2 && slices.Contains(starts, start[0]) {
		if len(r["files"]) >= source.MaxFiles {
			return nil, fmt.Errorf("%s holds too many files to search: name a folder further down", model.Printable(start[0]))
		}
		for _, place := range r["files"] {
			below := strings.TrimPrefix(strings.TrimPrefix(place, start[1]), "/")
			matches, _ := doublestar.Match(glob, below)
			if path.IsAbs(place) && len(place) <= model.MaxPath && place == path.Clean(place) && !strings.Contains(place, "\x00") && (start[0] != folder || matches) {
				names[place] = path.Join(start[0], below)
			}
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%w: nothing at %s is a regular file", providers.ErrNoFile, model.Printable(literal))
	} else if len(names) > limit {
		return nil, fmt.Errorf("%s stands for %d files, over the limit of %d: pack them with tar in the sandbox, and download that", model.Printable(pattern), len(names), limit)
	}
	places := slices.Sorted(maps.Keys(names))
	seen, err := t.describe(ctx, places)
	if err != nil {
		return nil, err
	}
	files := make([]Remote, len(places))
	for i, place := range places {
		if s := seen[place]; s.Kind == "" || s.Kind == model.Symlink || s.SHA256 == "" {
			return nil, fmt.Errorf("%s cannot be read in the sandbox", model.Printable(names[place]))
		}
		files[i] = remoteAt(names[place], seen[place])
	}
	return files, nil
}
