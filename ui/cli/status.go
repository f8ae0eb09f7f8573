package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"sandbar/engine"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Print one line about all sandboxes, for a status bar",
		Args:  takes(0, 0),
		RunE: a.withEngine(func(_ context.Context, eng *engine.Engine, _ []string) error {
			status, err := eng.Status()
			if err != nil {
				return err
			}
			return emit(a, status, status.Line(time.Now()))
		}),
	}
}
