package model

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"time"
)

// NullString is a string that is stored as null when empty.
type NullString string

// MarshalJSON implements json.Marshaler.
func (s NullString) MarshalJSON() ([]byte, error) {
	if s == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(s), jsontext.AllowInvalidUTF8(true))
}

// Time is an instant in Gitterm's notation. The zero value is stored as null.
type Time struct {
	time.Time
	// unparsed keeps text that is not a time, so that an update writes it back.
	unparsed string
}

const timeLayout = "2006-01-02T15:04:05.000Z"

// At returns t at the precision that records keep.
func At(t time.Time) Time {
	return Time{Time: t.UTC().Truncate(time.Millisecond)}
}

// ParseTime reads an RFC 3339 time. Other text gives a Time that IsZero.
func ParseTime(text string) Time {
	t, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		return Time{unparsed: text}
	}
	return At(t)
}

// String returns UTC with exactly three decimals, or "" for no time.
func (t Time) String() string {
	if t.IsZero() {
		return t.unparsed
	}
	return t.UTC().Format(timeLayout)
}

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	return NullString(t.String()).MarshalJSON()
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Time) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	*t = ParseTime(text)
	return nil
}

// Keyed is an entry that is stored in a JSON object under a key of its own.
type Keyed interface {
	Key() string
}

// Table is a list that is stored as a JSON object, in the list's order.
type Table[T Keyed] []T

// Find returns the entry with the key, or nil.
func (t Table[T]) Find(key string) *T {
	for i := range t {
		if t[i].Key() == key {
			return &t[i]
		}
	}
	return nil
}

// Put replaces the entry with the same key, or appends.
func (t *Table[T]) Put(entry T) {
	if existing := t.Find(entry.Key()); existing != nil {
		*existing = entry
		return
	}
	*t = append(*t, entry)
}

// MarshalJSONTo implements json.MarshalerTo.
func (t Table[T]) MarshalJSONTo(enc *jsontext.Encoder) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for i := range t {
		if err := enc.WriteToken(jsontext.String(t[i].Key())); err != nil {
			return err
		}
		if err := json.MarshalEncode(enc, &t[i]); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (t *Table[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	*t = nil
	if dec.PeekKind() != '{' {
		// Accepts null, and words the error for everything else.
		return json.UnmarshalDecode(dec, &struct{}{})
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for dec.PeekKind() != '}' {
		if _, err := dec.ReadToken(); err != nil {
			return err
		}
		var entry T
		if err := json.UnmarshalDecode(dec, &entry); err != nil {
			return err
		}
		*t = append(*t, entry)
	}
	_, err := dec.ReadToken()
	return err
}
