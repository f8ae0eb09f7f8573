package model

import (
	"io/fs"
	"iter"
	"path"
	"strings"
	"unicode"
)

// MaxPath is the most bytes that Linux takes in a path, or in the target of a link.
const MaxPath = 4095

// IsTreePath reports whether a path may be synced or written into a checkout:
// it is relative and clean, fits on a line and in MaxPath, and stays out of Git's
// own data.
func IsTreePath(name string) bool {
	if len(name) > MaxPath {
		return false
	}
	start := 0
	for i := 0; i <= len(name); i++ {
		if i == len(name) || name[i] == '/' {
			if segment := name[start:i]; segment == "" || segment == "." || segment == ".." || isGitFolder(segment) {
				return false
			}
			start = i + 1
		} else if name[i] == 0 || name[i] == '\r' || name[i] == '\n' {
			return false
		}
	}
	return true
}

// isGitFolder allows for file systems that ignore case and invisible characters.
func isGitFolder(segment string) bool {
	if segment[0] != '.' && segment[0] <= unicode.MaxASCII {
		return false
	}
	return strings.EqualFold(".git", strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, segment))
}

// Parents yields the folders above a relative path, outermost first.
func Parents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(name) {
			if name[i] == '/' && !yield(name[:i]) {
				return
			}
		}
	}
}

// Within reports whether a relative path is folder, or lies below it.
func Within(name, folder string) bool {
	rest, ok := strings.CutPrefix(name, folder)
	return folder == "." || ok && (rest == "" || rest[0] == '/')
}

// LinkStaysInside reports whether a link's target names a path of the same tree.
func LinkStaysInside(link, target string) bool {
	// After a name, which may be a link itself, ".." could lead anywhere.
	named := false
	for segment := range strings.SplitSeq(target, "/") {
		if named && segment == ".." {
			return false
		}
		named = named || segment != ".." && segment != "." && segment != ""
	}
	resolved := path.Join(path.Dir(link), target)
	return !path.IsAbs(target) && (resolved == "." || IsTreePath(resolved))
}

// KindOf returns the kind of a file with that mode, or "" for one that is
// neither a regular file nor a link.
func KindOf(mode fs.FileMode) FileKind {
	switch {
	case mode.Type() == fs.ModeSymlink:
		return Symlink
	case !mode.IsRegular():
		return ""
	case mode&0o111 != 0:
		return ExecutableFile
	}
	return RegularFile
}
