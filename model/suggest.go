package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the valid name of which name seems a misspelling, or "".
func Nearest(name string, valid []string) string {
	nearest, least := "", min(3, 1+len(name)/2)
	for _, candidate := range valid {
		if len(name) > len(candidate)+least {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// Mistyped reports whether one slip of the fingers turns a valid name into name.
// It is stricter than Nearest, so that a new name is not taken for a mistake.
func Mistyped(name string, valid []string) bool {
	nearest := strings.ToLower(Nearest(name, valid))
	if nearest == "" {
		return false
	}
	name = strings.ToLower(name)
	swapped := slices.Equal(slices.Sorted(slices.Values([]byte(name))), slices.Sorted(slices.Values([]byte(nearest))))
	return swapped || levenshtein.ComputeDistance(name, nearest) <= 1
}

// Suggest words the nearest valid name, or else lists them all.
func Suggest(name string, valid []string) string {
	if nearest := Nearest(name, valid); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(valid) == 0 {
		return "there are none"
	}
	return "choose from " + strings.Join(valid, ", ")
}
