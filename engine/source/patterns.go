package source

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"sandbar/model"
)

// pattern is one line in the style of .gitignore.
type pattern struct {
	glob                          string
	negated, anchored, folderOnly bool
	// literal is in every path that matches, which rules most out cheaply.
	literal string
}

// patterns are in order: the last one that matches decides.
type patterns []pattern

func parsePatterns(setting string, lines []string) (patterns, error) {
	var parsed patterns
	for _, line := range lines {
		var p pattern
		p.glob, p.negated = strings.CutPrefix(line, "!")
		p.glob, p.folderOnly = strings.CutSuffix(p.glob, "/")
		p.anchored = strings.Contains(p.glob, "/")
		p.glob = strings.TrimPrefix(strings.TrimPrefix(p.glob, "./"), "/")
		p.literal = longestLiteral(p.glob)
		p.glob = strings.NewReplacer(`\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(p.glob)
		if strings.HasSuffix(p.glob, "/**") {
			p.glob += "/*"
		}
		if !doublestar.ValidatePattern(p.glob) {
			return nil, fmt.Errorf("%q in the %s setting is not a pattern: close its [, or write \\[ for the character", line, setting)
		}
		parsed = append(parsed, p)
	}
	return parsed, nil
}

func longestLiteral(glob string) (longest string) {
	glob, _, _ = strings.Cut(glob, "[")
	for run := range strings.FieldsFuncSeq(glob, func(r rune) bool { return strings.ContainsRune(`*?\/`, r) }) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	return longest
}

// match looks at the path itself, and not at its parents.
func (ps patterns) match(name string, isFolder bool) bool {
	for _, p := range slices.Backward(ps) {
		subject := name
		if !p.anchored {
			subject = path.Base(name)
		}
		if (isFolder || !p.folderOnly) && strings.Contains(subject, p.literal) && doublestar.MatchUnvalidated(p.glob, subject) {
			return !p.negated
		}
	}
	return false
}

// covers reports whether a file matches, or lies in a folder that does.
func (ps patterns) covers(name string) bool {
	if !slices.ContainsFunc(ps, func(p pattern) bool { return strings.Contains(name, p.literal) }) {
		return false
	}
	for parent := range model.Parents(name) {
		if ps.match(parent, true) {
			return true
		}
	}
	return ps.match(name, false)
}

// coversFolder reports whether a file of any name in the folder would be covered.
func (ps patterns) coversFolder(folder string) bool {
	return len(ps) > 0 && ps.covers(folder+"/\x00") && !slices.ContainsFunc(ps, func(p pattern) bool { return p.negated && p.leadsInto(folder) })
}

// reachesInto reports whether a pattern names the folder, or a path below it.
func (ps patterns) reachesInto(folder string) bool {
	return ps.coversFolder(folder) || slices.ContainsFunc(ps, func(p pattern) bool { return !p.negated && p.leadsInto(folder) })
}

func (p pattern) leadsInto(folder string) bool {
	globs := strings.Split(p.glob, "/")
	for i, segment := range strings.Split(folder, "/") {
		if i > 0 && globs[i] == "**" {
			return true
		}
		if globs[i] == "**" || i == len(globs)-1 || !doublestar.MatchUnvalidated(globs[i], segment) {
			return false
		}
	}
	return true
}

// gittermGlob is an exclude pattern as Gitterm reads it, which is sometimes wider.
type gittermGlob struct {
	literal string
	regexp  *regexp.Regexp
}

func parseGittermGlob(glob string) gittermGlob {
	start := "(?s)(?:^|/)"
	if strings.Contains(glob, "/") {
		start = "(?s)^"
	}
	wildcards := strings.NewReplacer(`\*\*/`, ".*", `\*\*`, ".*", `\*`, "[^/]*", `\?`, "[^/]")
	body := wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(glob, "?")))
	return gittermGlob{literal: longestLiteral(glob), regexp: regexp.MustCompile(start + body + "$")}
}

func (g gittermGlob) match(name string) bool {
	return strings.Contains(name, g.literal) && g.regexp.MatchString(name)
}
