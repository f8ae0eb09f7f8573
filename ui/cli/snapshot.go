package cli

import "github.com/spf13/cobra"

func (a *app) snapshotVerbs() []*cobra.Command { return nil }
