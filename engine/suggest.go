package engine

import (
	"slices"

	"sandbar/engine/scripts"
	"sandbar/model"
)

// Suggestion is a command that the user may want to run.
type Suggestion struct {
	Command string
	// From is "history", or the file that defines the command.
	From string
}

const historyOffered = 100

// Suggestions lists the commands last run in this checkout's sandboxes, newest
// first, and then the project's own scripts.
func (e *Engine) Suggestions() ([]Suggestion, error) {
	listing, err := e.List(Scope{Gone: true})
	var jobs []*model.Job
	for _, row := range listing.Rows {
		for i := range row.Jobs {
			jobs = append(jobs, &row.Jobs[i])
		}
	}
	slices.SortStableFunc(jobs, func(a, b *model.Job) int { return b.StartedAt.Compare(a.StartedAt.Time) })
	var suggestions []Suggestion
	seen := map[string]bool{}
	add := func(command, from string) {
		if !seen[command] {
			seen[command], suggestions = true, append(suggestions, Suggestion{command, from})
		}
	}
	for _, job := range jobs {
		if len(suggestions) < historyOffered {
			add(job.Command, "history")
		}
	}
	for _, script := range scripts.Find(e.checkout.Dir, e.checkout.Root) {
		add(script.Command, script.File)
	}
	return suggestions, err
}
