package cli

import "github.com/spf13/cobra"

func (a *app) mcpVerbs() []*cobra.Command { return nil }
