package jsonc

import (
	"encoding/json/jsontext"
	"fmt"
	"math"
	"strconv"

	"sandbar/model"

	"github.com/tailscale/hujson"
)

// Node is one value of a file, or the absence of one. Its errors name the file,
// line and field, and never the value, which may be a secret.
type Node struct {
	// Key is the name of an object's member, and Path the way to it from the top.
	Key, Path string
	file      *File
	value     *hujson.Value
}

// Exists is false for a member that is not there.
func (n Node) Exists() bool { return n.value != nil }

// Kind is the value's first character, with '0' for every number and 0 for none.
func (n Node) Kind() hujson.Kind {
	if !n.Exists() {
		return 0
	}
	return n.value.Value.Kind()
}

// File is the name of the file that holds the value.
func (n Node) File() string { return n.file.Name }

// Position is the file and line.
func (n Node) Position() string {
	if !n.Exists() {
		return n.File()
	}
	return n.File() + ":" + strconv.Itoa(n.file.line(n.value.StartOffset))
}

// Errorf returns an error about the value.
func (n Node) Errorf(format string, args ...any) error {
	if n.Path == "" {
		return fmt.Errorf("%s: %w", n.Position(), fmt.Errorf(format, args...))
	}
	return fmt.Errorf("%s: %s: %w", n.Position(), n.Path, fmt.Errorf(format, args...))
}

func (n Node) child(key string, value *hujson.Value) Node {
	path := key
	if n.Path != "" {
		path = n.Path + "." + key
	}
	return Node{Key: key, Path: path, file: n.file, value: value}
}

func (n Node) object() *hujson.Object {
	if n.Kind() != '{' {
		return nil
	}
	return n.value.Value.(*hujson.Object)
}

func nameOf(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }

// Get returns a member of an object, which may not exist.
func (n Node) Get(key string) Node {
	if object := n.object(); object != nil {
		for i, member := range object.Members {
			if nameOf(member) == key {
				return n.child(key, &object.Members[i].Value)
			}
		}
	}
	return n.child(key, nil)
}

// Members lists an object's members in order. An absent object has none.
func (n Node) Members() ([]Node, error) {
	object := n.object()
	if object == nil {
		return nil, n.unlessAbsent("must be an object, in { }")
	}
	members := make([]Node, len(object.Members))
	seen := make(map[string]int, len(members))
	for i, member := range object.Members {
		members[i] = n.child(nameOf(member), &object.Members[i].Value)
		if first, repeated := seen[members[i].Key]; repeated {
			return nil, members[i].Errorf("is already set at %s; keep one", members[first].Position())
		}
		seen[members[i].Key] = i
	}
	return members, nil
}

// Elements lists a list's elements. An absent list has none.
func (n Node) Elements() ([]Node, error) {
	if n.Kind() != '[' {
		return nil, n.unlessAbsent("must be a list, in [ ]")
	}
	array := n.value.Value.(*hujson.Array)
	elements := make([]Node, len(array.Elements))
	for i := range elements {
		elements[i] = Node{Path: n.Path + "[" + strconv.Itoa(i) + "]", file: n.file, value: &array.Elements[i]}
	}
	return elements, nil
}

func (n Node) unlessAbsent(problem string) error {
	if !n.Exists() {
		return nil
	}
	return n.Errorf("%s", problem)
}

// Text returns a string, or "" when absent.
func (n Node) Text() (string, error) {
	if n.Kind() != '"' {
		return "", n.unlessAbsent("must be text, in double quotes")
	}
	return n.value.Value.(hujson.Literal).String(), nil
}

// Texts returns a list of strings.
func (n Node) Texts() ([]string, error) { return Each(n, Node.Text) }

// Each reads every element of a list.
func Each[T any](list Node, read func(Node) (T, error)) ([]T, error) {
	elements, err := list.Elements()
	if err != nil {
		return nil, err
	}
	values := make([]T, len(elements))
	for i, element := range elements {
		if values[i], err = read(element); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Bool returns a boolean, or false when absent.
func (n Node) Bool() (bool, error) {
	if kind := n.Kind(); kind == 't' || kind == 'f' {
		return kind == 't', nil
	}
	return false, n.unlessAbsent("must be true or false, without quotes")
}

// Number returns a finite number.
func (n Node) Number() (float64, error) {
	if n.Kind() == '0' {
		if number, err := strconv.ParseFloat(string(n.value.Value.(hujson.Literal)), 64); err == nil {
			return number, nil
		}
	}
	return 0, n.Errorf("must be a number, without quotes")
}

// Int returns a whole number within bounds.
func (n Node) Int(lowest, highest int) (int, error) {
	number, err := n.Number()
	if err != nil || number != math.Trunc(number) || number < float64(lowest) || number > float64(highest) {
		return 0, n.Errorf("must be a whole number from %d to %d", lowest, highest)
	}
	return int(number), nil
}

// JSON is the value without comments or spaces.
func (n Node) JSON() jsontext.Value {
	if !n.Exists() {
		return nil
	}
	value := n.value.Clone()
	value.Minimize()
	return value.Pack()
}

// Unknown is the error for a member whose name is not valid.
func (n Node) Unknown(what string, valid []string) error {
	return n.Errorf("unknown %s; %s", what, model.Suggest(n.Key, valid))
}
