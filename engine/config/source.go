package config

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"sandbar/engine/approval"
	"sandbar/engine/config/jsonc"
	"sandbar/model"
)

// source is one options object, and the permission rules of its file.
type source struct {
	file    string
	options jsonc.Node
	rules   []approval.Rule
	// dir is what the relative path of a {file:} starts from.
	dir string
	// own marks sandbar's files. Other programs' may hold keys that it does not know.
	own bool
	// project marks a file that needs trust.
	project bool

	// known are the members that are options, and inline the fields of an account.
	known, inline []jsonc.Node
}

// readUser reads the user's files, lowest first.
func (s Sources) readUser() ([]*source, error) {
	var found []*source
	if s.Getenv(gittermSettingsVariable) == "" && s.Getenv(gittermConfigVariable) == "" {
		from, err := s.readGitterm(filepath.Join(s.gittermDir(), "sandbox.json"))
		if err != nil {
			return nil, err
		}
		found = append(found, from)
	}
	for _, path := range openCodeFiles(s.openCodeDir()) {
		entries, err := s.readOpenCode(path, false)
		if err != nil {
			return nil, err
		}
		found = append(found, entries...)
	}
	from, err := s.readOwn(s.UserFile(), false)
	return append(found, from), err
}

// readProject reads the project's files, lowest first. It returns the sound ones
// even when another is broken.
func (s Sources) readProject() (found []*source, problem error) {
	if s.Checkout.Root == "" {
		return nil, nil
	}
	for _, path := range s.projectOpenCodeFiles() {
		entries, err := s.readOpenCode(path, true)
		if errors.Is(err, fs.ErrPermission) && !strings.HasPrefix(path, s.Checkout.Root+"/") {
			continue // Another user's, in a shared folder above the checkout.
		}
		found, problem = append(found, entries...), cmp.Or(problem, err)
	}
	from, err := s.readOwn(s.ProjectFile(), true)
	if err == nil {
		found = append(found, from)
	}
	return found, cmp.Or(problem, err)
}

func (s Sources) readOwn(path string, project bool) (*source, error) {
	file, err := jsonc.Read(path)
	if err != nil {
		return nil, err
	}
	return s.ownSource(file, project)
}

func (s Sources) ownSource(file *jsonc.File, project bool) (*source, error) {
	from := &source{file: file.Name, options: file.Root(), dir: filepath.Dir(file.Name), own: true, project: project}
	return from, s.check(from)
}

// check sorts a source's members and validates its options. It reads nothing
// that they refer to, so it is safe before trust.
func (s Sources) check(from *source) error {
	members, err := from.options.Members()
	if err != nil {
		return err
	}
	for _, member := range members {
		option := findOption(member.Key)
		switch {
		case option != nil && option.reach == userOnly && (from.project || !from.own):
			if from.own {
				return member.Errorf("can be set only in %s", s.UserFile())
			}
		case option != nil:
			from.known = append(from.known, member)
		case slices.Contains(s.accountFieldNames(), member.Key):
			from.inline = append(from.inline, member)
		default:
			if err := from.unknown(member, "option", append(optionNames(), providerField, keyField), s.accountFieldNames()...); err != nil {
				return err
			}
		}
	}
	return (&Config{sources: s}).applyOptions(from)
}

// unknown refuses a member with no valid name. Another program's file may gain
// new members, so there only what looks like a misspelling is refused. The rare
// names are suggested, but not listed.
func (from *source) unknown(member jsonc.Node, what string, valid []string, rare ...string) error {
	all := slices.Concat(valid, rare)
	switch {
	case !from.own && !model.Mistyped(member.Key, all):
		return nil
	case model.Nearest(member.Key, all) != "":
		return member.Unknown(what, all)
	}
	return member.Unknown(what, valid)
}

// localPath resolves a path that a file names.
func (s Sources) localPath(path, relativeTo string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(s.Paths.Home, path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(relativeTo, path)
}
