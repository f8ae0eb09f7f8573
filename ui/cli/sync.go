package cli

import "github.com/spf13/cobra"

func (a *app) syncVerbs() []*cobra.Command { return nil }
