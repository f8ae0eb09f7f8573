package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"sandbar/engine"
)

func (a *app) doctorVerbs() []*cobra.Command {
	return []*cobra.Command{{
		Use:   "doctor",
		Short: "Check this machine and the account, and print the fix for each obstacle",
		Args:  takes(0, 0),
		RunE: a.withEngine(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			diagnosis := eng.Doctor(ctx)
			if err := emit(a, diagnosis, checkLines(diagnosis.Checks)...); err != nil || diagnosis.OK {
				return err
			}
			return exitStatus(1)
		}),
	}}
}

func checkLines(checks []engine.Check) []string {
	var rows [][]string
	for _, check := range checks {
		details := strings.Split(check.Detail, "\n")
		if check.Fix != "" {
			details = append(details, "fix: "+check.Fix)
		}
		rows = append(rows, []string{string(check.Health), check.Name, details[0]})
		for _, detail := range details[1:] {
			rows = append(rows, []string{"", "", detail})
		}
	}
	return table(rows...)
}
