package mirror

import (
	"context"
	_ "embed"
	"path"
	"strings"

	"sandbar/engine/remote"
	"sandbar/model"
)

//go:embed inspect.sh
var inspectScript string

// Remote is a file or link in a sandbox. Its Path is the one to show.
type Remote struct {
	model.File
	// Link is a link's target.
	Link string
	// place is where it is: absolute, or relative to the target.
	place string
}

func remoteAt(name string, s sighting) Remote {
	r := Remote{File: s.File, Link: s.target, place: s.Path}
	r.Path = name
	return r
}

// inspection asks inspect.sh about paths that are absolute or relative to the target.
func (t Target) inspection(paths []string, question ...string) remote.Script {
	script := remote.Script{Text: t.script(inspectScript, question...)}
	var list strings.Builder
	for _, name := range paths {
		list.WriteString(spelt(name) + "\n")
	}
	if len(paths) > 0 {
		script.Input = strings.NewReader(list.String())
	}
	return script
}

// spelt keeps a program from taking a path for an option.
func spelt(name string) string {
	if path.IsAbs(name) || name == "." {
		return name
	}
	return "./" + name
}

func (t Target) inspect(ctx context.Context, paths []string, question ...string) (reply, error) {
	output, err := t.box.Output(ctx, t.inspection(paths, question...), maxReplyBytes)
	if err != nil {
		return nil, err
	}
	r, err := parseReply(string(output))
	if err == nil && !r.has("end") {
		err = errMalformed
	}
	return r, err
}

func (t Target) describe(ctx context.Context, paths []string) (map[string]sighting, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	r, err := t.inspect(ctx, paths, "describe")
	if err != nil {
		return nil, err
	}
	return r.sightings()
}

// entries returns the relative paths of that section; a folder's ends in a slash.
func (r reply) entries() []string {
	var entries []string
	for _, line := range r["entries"] {
		if entry, ok := strings.CutPrefix(line, "./"); ok && model.IsTreePath(strings.TrimSuffix(entry, "/")) {
			entries = append(entries, entry)
		}
	}
	return entries
}
