package model

import "fmt"

// Redacted stands in for a secret wherever one would be shown.
const Redacted = "[redacted]"

// Secret is a key or token. It prints and marshals as Redacted, so that it can
// leave the process only through Reveal.
type Secret string

// Reveal returns the value.
func (s Secret) Reveal() string { return string(s) }

// Format implements fmt.Formatter for every verb.
func (s Secret) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(Redacted)) }

// MarshalText implements encoding.TextMarshaler.
func (s Secret) MarshalText() ([]byte, error) { return []byte(Redacted), nil }

// Variable is one environment variable. Its value is treated as a secret.
type Variable struct {
	Name  string
	Value Secret
}

// IsVariableName reports whether a shell accepts name for a variable.
func IsVariableName(name string) bool {
	for i, r := range name {
		if r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9' || i == 0) {
			return false
		}
	}
	return name != ""
}
