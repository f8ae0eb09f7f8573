package cli

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// synonyms are what other tools call things, by sandbar's words for them. Spelling
// alone would take "logs" for "login".
func synonyms() map[string][]string {
	return map[string][]string{
		"--version":    {"version"},
		"list":         {"ps", "info", "inspect"},
		"job":          {"log", "logs", "tail", "attach"},
		"job --list":   {"jobs", "history"},
		"create":       {"new", "up", "init"},
		"destroy":      {"delete", "remove", "down"},
		"cleanup":      {"prune", "clean"},
		"pause":        {"stop"},
		"resume":       {"start", "unpause"},
		"cancel":       {"kill"},
		"shell":        {"ssh", "sh", "terminal"},
		"sync":         {"push", "upload"},
		"sync --watch": {"watch"},
		"pull --diff":  {"diff"},
		"artifact":     {"cp", "download"},
		"preview":      {"open", "port", "forward", "port-forward"},
	}
}

// unknownVerb is the error for a first word that is no verb.
func unknownVerb(root *cobra.Command, word string) error {
	unknown := fmt.Errorf("unknown verb %q", word)
	for ours, theirs := range synonyms() {
		if slices.Contains(theirs, word) {
			return fmt.Errorf("%w; did you mean `sandbar %s`?", unknown, ours)
		}
	}
	if _, err := exec.LookPath(word); err == nil {
		return fmt.Errorf("%w; to run it in a sandbox, begin with `sandbar run -- %s`", unknown, word)
	}
	if near := root.SuggestionsFor(word); len(near) > 0 {
		return fmt.Errorf("%w; did you mean %s?", unknown, strings.Join(near, " or "))
	}
	return usageError(root, unknown)
}
