package config

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"slices"
	"strings"
	"unicode"

	"sandbar/providers"
)

// typedValue turns what a person typed into JSON of the kind that a field takes.
// Where it cannot, it gives a string, which validation refuses in its own words.
func typedValue(text string, kind providers.FieldKind) jsontext.Value {
	switch kind {
	case providers.BoolField:
		if word := strings.ToLower(text); slices.Contains([]string{"true", "yes", "y", "on"}, word) {
			return jsontext.Value("true")
		} else if slices.Contains([]string{"false", "no", "n", "off"}, word) {
			return jsontext.Value("false")
		}
	case providers.IntegerField, providers.NumberField, providers.ObjectField:
		if value := jsontext.Value(text); value.IsValid() {
			return value
		}
	case providers.IntegerListField:
		return typedList(text, providers.IntegerField)
	case providers.StringListField:
		return typedList(text, providers.StringField)
	}
	return quoted(text)
}

func typedList(text string, kind providers.FieldKind) jsontext.Value {
	var values []jsontext.Value
	for _, item := range listItems(text) {
		values = append(values, typedValue(item, kind))
	}
	list, _ := json.Marshal(values)
	return list
}

// listItems splits at commas and spaces, with or without brackets around.
func listItems(text string) []string {
	return strings.FieldsFunc(strings.Trim(text, "[]"), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

func quoted(text string) jsontext.Value {
	value, _ := json.Marshal(text, jsontext.AllowInvalidUTF8(true))
	return value
}
