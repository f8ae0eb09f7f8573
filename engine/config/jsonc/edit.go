package jsonc

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"slices"

	"github.com/tailscale/hujson"
)

// Set returns the file with a value put at a path of member names. Objects on
// the way are made as needed, in the file's own indentation and line endings.
func (f *File) Set(path []string, value jsontext.Value) (*File, error) {
	parent := f.Root()
	for ; len(path) > 1 && parent.Get(path[0]).Exists(); path = path[1:] {
		parent = parent.Get(path[0])
	}
	if _, err := parent.Members(); err != nil {
		return nil, err
	}
	if old := parent.Get(path[0]); old.Exists() {
		start, end := old.value.StartOffset, old.value.EndOffset
		return Parse(f.Name, splice(f.text, start, end, f.layOut(value, f.indentAt(start))))
	}
	for _, key := range slices.Backward(path[1:]) {
		value = jsontext.Value("{" + string(hujson.String(key)) + ":" + string(value) + "}")
	}
	return Parse(f.Name, f.appendMember(parent, path[0], value))
}

// appendMember adds after the object's last member and the comments that follow
// it. It writes a trailing comma only where there was one, so JSON stays JSON.
func (f *File) appendMember(parent Node, key string, value jsontext.Value) []byte {
	open, closing := parent.value.StartOffset, parent.value.EndOffset-1
	members := parent.object().Members
	at := len(bytes.TrimRight(f.text[:closing], " \t\r\n"))
	indent := f.indentAt(open) + f.indentUnit()
	name := string(hujson.String(key)) + ": "
	if len(members) == 0 {
		added := f.newline() + indent + name + f.layOut(value, indent) + f.newline() + f.indentAt(open)
		return splice(f.text, at, closing, added)
	}

	last := members[len(members)-1]
	if f.line(last.Name.StartOffset) != f.line(open) {
		indent = f.indentAt(last.Name.StartOffset)
	}
	added := f.newline() + indent + name + f.layOut(value, indent)
	if f.line(open) == f.line(closing) {
		added = " " + name + oneLine(value)
	}
	if _, trailing := f.commaAfter(last); trailing {
		return splice(f.text, at, at, added+",")
	}
	return splice(splice(f.text, at, at, added), last.Value.EndOffset, last.Value.EndOffset, ",")
}

// Delete returns the file without the member at a path. Comments beside it stay.
func (f *File) Delete(path []string) (*File, error) {
	parent := f.Root()
	for _, key := range path[:len(path)-1] {
		parent = parent.Get(key)
	}
	key := path[len(path)-1]
	if !parent.Get(key).Exists() {
		return f, nil
	}
	members := parent.object().Members
	i := slices.IndexFunc(members, func(member hujson.ObjectMember) bool { return nameOf(member) == key })
	text := f.text
	comma, hasComma := f.commaAfter(members[i])
	if hasComma {
		text = splice(text, comma, comma+1, "")
	}
	text = cut(text, members[i].Name.StartOffset, members[i].Value.EndOffset)
	if !hasComma && i > 0 {
		comma, _ = f.commaAfter(members[i-1])
		text = splice(text, comma, comma+1, "")
	}
	return Parse(f.Name, text)
}

// cut removes a span, with its line if nothing else is left on it.
func cut(text []byte, start, end int) []byte {
	before := bytes.TrimRight(text[:start], " \t")
	rest, after, _ := bytes.Cut(text[end:], []byte("\n"))
	switch {
	case !bytes.HasSuffix(before, []byte("\n")):
		return slices.Concat(before, text[end:])
	case len(bytes.TrimSpace(rest)) == 0:
		return slices.Concat(before, after)
	}
	return slices.Concat(text[:start], bytes.TrimLeft(text[end:], " \t"))
}

func splice(text []byte, start, end int, with string) []byte {
	return slices.Concat(text[:start], []byte(with), text[end:])
}

func (f *File) commaAfter(member hujson.ObjectMember) (offset int, found bool) {
	offset = member.Value.EndOffset + len(member.Value.AfterExtra)
	return offset, f.text[offset] == ','
}

func (f *File) newline() string {
	if bytes.Contains(f.text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// indentAt is the indentation of the line that holds an offset.
func (f *File) indentAt(offset int) string {
	line := f.text[bytes.LastIndexByte(f.text[:offset], '\n')+1 : offset]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

func (f *File) indentUnit() string {
	unit := ""
	if members := f.Root().object().Members; len(members) > 0 {
		unit = f.indentAt(members[0].Name.StartOffset)
	}
	return cmp.Or(unit, "  ")
}

// layOut gives each member of an object its own line, and keeps the rest on one.
func (f *File) layOut(value jsontext.Value, indent string) string {
	parsed, err := hujson.Parse(value)
	object, ok := parsed.Value.(*hujson.Object)
	if err != nil || !ok || len(object.Members) == 0 {
		return oneLine(value)
	}
	text, inner := "{", indent+f.indentUnit()
	for i, member := range object.Members {
		if i > 0 {
			text += ","
		}
		text += f.newline() + inner + string(hujson.String(nameOf(member))) + ": " + f.layOut(member.Value.Pack(), inner)
	}
	return text + f.newline() + indent + "}"
}

func oneLine(value jsontext.Value) string {
	value = value.Clone()
	_ = value.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) // Parse reports a bad value.
	return string(value)
}
