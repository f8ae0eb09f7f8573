package source

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"sandbar/model"
)

// Tree is the outcome of a scan. It does not change, and is safe for concurrent use.
type Tree struct {
	// Manifest lacks Head and Modified, which Describe adds.
	model.Manifest
	// HeldBack are the tracked files that were taken for secrets.
	HeldBack []model.Exclusion
	Warnings []string

	options      Options
	rules        rules
	repositories []repository
	cache        cache
	entries      []entry
	// entryOf maps an index into Files to one into entries.
	entryOf []int32
	frozen  map[string]*os.File
	// took is how long listing the files and taking their stamps took.
	took time.Duration

	// mu guards the entries' comparisons, and unsaved.
	mu      sync.Mutex
	unsaved bool
}

func (s *scanner) tree(learnt bool) *Tree {
	t := &Tree{
		Root: s.options.Root, Files: make([]model.File, 0, len(s.entries)),
		options: s.options, rules: s.rules, repositories: s.repositories, cache: cache(s.options.CacheDir),
		entries: s.entries, entryOf: make([]int32, 0, len(s.entries)), frozen: s.frozen, unsaved: learnt,
	}
	var odd oddities
	for i, c := range s.candidates {
		e, reason := &s.entries[i], s.reasons[i]
		if reason == "" && e.traits&holdsPrivateKey != 0 && !s.rules.insists(c.path) {
			reason = reasonPrivateKey
		}
		switch reason {
		case "":
			t.Files, t.entryOf = append(t.Files, e.File), append(t.entryOf, int32(i))
			if c.origin == untracked {
				t.Untracked = append(t.Untracked, c.path)
			}
		case reasonAbsent:
			if c.origin == tracked {
				t.Deleted = append(t.Deleted, c.path)
			}
		default:
			left := model.Exclusion{Path: c.path, Reason: reason}
			t.Excluded = append(t.Excluded, left)
			if (reason == reasonSecretName || reason == reasonPrivateKey) && c.origin != untracked && !s.rules.excludes(c.path) {
				t.HeldBack = append(t.HeldBack, left)
			}
		}
		odd.note(c, reason, e.traits, s.rules)
	}
	t.Seal()
	t.Warnings = odd.warnings()
	return t
}

// Has reports whether a file is part of the tree.
func (t *Tree) Has(path string) bool {
	_, found := model.FindFile(t.Files, path)
	return found
}

// Plan describes a sync that makes the given changes.
func (t *Tree) Plan(changes []model.Change) model.Plan {
	return model.Plan{Files: len(t.Files), Bytes: t.Bytes, Changes: changes, Excluded: t.Excluded, HeldBack: t.HeldBack, Warnings: t.Warnings}
}

// oddities are the paths that may not be in the sandbox as the user expects.
type oddities struct {
	pointers, submodules, nested, sparse, links []string
}

func (o *oddities) note(c candidate, reason string, traits traits, rules rules) {
	switch {
	case reason == "" && traits&isLFSPointer != 0:
		o.pointers = append(o.pointers, c.path)
	case reason == "" && traits&leavesTree != 0:
		o.links = append(o.links, c.path)
	case reason == reasonAbsent && c.origin == sparse:
		o.sparse = append(o.sparse, c.path)
	case reason == reasonSubmodule && !rules.exclude.coversFolder(c.path):
		o.submodules = append(o.submodules, c.path)
	case reason == reasonNested && !rules.exclude.coversFolder(c.path):
		o.nested = append(o.nested, c.path)
	}
}

func (o *oddities) warnings() (warnings []string) {
	warn := func(format string, paths []string) {
		if len(paths) > 0 {
			warnings = append(warnings, fmt.Sprintf(format, Sample(paths)))
		}
	}
	warn("Git LFS pointers are sent in place of their content (%s): run `git lfs pull`.", o.pointers)
	warn("Submodules that are not checked out stay empty (%s): run `git submodule update --init`.", o.submodules)
	warn("Nested Git repositories are not sent (%s): make them submodules, or ignore them.", o.nested)
	warn("The checkout is sparse, so the sandbox lacks the same files (%s).", o.sparse)
	warn("Links that point outside the tree are sent as they are, and may dangle (%s).", o.links)
	return warnings
}

// Sample names the first few paths and counts the rest, for one line of a message.
func Sample(paths []string) string {
	return model.Printable(strings.Join(model.Shorten(paths, 3), ", "))
}
