package setup

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/titanous/json5"

	"sandbar/engine/config/jsonc"
)

// span is a value as it is written. It stays a part of the source, so that its
// capacity tells where.
type span []byte

func (s *span) UnmarshalJSON(text []byte) error {
	*s = text
	return nil
}

func (w *rewriter) fromJSON5() error {
	// The parser wants a last comment ended.
	w.source = slices.Clip(append(slices.Clone(w.source), '\n'))
	var top span
	if err := json5.Unmarshal(w.source, &top); err != nil {
		offset := len(w.source) - 1
		if syntax, ok := errors.AsType[*json5.SyntaxError](err); ok {
			offset = min(offset, int(syntax.Offset)-1)
		}
		return w.errorf(w.lineAt(offset), "not valid JSON or JSON5: %v", err)
	}
	return w.json5Value(top, 0)
}

func (w *rewriter) json5Value(value span, depth int) error {
	offset := cap(w.source) - cap(value)
	line := w.line + bytes.Count(w.source[w.reached:offset], []byte("\n"))
	w.reached = offset
	if depth > jsonc.MaxDepth {
		return w.errorf(line, "nested deeper than the limit of %d levels", jsonc.MaxDepth)
	}
	var keys []string
	var children []span
	var err error
	switch value[0] {
	case '{':
		var members map[string]span
		err = json5.Unmarshal(value, &members)
		keys = slices.SortedFunc(maps.Keys(members), func(a, b string) int { return cmp.Compare(cap(members[b]), cap(members[a])) })
		for _, key := range keys {
			children = append(children, members[key])
		}
	case '[':
		err = json5.Unmarshal(value, &children)
	default:
		return w.json5Scalar(line, value)
	}
	if err != nil {
		return w.errorf(line, "not valid JSON5: %v", err)
	}
	w.write(line, string(value[:1]))
	for i, child := range children {
		if keys != nil {
			lead, from := "{", offset+1
			if i > 0 {
				lead, from = "{_:0", cap(w.source)-cap(children[i-1])+len(children[i-1])
			}
			if at, hidden := hiddenMember(lead, w.source[from:cap(w.source)-cap(child)]); hidden {
				return w.errorf(w.lineAt(from+at), "this key is set again further on; keep one")
			}
			w.write(0, quote(keys[i])+":")
		}
		if err := w.json5Value(child, depth+1); err != nil {
			return err
		}
		w.write(0, ",")
	}
	w.write(0, string(value[0]+2)) // The closing bracket is two on from the opening one.
	return nil
}

// hiddenMember finds, in the text before a member's value, another member: one that
// the parser dropped because its key comes again.
func hiddenMember(lead string, gap []byte) (offset int, found bool) {
	if bytes.Count(gap, []byte(":")) < 2 {
		return 0, false
	}
	const mostTried = 200
	var keyEnds []int
	for i, tried := 0, 0; i < len(gap) && len(keyEnds) < 2 && tried < mostTried; i++ {
		if gap[i] != ':' {
			continue
		}
		if tried++; json5.Unmarshal([]byte(lead+string(gap[:i])+":0}"), new(span)) == nil {
			keyEnds = append(keyEnds, i)
		}
	}
	return cmp.Or(keyEnds...), len(keyEnds) > 1
}

func (w *rewriter) json5Scalar(line int, value span) error {
	var text string
	var number float64
	switch {
	case jsontext.Value(value).IsValid():
		w.write(line, string(value))
	case json5.Unmarshal(value, &text) == nil:
		w.write(line, quote(text))
	case json5.Unmarshal(value, &number) == nil && jsontext.Value(strconv.FormatFloat(number, 'g', -1, 64)).IsValid():
		w.write(line, strconv.FormatFloat(number, 'f', -1, 64))
	default:
		return w.errorf(line, "this value has no form in JSON, which the agent reads")
	}
	return nil
}
