package model

import (
	"regexp"
	"sync"
)

// Pattern compiles a regular expression on first use, so that no start-up pays for it.
func Pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}
