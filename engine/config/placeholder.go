package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"sandbar/engine/config/jsonc"
	"sandbar/model"
)

const maxKeyFile = 64 << 10

// placeholder matches {env:NAME} and {file:PATH}, whose path may hold the former.
var placeholder = model.Pattern(`\{(?:env:[^{}]*|file:(?:\{env:[^{}]*\}|[^{}])*)\}`)

// splitPlaceholder returns "env" or "file", and the name or path.
func splitPlaceholder(match string) (kind, argument string) {
	kind, argument, _ = strings.Cut(match[1:len(match)-1], ":")
	return kind, strings.TrimSpace(argument)
}

// expand replaces the placeholders in text. What they stand for is not searched
// for more, and one that stands for nothing is an error.
func (s Sources) expand(text, dir string) (string, error) {
	if !strings.Contains(text, "{") {
		return text, nil
	}
	var failure error
	expanded := placeholder().ReplaceAllStringFunc(text, func(match string) string {
		value, err := s.lookUp(match, dir)
		failure = cmp.Or(failure, err)
		return value
	})
	return expanded, failure
}

func (s Sources) lookUp(match, dir string) (string, error) {
	kind, argument := splitPlaceholder(match)
	if kind == "env" {
		return s.variable(argument)
	}
	path, err := s.expand(argument, dir)
	if err != nil {
		return "", err
	}
	path = s.localPath(path, dir)
	text, err := jsonc.ReadText(path, maxKeyFile)
	value := strings.TrimSpace(string(text))
	switch {
	case jsonc.Missing(err):
		return "", fmt.Errorf("the file %s does not exist", path)
	case err == nil && value == "":
		return "", fmt.Errorf("the file %s is empty", path)
	}
	return value, err
}

func (s Sources) variable(name string) (string, error) {
	value := strings.TrimSpace(s.Getenv(name))
	switch {
	case value != "":
		return value, nil
	case !model.IsVariableName(name) || name != strings.ToUpper(name):
		// This may be the key itself, written where its variable's name belongs.
		return "", errors.New("the variable that it names is not set; write the name of one, as in {env:MY_KEY}")
	}
	return "", fmt.Errorf("the variable %s is not set; export it before starting sandbar", name)
}

// text reads a string and expands it.
func (s Sources) text(node jsonc.Node, dir string) (string, error) {
	written, err := node.Text()
	if err != nil {
		return "", err
	}
	expanded, err := s.expand(written, dir)
	if err != nil {
		return "", node.Errorf("%w", err)
	}
	return expanded, nil
}

// secret is text for a value that will be sent as a key. It refuses one that
// seems meant as a reference to a key.
func (s Sources) secret(node jsonc.Node, dir string) (model.Secret, error) {
	value, err := s.text(node, dir)
	value = strings.TrimSpace(value)
	switch {
	case err != nil:
		return "", err
	case value == "":
		err = node.Errorf(`is empty; write "{env:NAME}" or "{file:PATH}"`)
	case strings.HasPrefix(value, "$") || strings.ContainsAny(value, "{}"):
		err = node.Errorf(`holds a placeholder that sandbar cannot expand; write "{env:NAME}" or "{file:PATH}"`)
	case strings.ContainsFunc(value, unicode.IsControl):
		err = node.Errorf("must be a single line that holds only the key")
	}
	return model.Secret(value), err
}

// references lists the variables and files that text would read, without reading them.
func (s Sources) references(text, dir string) []string {
	if !strings.Contains(text, "{") {
		return nil
	}
	var found []string
	for _, match := range placeholder().FindAllString(text, -1) {
		switch kind, argument := splitPlaceholder(match); {
		case kind == "env":
			found = append(found, "the variable "+argument)
		case strings.HasPrefix(argument, "{"):
			found = append(found, "the file "+argument)
		default:
			found = append(found, "the file "+withTarget(s.localPath(argument, dir)))
		}
	}
	return found
}
