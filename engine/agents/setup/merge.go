package setup

import (
	"github.com/go-json-experiment/json/jsontext"

	"sandbar/engine/config/jsonc"
)

// merged is a value of the merge: an object's members, or any other value as JSON.
// A key stays where it was first seen, because the last matching permission rule wins.
type merged struct {
	keys    []string
	members map[string]*merged
	other   jsontext.Value
}

// add merges objects key by key. Any other value replaces what was there.
func (m *merged) add(value jsonc.Node) error {
	if value.Kind() != '{' {
		if *m = (merged{other: value.JSON()}); !m.other.IsValid() {
			return value.Errorf("holds an object with a repeated key, or text that is not valid Unicode")
		}
		return nil
	}
	if m.members == nil {
		*m = merged{members: map[string]*merged{}}
	}
	members, err := value.Members()
	if err != nil {
		return err
	}
	for _, member := range members {
		if m.members[member.Key] == nil {
			m.keys, m.members[member.Key] = append(m.keys, member.Key), &merged{}
		}
		if err := m.members[member.Key].add(member); err != nil {
			return err
		}
	}
	return nil
}

func (m *merged) appendTo(out []byte) []byte {
	if m.members == nil {
		return append(out, m.other...)
	}
	out = append(out, '{')
	for i, key := range m.keys {
		if i > 0 {
			out = append(out, ',')
		}
		out = m.members[key].appendTo(append(out, quote(key)+":"...))
	}
	return append(out, '}')
}

// mergeSnippets returns the files' merge as indented JSON, or nil for no files.
func mergeSnippets(paths []string) ([]byte, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	var top merged
	for _, path := range paths {
		snippet, err := readDocument(path)
		if err == nil {
			err = top.add(snippet)
		}
		if err != nil {
			return nil, err
		}
	}
	text := jsontext.Value(top.appendTo(nil))
	err := text.Indent(jsontext.WithIndent("  "))
	return append(text, '\n'), err
}
