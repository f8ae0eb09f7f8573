package mirror

import (
	"errors"
	"strconv"
	"strings"

	"sandbar/engine/source"
	"sandbar/model"
)

const (
	maxReplyBytes = 96 << 20
	// maxReplyLines allows a few lines for each file and folder of the largest tree.
	maxReplyLines = 8 * source.MaxFiles
)

var (
	errMalformed = errors.New("the sandbox's reply is malformed: it needs GNU coreutils, findutils, sed and tar")
	errTooMany   = errors.New("the sandbox reports more files or folders than a tree may hold")
)

// reply is a script's output: the lines of each section, by its name.
type reply map[string][]string

func parseReply(output string) (reply, error) {
	if strings.Count(output, "\n") > maxReplyLines {
		return nil, errTooMany
	}
	const mostSections = 32
	r, section := reply{}, ""
	for line := range strings.Lines(output) {
		line = strings.TrimSuffix(line, "\n")
		// A link's target follows its path, and may look like anything.
		if isTarget := section == "links" && len(r[section])%2 == 1; isTarget || !strings.HasPrefix(line, "#") {
			r[section] = append(r[section], line)
			if isTarget && len(line) > model.MaxPath {
				return nil, errMalformed
			}
		} else if section = line[1:]; !r.has(section) {
			if r[section] = nil; len(r) > mostSections {
				return nil, errMalformed
			}
		}
	}
	if r.impliesTooManyFolders() {
		return nil, errTooMany
	}
	return r, nil
}

// impliesTooManyFolders catches deep paths, of which each stands for thousands of
// folders with long names.
func (r reply) impliesTooManyFolders() bool {
	folders, bytes := pathSet{}, 0
	for _, section := range []string{"stale", "drift", "entries", "aside", "worktrees"} {
		for _, line := range r[section] {
			name := line[strings.LastIndexByte(line, 0)+1:]
			if len(name) > 2*model.MaxPath {
				continue
			}
			before := len(folders)
			folders.addParents(name)
			if bytes += (len(folders) - before) * len(name); len(folders) > 2*source.MaxFiles || bytes > maxReplyBytes {
				return true
			}
		}
	}
	return false
}

func (r reply) has(section string) bool {
	_, ok := r[section]
	return ok
}

// paths returns a section's paths, without any that cannot be part of a tree.
func (r reply) paths(section string) []string {
	var paths []string
	for _, line := range r[section] {
		if path, ok := strings.CutPrefix(line, "./"); ok && model.IsTreePath(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// token names the state of the target. It is "DIGEST.DIGEST" after a sync of ours.
func (r reply) token() (string, error) {
	lines := r["token"]
	if len(lines) != 1 || lines[0] == "" || strings.Trim(lines[0], "0123456789abcdef.") != "" {
		return "", errMalformed
	}
	return lines[0], nil
}

func tokenFor(digest string) string { return digest + "." + digest }

// sighting is what a survey saw at a path. For something that is not a file or a
// link its Kind is "", and for an unreadable file its SHA256.
type sighting struct {
	model.File
	isFolder bool
	// line is the ledger line that would vouch for it.
	line string
	// untouched means that the ledger has that line already.
	untouched bool
	target    string
}

// sightings are by path: absolute, or relative to the target without the "./".
func (r reply) sightings() (map[string]sighting, error) {
	seen := make(map[string]sighting, len(r["found"]))
	for _, line := range r["found"] {
		var s sighting
		s.line, s.untouched = strings.CutPrefix(line, "\t")
		path, facts, _ := strings.Cut(s.line, "\x00")
		s.Path = strings.TrimPrefix(path, "./")
		if s.isFolder = facts == "d"; !s.isFolder {
			if err := s.parseStamp(facts); err != nil {
				return nil, err
			}
		}
		seen[s.Path] = s
	}
	for _, line := range r["hashes"] {
		hash, path, _ := strings.Cut(line, "  ")
		if s, ok := seen[strings.TrimPrefix(path, "./")]; ok && model.IsDigest(hash) && s.Kind != model.Symlink {
			s.SHA256 = hash
			seen[s.Path] = s
		}
	}
	for links := r["links"]; len(links) >= 2; links = links[2:] {
		if s := seen[strings.TrimPrefix(links[0], "./")]; s.Kind == model.Symlink {
			s.target = strings.ReplaceAll(links[1], "\x00", "\n")
			s.SHA256 = model.HashText(s.target)
			seen[s.Path] = s
		}
	}
	return seen, nil
}

// parseStamp reads "-rwxr-xr-x INODE SIZE ...".
func (s *sighting) parseStamp(stamp string) error {
	fields := strings.SplitN(stamp, " ", 4)
	if len(fields) < 4 || fields[0] == "" {
		return errMalformed
	}
	size, err := strconv.ParseUint(fields[2], 10, 62)
	switch mode := fields[0]; {
	case err != nil:
		return errMalformed
	case mode[0] == 'l':
		s.Kind = model.Symlink
	case mode[0] == '-' && strings.ContainsAny(mode, "xst"):
		s.Kind, s.Size = model.ExecutableFile, int64(size)
	case mode[0] == '-':
		s.Kind, s.Size = model.RegularFile, int64(size)
	}
	return nil
}
