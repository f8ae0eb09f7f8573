package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sandbar/engine/approval"
	"sandbar/model"
	"sandbar/records"
)

// maxTrusted bounds how many versions of a repository's files are remembered.
// Its worktrees and branches may each hold their own.
const maxTrusted = 200

// GatedFile is a project's file or folder that does nothing until it is trusted.
type GatedFile struct {
	Path string `json:"path"`
	// Content is everything in it that has an effect, and nothing else. Trust is
	// given to a hash of this.
	Content model.Secret `json:"-"`
	// Details say what it would do.
	Details []approval.Detail `json:"details"`
	Trusted bool              `json:"trusted"`
}

// Review is what a project's files would do, at the moment when they were read.
// Its text comes from a stranger: a face makes it printable.
type Review struct {
	Files []GatedFile `json:"files"`
}

// Pending reports whether any file still needs trust.
func (r Review) Pending() bool {
	return slices.ContainsFunc(r.Files, func(file GatedFile) bool { return !file.Trusted })
}

// Lines lays the review out as plain text.
func (r Review) Lines() []string {
	var lines []string
	for _, file := range r.Files {
		heading := file.Path
		if file.Trusted {
			heading += " (trusted)"
		}
		lines = append(lines, heading)
		for _, line := range (approval.Request{Details: file.Details}).Lines() {
			lines = append(lines, "  "+line)
		}
	}
	return lines
}

func (s Sources) trustStore() records.Document[[]string] {
	return records.Document[[]string](filepath.Join(s.Paths.State, "trust", model.HashText(s.Checkout.Repository)[:32]+".json"))
}

// digest names a file by its place in the checkout, so that worktrees share it.
func (s Sources) digest(file GatedFile) string {
	return model.HashText(strings.TrimPrefix(file.Path, s.Checkout.Root+"/") + "\x00" + file.Content.Reveal())
}

func (s Sources) review(files []GatedFile) (Review, error) {
	if len(files) == 0 {
		return Review{}, nil
	}
	trusted, _, err := s.trustStore().Read()
	for i := range files {
		files[i].Trusted = slices.Contains(trusted, s.digest(files[i]))
	}
	return Review{Files: files}, err
}

// RequireTrust returns an ErrUntrusted that names the files that lack trust.
func (s Sources) RequireTrust(files ...GatedFile) error {
	review, err := s.review(files)
	if err != nil || !review.Pending() {
		return err
	}
	var paths []string
	for _, file := range review.Files {
		if !file.Trusted {
			paths = append(paths, file.Path)
		}
	}
	return fmt.Errorf("%w: run `sandbar trust` to review %s", ErrUntrusted, strings.Join(paths, " and "))
}

// Review describes the project's configuration files, and any other gated files.
func (s Sources) Review(others ...GatedFile) (Review, error) {
	project, err := s.readProject()
	if err != nil {
		return Review{}, err
	}
	files := gatedFiles(project)
	for _, from := range project {
		i := slices.IndexFunc(files, func(file GatedFile) bool { return file.Path == from.file })
		if i < 0 {
			continue
		}
		details, err := s.describe(from)
		if err != nil {
			return Review{}, err
		}
		files[i].Details = append(files[i].Details, details...)
	}
	return s.review(append(files, others...))
}

// Trust trusts files as they were when reviewed, whatever they hold by now.
func (s Sources) Trust(files ...GatedFile) error {
	if len(files) == 0 {
		return nil
	}
	_, err := s.trustStore().Update(func(trusted *[]string) error {
		for _, file := range files {
			digest := s.digest(file)
			*trusted = append(slices.DeleteFunc(*trusted, func(old string) bool { return old == digest }), digest)
		}
		*trusted = (*trusted)[max(0, len(*trusted)-maxTrusted):]
		return nil
	})
	return err
}

// Distrust forgets all trust in the repository.
func (s Sources) Distrust() error { return s.trustStore().Remove() }

// gatedFiles returns those of a project's files that hold anything gated.
func gatedFiles(project []*source) []GatedFile {
	var files []GatedFile
	for _, from := range project {
		content := from.gatedContent()
		if last := len(files) - 1; last >= 0 && files[last].Path == from.file {
			files[last].Content += content
		} else if content != "" {
			files = append(files, GatedFile{Path: from.file, Content: content})
		}
	}
	return files
}

// gatedContent is unchanged by comments, layout, the order of keys and exclude.
func (from *source) gatedContent() model.Secret {
	var lines []string
	for _, rule := range from.rules {
		lines = append(lines, fmt.Sprintf("%q\n", []string{rule.Action, rule.Resource, string(rule.Effect)}))
	}
	for _, member := range slices.Concat(from.known, from.inline) {
		if option := findOption(member.Key); option == nil || option.reach == afterTrust {
			value := member.JSON()
			_ = value.Canonicalize() // With a repeated key it stays as written.
			lines = append(lines, fmt.Sprintf("%q: %s\n", member.Key, value))
		}
	}
	slices.Sort(lines)
	if len(lines) == 0 {
		return ""
	}
	return model.Secret(strings.Join(lines, "") + "\n")
}
