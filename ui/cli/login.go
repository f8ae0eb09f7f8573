package cli

import "github.com/spf13/cobra"

func (a *app) loginVerbs() []*cobra.Command { return nil }
