package setup

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"os"
	"slices"
	"strings"

	"sandbar/engine/config/jsonc"
	"sandbar/model"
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

func (m *merged) appendTo(out []byte, hide bool) []byte {
	if m.members == nil {
		return append(out, m.other...)
	}
	out = append(out, '{')
	for i, key := range m.keys {
		if i > 0 {
			out = append(out, ',')
		}
		if out = append(out, quote(key)+":"...); hide && isCredential(key, m.members[key].other) {
			out = append(out, quote(model.Redacted)...)
		} else {
			out = m.members[key].appendTo(out, hide)
		}
	}
	return append(out, '}')
}

// isCredential takes a long literal text under a telling name for one.
func isCredential(key string, value jsontext.Value) bool {
	const shortest = 12
	key = strings.ToLower(key)
	named := slices.ContainsFunc([]string{"key", "token", "secret", "password", "authorization"}, func(end string) bool { return strings.HasSuffix(key, end) })
	return named && value.Kind() == '"' && len(value) >= shortest+2 && !bytes.ContainsAny(value, "{$")
}

func (m *merged) text(hide bool) []byte {
	text := jsontext.Value(m.appendTo(nil, hide))
	_ = text.Indent(jsontext.WithIndent("  ")) // Every part of it is valid.
	return append(text, '\n')
}

// mergeSnippets merges the snippets, if there are any, into indented JSON.
func (setup *Setup) mergeSnippets() error {
	if len(setup.Snippets) == 0 {
		return nil
	}
	var top merged
	for _, path := range setup.Snippets {
		snippet, err := readDocument(path)
		if info, statErr := os.Stat(path); statErr == nil && info.Size() == 0 {
			// A failed save leaves such a file, and its rules would be lost unnoticed.
			err = fmt.Errorf("%s:1: the snippet is empty; write {} in it, or remove it", path)
		}
		if err == nil {
			err = top.add(snippet)
		}
		if err != nil {
			return err
		}
	}
	setup.Merged, setup.Shown = top.text(false), top.text(true)
	return nil
}
