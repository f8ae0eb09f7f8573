package setup

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"sandbar/engine/config/jsonc"
)

// readDocument reads a YAML or JSON-family file whose top level is an object.
func readDocument(path string) (jsonc.Node, error) {
	text, err := jsonc.ReadText(path, jsonc.MaxSize)
	if err != nil {
		return jsonc.Node{}, err
	}
	return parseDocument(path, text)
}

// parseDocument rewrites YAML and JSON5 as JSON with each value on its own line, so
// that one reader keeps the order of keys and names lines for every format.
func parseDocument(name string, text []byte) (jsonc.Node, error) {
	w := &rewriter{name: name, source: text, line: 1}
	extension := filepath.Ext(name)
	if extension == ".yaml" || extension == ".yml" {
		return w.finish(w.fromYAML())
	}
	file, strictErr := jsonc.Parse(name, text)
	if strictErr == nil {
		return file.Root(), nil
	}
	if !strings.Contains(strictErr.Error(), "not valid JSON") {
		return jsonc.Node{}, strictErr
	}
	return w.finish(w.fromJSON5())
}

type rewriter struct {
	name   string
	source []byte
	out    []byte
	// line is the line that out has reached, and reached the offset in a JSON5 source.
	line, reached int
}

func (w *rewriter) finish(err error) (jsonc.Node, error) {
	if err != nil {
		return jsonc.Node{}, err
	}
	file, err := jsonc.Parse(w.name, w.out)
	if err != nil {
		return jsonc.Node{}, err
	}
	return file.Root(), nil
}

func (w *rewriter) write(line int, token string) {
	for ; w.line < line; w.line++ {
		w.out = append(w.out, '\n')
	}
	w.out = append(w.out, token...)
}

func (w *rewriter) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", w.name, line, fmt.Errorf(format, args...))
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // Invalid bytes are replaced.
	return string(quoted)
}

func (w *rewriter) fromYAML() error {
	decoder := yaml.NewDecoder(bytes.NewReader(w.source))
	for seen := false; ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return w.yamlError(err)
		}
		top := document.Content[0]
		if top.ShortTag() == "!!null" {
			continue
		}
		if seen {
			return w.errorf(top.Line, "a second YAML document begins here; keep one")
		}
		seen = true
		if err := w.yamlValue(top, 0); err != nil {
			return err
		}
	}
}

// yamlError leaves out what the parser quotes, which may be a secret.
func (w *rewriter) yamlError(err error) error {
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return w.errorf(1, "not valid YAML")
	}
	line, cause := max(1, failure.Mark.Line), failure.Message
	switch {
	case strings.Contains(cause, "cannot start any token") && bytes.Contains(w.source, []byte("\n\t")):
		cause = "indent with spaces, not tabs"
	case strings.Contains(cause, "unknown anchor"):
		cause = "a value that starts with * needs quotes"
	case strings.Contains(cause, "YAML tag"):
		cause = "a value that starts with ! needs quotes"
	}
	return w.errorf(line, "not valid YAML: %s", cause)
}

func (w *rewriter) lineAt(offset int) int {
	return 1 + bytes.Count(w.source[:max(0, min(offset, len(w.source)))], []byte("\n"))
}

func (w *rewriter) yamlValue(node *yaml.Node, depth int) error {
	if depth > jsonc.MaxDepth || len(w.out) > 4*jsonc.MaxSize {
		return w.errorf(node.Line, "nested deeper than %d levels, or too large once its aliases are expanded", jsonc.MaxDepth)
	}
	switch node.Kind {
	case yaml.AliasNode:
		return w.yamlValue(node.Alias, depth+1)
	case yaml.ScalarNode:
		return w.yamlScalar(node)
	}
	brackets := "[]"
	if node.Kind == yaml.MappingNode {
		brackets = "{}"
	}
	w.write(node.Line, brackets[:1])
	for i, child := range node.Content {
		switch {
		case node.Kind != yaml.MappingNode || i%2 == 1:
			if err := w.yamlValue(child, depth+1); err != nil {
				return err
			}
			w.write(0, ",")
		case child.Kind != yaml.ScalarNode || child.ShortTag() == "!!merge":
			return w.errorf(child.Line, "a key must be plain text; write the entries of a << merge out")
		default:
			w.write(child.Line, quote(child.Value)+":")
		}
	}
	w.write(0, brackets[1:])
	return nil
}

func (w *rewriter) yamlScalar(node *yaml.Node) error {
	switch tag := node.ShortTag(); {
	case !strings.HasPrefix(tag, "!!") || node.Anchor != "" && node.Value == "":
		return w.errorf(node.Line, "a value that starts with ! or & needs quotes")
	case tag == "!!null":
		w.write(0, "null")
	case tag == "!!bool" && slices.Contains([]string{"true", "false"}, strings.ToLower(node.Value)):
		w.write(node.Line, strings.ToLower(node.Value))
	case (tag == "!!int" || tag == "!!float") && jsontext.Value(node.Value).IsValid():
		w.write(node.Line, node.Value)
	default:
		w.write(node.Line, quote(node.Value))
	}
	return nil
}
